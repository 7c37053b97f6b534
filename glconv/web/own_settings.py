"""What an export takes from a model that brings its own preprocessing, and how it says so."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from glconv.arrays import Array, Shape
from glconv.engine.ranges import case_of
from glconv.engine.runner import Runner
from glconv.errors import ArgumentError, LimitError, UnsupportedError
from glconv.frontend.networks import TensorInfo
from glconv.frontend.preprocessing import Preprocessing


def own_labels(outputs: Sequence[TensorInfo]) -> list[str]:
    return next((list(y.labels.names) for y in outputs if y.labels), [])


def own_shapes(model: Runner, sample: Mapping[str, Array] | None) -> list[Any]:
    """The `shapes` that the model's rule asks for, and the sample's. Without a rule it is empty.

    They are ranges where the rule and the network allow, and else the sizes of the usual photos.
    """
    inputs = [info for info in model.get_inputs() if info.usual_shapes]
    sampled = {name: feed.shape for name, feed in (sample or {}).items()}

    def entries(shapes_of: Callable[[TensorInfo], list[Any]]) -> list[Any]:
        sets = zip(*map(shapes_of, inputs), strict=False)
        return [
            sampled | {x.name: shape for x, shape in zip(inputs, own, strict=True)} for own in sets
        ]

    ranged = entries(_ranged_shapes)
    if ranged and _takes(model, ranged, sampled):
        return ranged
    usual = entries(lambda info: info.usual_shapes)
    return [*usual, sampled] if usual and sampled else usual


def _ranged_shapes(info: TensorInfo) -> list[Any]:
    edges = info.preprocessing and info.preprocessing.edges
    has_fixed_side = any(isinstance(side, int) for side in (info.shape or ())[-2:])
    if not edges or has_fixed_side:
        return []
    return [(*info.usual_shapes[0][:-2], *sides) for sides in edges.ranges]


def _takes(model: Runner, entries: Sequence[Any], sampled: Mapping[str, Shape]) -> bool:
    """Whether the network has graphs for these ranges, one of which runs the sample."""
    try:
        cases = [case for x in entries for case in model.variants.cases(model.declared(x, {}), {})]
        if sampled:
            case_of(cases, sampled)
    except (ArgumentError, LimitError, UnsupportedError):
        return False
    return True


def settings_in_use(
    inputs: Sequence[TensorInfo],
    labelled: Sequence[TensorInfo],
    chosen: Preprocessing,
    sizes: Sequence[Mapping[str, Shape]],
) -> dict[str, str]:
    """For each input or output that has settings of its own: those in use, and their sources.

    `sizes` leaves out an input that has ranges.
    """
    found = {}
    for info in inputs:
        if own := info.preprocessing:
            images = [(x[info.name][-2], x[info.name][-1]) for x in sizes if info.name in x]
            follows_rule = own.size and all(own.size.size_for(*x) == x for x in images)
            follows_rule = follows_rule if images else own.edges is not None
            found[info.name] = str(
                (own if follows_rule else own.without("size")).overridden_by(chosen)
            )
    return found | {y.name: str(y.labels) for y in labelled if y.labels}
