"""How the vectors of a tensor are shared out among threads and workgroups."""

from __future__ import annotations

import math
from typing import NamedTuple

from glconv.arrays import Shape
from glconv.boxes import ceil_div
from glconv.lowering.kernel_shader import Skip
from glconv.sizes.extents import (
    covering,
    in_room,
    part_in,
    product,
    steps_over,
)
from glconv.webgpu.layout import BufferLayout


class Run(NamedTuple):
    """Some axes whose blocks are counted through as one, and the threads that lie along them."""

    axes: Shape
    """The fastest comes last."""
    threads: int
    each: int = 1
    """How many blocks a thread takes along them. They lie `threads` apart."""

    @property
    def blocks(self) -> int:
        """How many of its blocks one workgroup has."""
        return self.threads * self.each


class Grid(NamedTuple):
    """Each block of vectors belongs to `sharers` threads of one workgroup."""

    block: Shape
    runs: tuple[Run, ...]
    """Together they have all the axes. Neighbouring threads lie along the last run, and
    neighbouring workgroups along the first."""
    sharers: int = 1

    @property
    def blocks(self) -> int:
        """How many blocks one workgroup has."""
        return math.prod(run.blocks for run in self.runs)

    @property
    def threads(self) -> int:
        return math.prod(run.threads for run in self.runs) * self.sharers

    def lengths(self, vectors: Shape) -> list[int]:
        """How many blocks each run has, in a box of this many vectors."""
        blocks = covering(vectors, self.block)
        return [product(blocks[axis] for axis in run.axes) for run in self.runs]

    def workgroups(self, vectors: Shape) -> int:
        pairs = zip(self.lengths(vectors), self.runs, strict=True)
        return product(steps_over(length, run.blocks) for length, run in pairs)


class BoxRegion(NamedTuple):
    """A box of vectors in one part of a tensor, and the grid that covers it."""

    layout: BufferLayout
    part: int
    spans: tuple[range, ...]
    grid: Grid
    skip: Skip | None = None

    def skipping(self, skip: Skip) -> BoxRegion:
        return self._replace(skip=skip)

    @property
    def extents(self) -> Shape:
        pairs = zip(self.spans, self.layout.vectors, strict=True)
        return tuple(in_room(part_in(span, extent), len(span)) for span, extent in pairs)

    @property
    def is_large(self) -> bool:
        return math.prod(self.extents) > max(math.prod(self.layout.part_cells) // 16, 2**14)

    def halves(self) -> list[BoxRegion]:
        for axis in self.layout.order:
            span, step = self.spans[axis], self.grid.block[axis]
            if len(span) > step:
                middle = ceil_div(len(span), step) // 2 * step
                return [
                    self._replace(spans=(*self.spans[:axis], half, *self.spans[axis + 1 :]))
                    for half in (span[:middle], span[middle:])
                ]
        return []
