"""Looks inside a run on the device, for the pictures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glconv.arrays import Array
from glconv.engine import transfer
from glconv.engine.runner import Runner
from glconv.engine.tensors import run_plan
from glconv.errors import ArgumentError, LimitError
from glconv.target.layout import Layout
from glconv.target.plan import Pass
from glconv.target.runtime import Held

MAX_PROBED_VALUES = 2**16
"""The most values that the input, or the output, of a model in `footprint` may have."""


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The texture that a pass drew to, just after the draw."""

    step: Pass
    texels: Array = field(repr=False)
    """The texture's contents, as (slice, row, column, lane)."""

    def numpy(self) -> Array:
        """The tensor's values. If it is split, the values in its other textures are NaN."""
        layout = self.step.layout
        packed = np.full(layout.packed_shape, np.nan, self.texels.dtype)
        packed[self.step.part] = self.texels
        return layout.unpack(packed)


def snapshots(model: Runner, *inputs: Any) -> list[Snapshot]:
    """Run `model`, and read back what each of its passes drew."""
    loaded, arguments = model.load(model.feeds(inputs), shipped=True)
    taken = []

    def read(number: int, textures: Held) -> None:
        step = loaded.plan.passes[number]
        texels = transfer.read_texels(loaded.device, [textures[step.target]], step.layout)
        taken.append(Snapshot(step, texels[0]))

    run_plan(loaded, arguments, read, check=False)
    return taken


@dataclass(frozen=True, eq=False)
class Footprint:
    """What one fragment of a model's last pass writes, and the input texels that go into it."""

    texel_of: Array
    """For each value of the input, the number of the texel that holds it."""
    fetched: Array
    """For each value of the input, whether its texel goes into the fragment."""
    written: Array
    """For each value of the output, whether the fragment writes it."""

    @property
    def texels(self) -> int:
        return len(np.unique(self.texel_of[self.fetched]))


def _numbered(layout: Layout, by_fragment: bool) -> Array:
    """For each value of a tensor, the number of its texel or of the fragment that writes it."""
    parts, layers, height, width, _ = layout.packed_shape
    shape = (parts, 1 if by_fragment else layers, height, width, 1)
    numbers = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    return layout.unpack(np.broadcast_to(numbers, layout.packed_shape)).astype(int)


def footprint(model: Runner, index: Sequence[int]) -> Footprint:
    """Find by experiment the input texels behind the fragment that writes the output at `index`.

    A NaN in a texel that the fragment uses comes out in what it writes, so the texels are found by
    bisection. `model` has one input of a fixed size, and one output.
    """
    plan = model.variant(model.sizes.shapes).plan
    if (len(plan.inputs), len(plan.outputs)) != (1, 1):
        raise ArgumentError("a footprint is of a model with one input and one output")
    source, result = plan.inputs[0], plan.outputs[0]
    if max(np.prod(source.shape), np.prod(result.shape)) > MAX_PROBED_VALUES:
        raise LimitError(f"a footprint is of tensors with at most {MAX_PROBED_VALUES:,} values")
    if len(index) != len(result.shape) or not all(
        0 <= i < size for i, size in zip(index, result.shape, strict=True)
    ):
        raise ArgumentError(f"index {tuple(index)} is outside the output's shape {result.shape}")
    texel_of = _numbered(source.layout, by_fragment=False).reshape(source.shape)
    fragment_of = _numbered(result.layout, by_fragment=True).reshape(result.shape)
    written = fragment_of == fragment_of[tuple(index)]

    def used(suspects: Array) -> list[int]:
        poisoned = np.where(np.isin(texel_of, suspects), np.nan, 1)
        (output,) = run_plan(*model.load({source.name: poisoned}, shipped=True), check=False)
        if not np.isnan(output.numpy()[written]).any():
            return []
        half = len(suspects) // 2
        return used(suspects[:half]) + used(suspects[half:]) if half else [suspects[0]]

    return Footprint(texel_of, np.isin(texel_of, used(np.unique(texel_of))), written)
