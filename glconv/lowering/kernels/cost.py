"""The cost model that ranks the schedules of kernels in which threads work alone."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from glconv.arrays import Shape
from glconv.boxes import ceil_div, cover
from glconv.graph.nodes import Window
from glconv.lowering.kernels import taps
from glconv.schedule.device_model import DeviceModel
from glconv.schedule.overhang import overhang
from glconv.schedule.scheduler import Cost
from glconv.schedule.tuning import Schedule
from glconv.sizes import high_of

_MAX_UNROLL = 11


class Turn(NamedTuple):
    """What one turn of a kernel's innermost loop does."""

    fetches: float
    multiplies: float
    addresses: float = 0

    def cost(self, model: DeviceModel) -> float:
        return self.fetches * model.load + self.multiplies + self.addresses * model.address


def estimate(
    model: DeviceModel, turn: Turn, turns: int, vectors: Shape, schedule: Schedule
) -> Cost:
    """The cost of a pass in which each output takes `turns`, and of adding up its splits."""
    size, split, body = math.prod(schedule.block), schedule.split, turn.cost(model)
    threads: float = math.prod(cover(vectors, schedule.block)) * split
    threads += model.idle_threads + model.waiting * max(0, model.busy_threads - threads)
    turns = ceil_div(turns, split)
    spills = turn.multiplies * max(0, turn.fetches - model.registers) / 100 * (turns > 1)
    carrying = model.carry * (size + 1) * (turns > 1)
    each = turns * (body + spills + carrying) + size * model.store + model.thread
    adding = split * Turn(1, 4).cost(model) + model.store + model.thread
    second_pass = math.prod(vectors) * adding + model.launch
    # A split needs programs to add it up, and so do the readers of an unblocked result.
    programs = 1 + 3 * (split > 1) + (size == 1) + body / model.empty_program
    run = threads * each + second_pass * (split > 1)
    return Cost(run * overhang(vectors, schedule.block), programs)


def blocks(vectors: Shape, axes: Sequence[int], limit: int) -> Iterator[Shape]:
    """The blocks of at most `limit` vectors, along the last three of `axes` that are long."""
    axes = [axis for axis in axes if vectors[axis] > 1][-3:]
    for sizes in itertools.product(*(range(1, min(limit, vectors[a]) + 1) for a in axes)):
        if math.prod(sizes) <= limit:
            chosen = dict(zip(axes, sizes, strict=True))
            yield tuple(chosen.get(axis, 1) for axis in range(len(vectors)))


def unrolls(steps: Shape) -> list[Shape]:
    """None of the axes written out, the last one, or the last two."""
    longest = [ceil_div(count, ceil_div(count, _MAX_UNROLL)) for count in steps]
    rolled = range(max(len(steps) - 2, 0), len(steps) + 1)
    return list(dict.fromkeys((*[1] * count, *longest[count:]) for count in rolled))


def reuse(window: Window, axis: int, block: int, unroll: int) -> tuple[int, int, int]:
    """Along one axis of one turn: the distinct inputs, the distinct weights, and their products."""
    stride, dilation = window.stride[axis], window.dilation[axis]
    if not window.transposed:
        reached = {j * stride + t * dilation for j in range(block) for t in range(unroll)}
        return len(reached), unroll, block * unroll
    if block % stride:
        return (block * unroll,) * 3
    offsets = range(min(window.kernel[axis], unroll * taps.period(window, axis)))
    before = high_of(window.before[axis])
    pairs = [(j + before - k * dilation, k) for j in range(block) for k in offsets]
    pairs = [pair for pair in pairs if pair[0] % stride == 0]
    return len({source for source, _ in pairs}), len({k for _, k in pairs}), len(pairs)


class Mixing(NamedTuple):
    """Facts about a kernel in which each output channel reads all input channels."""

    axis: int
    slices: int
    """How many vectors of input channels each tap has."""
    is_flexible: bool
    """Whether the loop over them may be unrolled or split."""
    has_literals: bool


class Sliding(NamedTuple):
    """A job for a kernel that slides a window."""

    vectors: Shape
    """The output's size in vectors. The window is on the last axes."""
    shared: Shape
    """The axes along which outputs have the same weights."""
    window: Window
    input_block: Shape
    multiplies: int
    """The multiply-adds for each pair of an input and an output vector."""
    weight_fetches: int
    """The loads of weights for each such pair."""
    mixing: Mixing | None = None


def _schedules(job: Sliding, model: DeviceModel, max_block: int) -> Iterator[Schedule]:
    steps, mixing = taps.steps(job.window), job.mixing
    options = unrolls(steps)
    if model.unrolls_columns and len(steps) > 1:
        options.append((*options[0][:-1], 1))
    for block in blocks(job.vectors, job.shared, max_block):
        for unroll in options:
            if mixing is None:
                yield Schedule(block, unroll)
                continue
            for slices in (1, 2, 3, 4) if mixing.is_flexible else (1,):
                if mixing.slices % slices == 0:
                    yield Schedule(block, (*unroll, slices))
            for split in (2, 4, 8, 16) if mixing.is_flexible else ():
                if mixing.slices % split == 0:
                    yield Schedule(block, (*unroll, 1), split)
    if mixing and mixing.has_literals and mixing.is_flexible:
        slices = job.vectors[mixing.axis]
        for block in blocks(job.vectors, job.shared, max_block // slices):
            whole = (*block[: mixing.axis], slices, *block[mixing.axis + 1 :])
            yield Schedule(whole, (*steps, mixing.slices), literal=True)


def turn_of(job: Sliding, schedule: Schedule) -> Turn:
    window, block, unroll = job.window, schedule.block, schedule.unroll
    first = len(block) - window.rank
    counts = [reuse(window, a, block[first + a], unroll[a]) for a in range(window.rank)]
    rows = math.prod(block[a] for a in job.shared if a < first)
    slices = unroll[-1] if job.mixing else 1
    outputs = block[job.mixing.axis] if job.mixing else 1
    own = (rows * slices, outputs * slices, rows * outputs * slices)
    inputs, weights, products = map(math.prod, zip(own, *counts, strict=True))
    strides = [1] * first + [1 if window.transposed else s for s in window.stride]
    is_aligned = not any(
        block[a] * strides[a] % job.input_block[a] and block[a] < job.vectors[a] for a in job.shared
    )
    fetches = inputs + (0 if schedule.literal or schedule.uniform else weights * job.weight_fetches)
    return Turn(fetches, products * job.multiplies, 0 if is_aligned else inputs)


def turns_of(job: Sliding, schedule: Schedule) -> int:
    loops = (*taps.steps(job.window), *([job.mixing.slices] if job.mixing else []))
    return math.prod(cover(loops, schedule.unroll))


@lru_cache(maxsize=256)
def sliding_costs(job: Sliding, model: DeviceModel, max_block: int) -> dict[Schedule, Cost]:
    costs = {}
    for schedule in _schedules(job, model, max_block):
        if (
            schedule.split > 1
            and math.prod(cover(job.vectors, schedule.block)) >= model.busy_threads
        ):
            continue
        turn, turns = turn_of(job, schedule), turns_of(job, schedule)
        cost = estimate(model, turn, turns, job.vectors, schedule)
        is_too_long = turn.cost(model) > model.longest_body
        costs[schedule] = cost._replace(programs=math.inf) if is_too_long else cost
    return costs
