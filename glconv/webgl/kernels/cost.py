"""The cost model that ranks schedules. Its unit is one scalar multiply-add by one fragment."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from glconv.arrays import Shape
from glconv.boxes import ceil_div, cover
from glconv.graph.nodes import Window
from glconv.schedule.scheduler import Cost
from glconv.schedule.tuning import Schedule
from glconv.webgl.kernels import taps

_FETCH = 30
_ADDRESS = 3  # more for a fetch whose layer and cell are not known while generating
_STORE = 90
_CARRY = 16  # of one sum, from a turn of a loop to the next
_FRAGMENT = 40
_REGISTERS = 24  # texels that a turn can hold; each one more slows its arithmetic by a hundredth
_IDLE = 200  # fragments' worth of time in which a device fills and drains
_MAX_TURN = 3200  # the cost of a loop's body, which compile time follows
_EMPTY_PROGRAM = 1400  # compiling anything at all takes as long as this much of a body
_MAX_UNROLL = 11
_DRAW = 1_500_000  # about 40 microseconds
_FEW_FRAGMENTS = 768  # with more, no split has repaid its second draw on either driver
MAX_LITERALS = 2600  # multiply-adds, which take llvmpipe 0.4 s to compile


class Turn(NamedTuple):
    """What one turn of a kernel's innermost loop does."""

    fetches: float
    multiplies: float
    addresses: float = 0

    @property
    def cost(self) -> float:
        return self.fetches * _FETCH + self.multiplies + self.addresses * _ADDRESS


def estimate(turn: Turn, turns: int, texels: Shape, schedule: Schedule) -> Cost:
    """The cost of a draw in which each output takes `turns`, and of adding up its splits."""
    block, split = schedule.block, schedule.split
    fragments = math.prod(cover(texels, block)) * split + _IDLE
    turns = ceil_div(turns, split)
    spills = turn.multiplies * max(0, turn.fetches - _REGISTERS) / 100 * (turns > 1)
    carrying = _CARRY * (math.prod(block) + 1) * (turns > 1)
    each = turns * (turn.cost + spills + carrying) + math.prod(block) * _STORE + _FRAGMENT
    adding = math.prod(texels) * (split * Turn(1, 4).cost + _STORE + _FRAGMENT) + _DRAW
    # Readers of a plain texture cannot share a program with readers of an array texture.
    programs = 1 + 3 * (split > 1) + (math.prod(block) == 1) + turn.cost / _EMPTY_PROGRAM
    return Cost(fragments * each + adding * (split > 1), programs)


def blocks(texels: Shape, axes: Sequence[int], limit: int) -> Iterator[Shape]:
    """The blocks of at most `limit` texels, along the last three of `axes` that have any length."""
    axes = [axis for axis in axes if texels[axis] > 1][-3:]
    for sizes in itertools.product(*(range(1, min(limit, texels[a]) + 1) for a in axes)):
        if math.prod(sizes) <= limit:
            chosen = dict(zip(axes, sizes, strict=True))
            yield tuple(chosen.get(axis, 1) for axis in range(len(texels)))


def _unrolls(steps: Shape) -> list[Shape]:
    """None of the axes written out, the last one, or the last two."""
    longest = [ceil_div(count, ceil_div(count, _MAX_UNROLL)) for count in steps]
    rolled = range(max(len(steps) - 2, 0), len(steps) + 1)
    return list(dict.fromkeys((*[1] * count, *longest[count:]) for count in rolled))


def _reuse(window: Window, axis: int, block: int, unroll: int) -> tuple[int, int, int]:
    """Along one axis of one turn: the distinct inputs, the distinct weights, and their products."""
    stride, dilation = window.stride[axis], window.dilation[axis]
    if not window.transposed:
        reached = {j * stride + t * dilation for j in range(block) for t in range(unroll)}
        return len(reached), unroll, block * unroll
    if block % stride:
        return (block * unroll,) * 3
    offsets = range(min(window.kernel[axis], unroll * taps.period(window, axis)))
    pairs = [(j + window.before[axis] - k * dilation, k) for j in range(block) for k in offsets]
    pairs = [pair for pair in pairs if pair[0] % stride == 0]
    return len({source for source, _ in pairs}), len({k for _, k in pairs}), len(pairs)


class Mixing(NamedTuple):
    """Of a kernel in which each output channel reads all input channels."""

    axis: int
    slices: int
    """Input texels a tap."""
    is_flexible: bool
    """Whether the loop over them may be unrolled or split."""
    has_literals: bool


class Sliding(NamedTuple):
    """A job for a kernel that slides a window."""

    texels: Shape
    """Of the output. The window is on the last axes."""
    shared: Shape
    """The axes along which outputs have the same weights."""
    window: Window
    input_block: Shape
    multiplies: int
    weight_fetches: int
    """For each pair of an input and an output texel, as is `multiplies`."""
    mixing: Mixing | None = None


def _schedules(job: Sliding, max_block: int) -> Iterator[Schedule]:
    steps, mixing = taps.steps(job.window), job.mixing
    for block in blocks(job.texels, job.shared, max_block):
        for unroll in _unrolls(steps):
            if mixing is None:
                yield Schedule(block, unroll)
                continue
            for slices in (1, 2, 3, 4) if mixing.is_flexible else (1,):
                if mixing.slices % slices == 0:
                    yield Schedule(block, (*unroll, slices))
            fragments = math.prod(cover(job.texels, block))
            for split in (2, 4, 8, 16) if mixing.is_flexible else ():
                if mixing.slices % split == 0 and fragments < _FEW_FRAGMENTS:
                    yield Schedule(block, (*unroll, 1), split)
    if mixing and mixing.has_literals and mixing.is_flexible:
        slices = job.texels[mixing.axis]
        for block in blocks(job.texels, job.shared, max_block // slices):
            whole = (*block[: mixing.axis], slices, *block[mixing.axis + 1 :])
            yield Schedule(whole, (*steps, mixing.slices), literal=True)


def _turn(job: Sliding, schedule: Schedule) -> Turn:
    window, block, unroll = job.window, schedule.block, schedule.unroll
    first = len(block) - window.rank
    counts = [_reuse(window, a, block[first + a], unroll[a]) for a in range(window.rank)]
    rows = math.prod(block[a] for a in job.shared if a < first)
    slices = unroll[-1] if job.mixing else 1
    outputs = block[job.mixing.axis] if job.mixing else 1
    own = (rows * slices, outputs * slices, rows * outputs * slices)
    inputs, weights, products = map(math.prod, zip(own, *counts, strict=True))
    strides = [1] * first + [1 if window.transposed else s for s in window.stride]
    is_aligned = not any(
        block[a] * strides[a] % job.input_block[a] and block[a] < job.texels[a] for a in job.shared
    )
    fetches = inputs + (0 if schedule.literal else weights * job.weight_fetches)
    return Turn(fetches, products * job.multiplies, 0 if is_aligned else inputs)


@lru_cache(maxsize=256)
def sliding_costs(job: Sliding, max_block: int) -> dict[Schedule, Cost]:
    loops = (*taps.steps(job.window), *([job.mixing.slices] if job.mixing else []))
    costs = {}
    for schedule in _schedules(job, max_block):
        turn = _turn(job, schedule)
        if turn.multiplies <= MAX_LITERALS if schedule.literal else turn.cost <= _MAX_TURN:
            turns = math.prod(cover(loops, schedule.unroll))
            costs[schedule] = estimate(turn, turns, job.texels, schedule)
    return costs
