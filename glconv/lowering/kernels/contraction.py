"""The sum of products that lies under convolutions and matrix products alike.

A vector of weights holds four outputs for one input channel. A thread computes a block of outputs,
so each weight and each input is loaded once for the whole block. Each target has its own way to
share the blocks out among threads.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from glconv.arrays import Shape
from glconv.boxes import ceil_div, cover, on_axis
from glconv.graph.nodes import Window
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import Coordinates
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.kernels import taps
from glconv.lowering.operands import Operand, Vectors
from glconv.lowering.uploads import is_constant
from glconv.schedule.jobs import NO_WINDOW, Job
from glconv.shader import ZERO, Expr, Index
from glconv.shader.expressions import ZEROS, total_of
from glconv.sizes.extents import (
    has_open,
    steps_over,
)
from glconv.target.layout import Layout


@dataclass(frozen=True)
class Contraction:
    """The sum of `x * weight` over the depth and the window.

    `x` has the axes of the output's `shape`, with the depth at `axis` and its image on the
    window's. `weight` has them too, then the depth, then the kernel. In both, axes of 1 broadcast.
    """

    name: str
    x: Operand
    weight: Operand
    shape: Shape
    axis: int
    window: Window = NO_WINDOW
    chunk: int | None = None
    """How many slices of the depth each pass sums, if the user chose that."""

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def depth(self) -> int:
        return self.x.shape[self.axis]

    @property
    def slices(self) -> int:
        """How many vectors the depth takes."""
        return steps_over(self.depth, 4)

    def first_slice(self, shader: KernelShader, sharer: Index, split: int, unroll: int) -> Index:
        """Where one of `split` threads that share a sum begins. Each turn takes `unroll` slices."""
        if not has_open([self.slices]):
            return sharer * ceil_div(self.slices, split)
        return shader.times(sharer * unroll, steps_over(self.slices, split * unroll))

    @property
    def lanes(self) -> Shape:
        return on_axis(self.rank, self.axis, 4)

    @property
    def vectors(self) -> Shape:
        return cover(self.shape, self.lanes)

    @cached_property
    def shared(self) -> Shape:
        """The axes along which outputs have the same weights."""
        return tuple(a for a in range(self.rank) if self.weight.shape[a] == 1 and a != self.axis)

    @cached_property
    def groups(self) -> Shape:
        """The axes along which outputs have both other weights and other inputs."""
        return tuple(a for a in range(self.rank) if a not in (*self.shared, self.axis))

    @property
    def job(self) -> Job:
        return Job(self.name, self.x.shape, self.shape, self.window, self.chunk)

    @property
    def has_constant_weights(self) -> bool:
        return is_constant(self.weight)

    @property
    def is_one_matrix(self) -> bool:
        """Whether all outputs have the same weights at each step of the sum."""
        has_no_groups = math.prod(self.weight.shape[: self.rank]) == self.shape[self.axis]
        return has_no_groups and not self.window.transposed


class Weights(Protocol):
    def matrix(
        self, shader: KernelShader, vector: Coordinates, slice: Index, offset: Coordinates
    ) -> list[Expr]:
        """The weights from one slice of the input, at one tap, to one vector of the output."""
        ...


class StoredWeights:
    """Weights on the device, in the order in which they are read."""

    def __init__(
        self, builder: Builder, contraction: Contraction, layout: Layout | None = None
    ) -> None:
        weight, rank = contraction.weight, contraction.rank
        self._depth = contraction.depth
        order = [*range(rank), *range(rank + 1, len(weight.shape)), rank]
        layout = layout or builder.weight_layout(weight.shape, contraction.axis, rank, order)
        self.stored = builder.store(weight, layout, "weight", exactly=True)

    def _own(self, vector: Coordinates) -> list[Index]:
        """Where the weights of a vector of the output are, along the output's axes."""
        return [ZERO if n == 1 else c for c, n in zip(vector, self.stored.shape, strict=False)]

    def column(
        self, shader: KernelShader, vector: Coordinates, channel: Index, offset: Coordinates
    ) -> Expr:
        """The weights from one input channel to one vector of the output."""
        stored, own = self.stored, self._own(vector)
        spare = -self._depth % stored.layout.block[len(own)]
        padded = self._depth if has_open([self._depth]) else self._depth + spare
        column = stored.fetch(shader, (*own, channel, *offset))
        return shader.select(shader.within(channel, None, padded), column, ZEROS)

    def matrix(
        self, shader: KernelShader, vector: Coordinates, slice: Index, offset: Coordinates
    ) -> list[Expr]:
        channels = (slice * 4 + lane for lane in range(min(self._depth, 4)))
        return [self.column(shader, vector, channel, offset) for channel in channels]


def sum_products(
    shader: KernelShader,
    contraction: Contraction,
    inputs: Vectors,
    weights: Weights,
    vectors: Sequence[Coordinates],
    spans: Sequence[range],
    unroll: Shape,
    first_slice: Index = ZERO,
    split: int = 1,
) -> Sequence[Expr]:
    """Write the loops over the window and the depth, and return the sum for each of `vectors`.

    `spans` and `unroll` have an entry for each axis of the window, and then one for the slices.
    `split` says how many threads share the sum.
    """
    window, axis, x_shape = contraction.window, contraction.axis, contraction.x.shape
    first, (*taps_a_turn, slices_a_turn) = contraction.rank - window.rank, unroll
    sums = [shader.declare("sum", ZEROS) for _ in vectors]
    positions = [vector[first:] for vector in vectors]
    turns = steps_over(contraction.slices, split * slices_a_turn)
    stems, ends = [*taps.loop_names(window), "slice"], {window.rank: turns}
    with shader.loops(stems, spans, ["slice"], ends) as (*counters, turn):
        products = [
            (tap, first_slice + turn * slices_a_turn + extra)
            for tap in taps.taps(shader, window, x_shape[first:], positions, counters, taps_a_turn)
            for extra in range(slices_a_turn)
        ]
        # All loads come before all arithmetic: llvmpipe then spills fewest registers.
        matrices = [
            weights.matrix(shader, vectors[tap.output], slice, tap.offset)
            for tap, slice in products
        ]
        values = []
        for tap, slice in products:
            own = zip(vectors[tap.output][:first], x_shape, strict=False)
            at = [*(ZERO if extent == 1 else c for c, extent in own), *tap.source]
            at[axis] = slice
            value = taps.padded(shader, window, tap, inputs.fetch(shader, tuple(at)))
            # Where threads share a sum unevenly, the last one's slices run past the depth.
            is_slice = shader.within(slice, None, contraction.slices)
            values.append(shader.select(is_slice, value, ZEROS))
        for (tap, _), matrix, value in zip(products, matrices, values, strict=True):
            total = sums[tap.output]
            terms = [
                column * value.lanes(lane) for column, lane in zip(matrix, "xyzw", strict=False)
            ]
            taps.update(shader, window, tap, total, total_of([total, *terms]))
    return sums
