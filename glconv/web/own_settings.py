"""What an export takes from a model that brings its own preprocessing, and how it says so."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from glconv.arrays import Array, Shape
from glconv.frontend.networks import TensorInfo
from glconv.frontend.preprocessing import Preprocessing


def own_labels(outputs: Sequence[TensorInfo]) -> list[str]:
    return next((list(y.labels.names) for y in outputs if y.labels), [])


def own_shapes(inputs: Sequence[TensorInfo], sample: Mapping[str, Array] | None) -> list[Any]:
    """The `shapes` that the model's rule asks for, and the sample's. Without a rule it is empty."""
    sampled = {name: feed.shape for name, feed in (sample or {}).items()}
    ruled = {info.name: info.usual_shapes for info in inputs if info.usual_shapes}
    if not ruled:
        return []
    sets = zip(*ruled.values(), strict=False)
    usual = [sampled | dict(zip(ruled, shapes, strict=True)) for shapes in sets]
    return [*usual, sampled] if sampled else usual


def settings_in_use(
    inputs: Sequence[TensorInfo],
    labelled: Sequence[TensorInfo],
    chosen: Preprocessing,
    sizes: Sequence[Mapping[str, Shape]],
) -> dict[str, str]:
    """For each input or output that has settings of its own: those in use, and their sources."""
    found = {}
    for info in inputs:
        if own := info.preprocessing:
            images = [(shapes[info.name][-2], shapes[info.name][-1]) for shapes in sizes]
            follows_rule = own.size and images and all(own.size.size_for(*x) == x for x in images)
            found[info.name] = str(
                (own if follows_rule else own.without("size")).overridden_by(chosen)
            )
    return found | {y.name: str(y.labels) for y in labelled if y.labels}
