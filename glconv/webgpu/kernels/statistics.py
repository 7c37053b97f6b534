"""Reductions in one dispatch with what is made of them: norms, softmax and global pooling.

A *line* is the vectors that one statistic sums up. Several threads share a line. For each statistic
in turn they combine their shares in workgroup memory, so that all of them know it. Then each writes
its own share of the result.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from glconv.arrays import Shape
from glconv.boxes import ceil_div, format_shape
from glconv.graph import Value, nodes
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import Coordinates, inside, points_of
from glconv.lowering.elementwise import Slot
from glconv.lowering.kernels.accumulate import COMBINE
from glconv.lowering.kernels.reduce import across_lanes, reading_layout
from glconv.lowering.operands import Operand, Stored
from glconv.lowering.target import Expression
from glconv.shader import Condition, Index
from glconv.shader.expressions import splat
from glconv.sizes.extents import (
    product,
    steps_over,
)
from glconv.target.layout import Layout
from glconv.webgpu.builder import WebGpuBuilder
from glconv.webgpu.compute import ComputeShader
from glconv.webgpu.grids import Grid, Run
from glconv.webgpu.kernels.sharing import combine_for_all

# A thread keeps up to this many vectors of a line in registers. It reads a longer share again for
# each statistic, this many at a time.
_KEPT = 8
# This many neighbouring vectors fill a cache line.
_NEIGHBOURS = 8
_LEAST_THREADS = 64
# A longer share would round more than a sum in stages does.
_LONGEST_SHARE = 2048
# With fewer workgroups than this a GPU is partly idle, which only a short share makes up for.
_BUSY_WORKGROUPS, _SHORT_SHARE = 64, 128
# The vectors that a thread takes, if the workgroup has threads enough for that.
_SHARE = 4


class _Lines(NamedTuple):
    """How the lines of a tensor are shared out."""

    reading: Layout
    axes: Shape
    """Those that are reduced, in the order of memory."""
    sharers: int
    lines: int
    """How many lines a workgroup has."""

    @classmethod
    def of(cls, reading: Layout, statistic: Shape, most_threads: int) -> _Lines:
        axes = tuple(a for a in reading.order if statistic[a] != reading.shape[a])
        length = math.prod(reading.vectors[axis] for axis in axes)
        count = math.prod(reading.vectors) // length
        neighbours = 1 if reading.order[-1] in axes else min(_NEIGHBOURS, count)
        sharers = min(ceil_div(length, _SHARE), most_threads // neighbours)
        if neighbours == 1:
            sharers = min(1 << (sharers - 1).bit_length(), most_threads)
        lines = neighbours * max(_LEAST_THREADS // (neighbours * sharers), 1)
        return cls(reading, axes, sharers, min(lines, count))

    @property
    def length(self) -> int:
        return product(self.reading.vectors[axis] for axis in self.axes)

    @property
    def share(self) -> int:
        return ceil_div(self.length, self.sharers)

    def grid(self, result: Layout) -> Grid:
        block = tuple(int(n) if axis in self.axes else 1 for axis, n in enumerate(result.vectors))
        return Grid(block, (Run(self.reading.order, self.lines),), self.sharers)

    @contextmanager
    def own_vectors(
        self, shader: ComputeShader, first: Coordinates, sharer: Index
    ) -> Iterator[list[tuple[Coordinates, Condition]]]:
        """A loop over a thread's share. Each turn has some vectors, which may lie past the line."""
        turns = ceil_div(self.share, _KEPT)
        count, extents = ceil_div(self.share, turns), [self.reading.vectors[a] for a in self.axes]
        needed = steps_over(self.length, count * self.sharers)
        with shader.loops(["turn"], [range(turns)], ends={0: needed}) as (turn,):
            vectors = []
            for extra in range(count):
                place = (turn * count + extra) * self.sharers + sharer
                along = dict(zip(self.axes, shader.unravel(place, extents), strict=True))
                vector = tuple(along.get(axis, c) for axis, c in enumerate(first))
                vectors.append((vector, shader.within(place, None, self.length)))
            yield vectors


class _Statistic(NamedTuple):
    combine: nodes.Combine
    source: Operand
    slot: Slot


def _write(
    lines: _Lines, statistics: Sequence[_Statistic], result: Operand, shader: ComputeShader
) -> None:
    (first, line, sharer), reading = shader.own_share(), lines.reading
    sizes = [reading.shape[axis] for axis in lines.axes]
    for combine, source, slot in statistics:
        merge, neutral = COMBINE[combine], splat(nodes.IDENTITY[combine])
        total = shader.declare("total", neutral)
        with lines.own_vectors(shader, first, sharer) as vectors:
            for vector, _ in vectors:
                points = points_of(reading, vector)
                exists = [inside(shader, [p[a] for a in lines.axes], sizes) for p in points]
                value = shader.select_lanes(exists, source.read(shader, points), neutral)
                shader.assign(total, merge(total, value))
        (whole,) = combine_for_all(shader, lines.sharers, sharer, line, [total], merge)
        has_lanes_in_line = any(reading.lanes[axis] > 1 for axis in lines.axes)
        shader.memo[slot] = across_lanes(shader, whole, merge) if has_lanes_in_line else whole
    layout = shader.region.layout

    def store(vector: Coordinates, is_own: Condition) -> None:
        with shader.where_holds(is_own):
            shader.store(vector, result.read(shader, points_of(layout, vector)))

    if result.shape != reading.shape:
        return store(first, shader.within(sharer, None, 1))
    with lines.own_vectors(shader, first, sharer) as vectors:
        for vector, is_own in vectors:
            store(vector, is_own)


def statistics_kernel(
    reductions: Sequence[Value], output: Value, builder: Builder, expression: Expression
) -> Callable[[Builder], Stored] | None:
    """The kernel for `output`, which is made elementwise from `reductions` along the same axes."""
    assert isinstance(builder, WebGpuBuilder)
    slots = {value: Slot(value.extents) for value in reductions}
    known: dict[Value, Operand] = dict(slots)
    statistics = [
        _Statistic(value.op.combine, expression(value.inputs[0], known), slots[value])
        for value in reductions
        if isinstance(value.op, nodes.Reduce)
    ]
    reading, shape = reading_layout(builder, statistics[0].source), reductions[0].extents
    if reading.parts > 1 or shape == reading.shape or not math.prod(reading.shape):
        return None
    most_threads = min(
        builder.profile.workgroup_threads, builder.profile.workgroup_bytes // 32, 256
    )
    lines = _Lines.of(reading, shape, most_threads)
    is_busy = math.prod(reading.vectors) >= _BUSY_WORKGROUPS * lines.lines * lines.length
    if lines.share > (_LONGEST_SHARE if is_busy else _SHORT_SHARE):
        return None
    write = partial(_write, lines, statistics, expression(output, known))
    label = f"{'+'.join(s.combine for s in statistics)} {format_shape(reading.shape)}"

    def kernel(builder: Builder) -> Stored:
        assert isinstance(builder, WebGpuBuilder)
        result = builder.allocate(
            builder.layout(output.extents, reading.lanes, order=reading.order)
        )
        builder.dispatch(result, label, lines.grid(result.layout), write)
        return result

    return kernel
