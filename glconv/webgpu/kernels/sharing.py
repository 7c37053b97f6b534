"""Adds up a sum that several threads of a workgroup share, through workgroup memory."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from glconv.boxes import ceil_div, divisors
from glconv.shader import Condition, Expr, Index
from glconv.shader.expressions import ZEROS, Name
from glconv.shader.statements import BARRIER
from glconv.webgpu.compute import ComputeShader
from glconv.webgpu.timing import Phase

# Up to this many shares, one more barrier would cost more than every thread reading them all.
_MOST_READ = 16


class Split(NamedTuple):
    """Sums that are split among threads: `sharers` for each of `blocks` blocks of `size` sums."""

    blocks: int
    sharers: int
    size: int

    def sums_a_round(self, capacity: int) -> int:
        """How many of each thread's sums fit in `capacity` vectors. The rest take more rounds."""
        most = capacity // (self.blocks * self.sharers)
        return ceil_div(self.size, ceil_div(self.size, most))

    def memory(self, capacity: int) -> int:
        return self.blocks * self.sharers * self.sums_a_round(capacity) if self.sharers > 1 else 0

    def barriers(self, capacity: int) -> int:
        return 2 * ceil_div(self.size, self.sums_a_round(capacity)) - 1 if self.sharers > 1 else 0

    def phases(self, capacity: int) -> list[Phase]:
        """The work of adding up, and of the epilogue."""
        threads = self.blocks * self.sharers
        if self.sharers == 1:
            return [Phase(threads, 1, 0, 0, stores=self.size)]
        batch = self.sums_a_round(capacity)
        turns = ceil_div(self.size, batch) * ceil_div(batch, self.sharers)
        adders = self.blocks * min(self.sharers, batch)
        return [
            Phase(threads, 1, 0, 0, tile_loads=self.size),
            Phase(adders, turns, 4 * self.sharers, 0, self.sharers, stores=1),
        ]


class Scratch(NamedTuple):
    """The end of an array in workgroup memory, from `start` on."""

    memory: Name
    start: int = 0

    @property
    def capacity(self) -> int:
        return int(self.memory.detail.length) - self.start


class Role(NamedTuple):
    """Which block a thread works on, and which share of its sums."""

    sharer: Index
    block: Index
    takes_part: Condition = True
    """It is false for the workgroup's spare threads, which only wait at the barriers."""

    @classmethod
    def of(cls, shader: ComputeShader, split: Split) -> Role:
        """The first threads of the workgroup take part."""
        size = split.blocks * split.sharers
        sharer, block = shader.divide(
            shader.clamped(shader.thread, size), split.blocks, ("sharer", "own")
        )
        return cls(sharer, block, shader.within(shader.thread, None, size))


def add_up(
    shader: ComputeShader,
    split: Split,
    scratch: Scratch,
    role: Role,
    sums: Sequence[Expr],
    finish: Callable[[Index, Expr], None],
) -> None:
    """Call `finish(number, total)` for each of a block's sums, in one of the block's threads.

    All threads of the workgroup must get here.
    """
    (sharer, block, takes_part), (memory, start) = role, scratch
    if split.sharers == 1:
        with shader.where_holds(takes_part):
            for number, total in enumerate(sums):
                finish(Index(number), total)
        return
    threads, batch = split.blocks * split.sharers, split.sums_a_round(scratch.capacity)
    for first in range(0, split.size, batch):
        if first:
            shader.do(BARRIER)
        count = min(batch, split.size - first)
        with shader.where_holds(takes_part):
            for number in range(count):
                at = sharer * split.blocks + block + (start + number * threads)
                shader.set_element(memory, at, sums[first + number])
        shader.do(BARRIER)
        with shader.loops(["round"], [range(ceil_div(count, split.sharers))]) as (turn,):
            own = turn * split.sharers + sharer
            with shader.where_holds(shader.all([takes_part, shader.within(own, None, count)])):
                own, total = shader.clamped(own, count), shader.declare("total", ZEROS)
                with shader.loops(["other"], [range(split.sharers)]) as (other,):
                    at = own * threads + other * split.blocks + block + start
                    shader.assign(total, total + shader.element(memory, at, memory.detail.length))
                finish(own + first, total)


def combine_for_all(
    shader: ComputeShader,
    sharers: int,
    sharer: Index,
    block: Index,
    values: Sequence[Expr],
    merge: Callable[[Expr, Expr], Expr],
) -> list[Expr]:
    """Combine each of `values` among a block's threads, and give all of them the results.

    Every thread of the workgroup must get here, and belong to a block.
    """
    if sharers == 1:
        return [shader.let("whole", value) for value in values]
    threads = shader.region.grid.threads
    blocks, size = threads // sharers, threads * len(values)
    memory = shader.workgroup_array("combined", "combined", size)
    starts = [block + number * threads for number in range(len(values))]

    def put(values: Sequence[Expr]) -> None:
        for start, value in zip(starts, values, strict=True):
            shader.set_element(memory, start + sharer * blocks, value)

    def combined(others: Sequence[Index]) -> list[Expr]:
        def read(start: Index, other: Index) -> Expr:
            return shader.let("other", shader.element(memory, start + other * blocks, size))

        shares = ([read(start, other) for other in others] for start in starts)
        return [shader.let("whole", functools.reduce(merge, share)) for share in shares]

    shader.do(BARRIER)  # an earlier call's results may still be being read
    put(values)
    shader.do(BARRIER)
    if sharers > _MOST_READ:  # first a few threads each combine a part
        parts = sharers // max(n for n in divisors(sharers) if n * n <= sharers)
        with shader.where_holds(shader.within(sharer, None, parts)):
            put(combined([sharer + first for first in range(0, sharers, parts)]))
        shader.do(BARRIER)
        sharers = parts
    return combined([Index(other) for other in range(sharers)])
