"""How the work of a fused block of layers is divided among threads, and what that costs."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from glconv.arrays import Shape
from glconv.boxes import ceil_div, cover, divisors
from glconv.graph.nodes import Conv, Window
from glconv.lowering.chains import Convolution
from glconv.lowering.kernels.accumulate import MAX_TERMS
from glconv.schedule.jobs import NO_WINDOW, Job
from glconv.schedule.scheduler import Cost
from glconv.schedule.tuning import Schedule
from glconv.webgpu.grids import Grid, Run
from glconv.webgpu.kernels.descent import descend
from glconv.webgpu.kernels.sharing import Team
from glconv.webgpu.layout import VECTOR_BYTES
from glconv.webgpu.models import ComputeModel
from glconv.webgpu.profiles import WebGpuProfile
from glconv.webgpu.timing import Phase, Work, microseconds, score

LANES = (1, 4, 1, 1)
_SIDES = (1, 2, 4, 8, 16, 32)
_THREADS = (64, 128, 256)
_BLOCKS = ((1, 1), (1, 2), (1, 3), (1, 4), (2, 2), (2, 4))


def is_pointwise(conv: Conv) -> bool:
    return {*conv.window.kernel, *conv.window.stride} == {1} and not any(conv.window.before)


class Deal(NamedTuple):
    """How one layer's share of a tile is dealt out to threads, in blocks."""

    slices: int
    pixels: int
    """A block has this many slices of this many pixels."""
    pixel_blocks: int
    blocks: int
    loops: Shape
    unroll: Shape
    turn: Phase
    """What one thread does for one block."""
    sharers: int = 1
    """How many threads share each block's sums. If several do, there is only one round."""

    @property
    def size(self) -> int:
        return self.slices * self.pixels

    @property
    def team(self) -> Team:
        return Team(self.blocks, self.sharers, self.size)

    def rounds(self, threads: int) -> int:
        return ceil_div(self.blocks, threads)


class Division(NamedTuple):
    """All that follows from a block's schedule."""

    tile: Shape
    halo: Shape
    """The size of the input that a tile of the depthwise layer reads."""
    chunk: int
    chunks: int
    expansion: Deal | None
    depthwise: Deal
    projection: Deal | None
    memory: int
    """How many vectors of workgroup memory it needs."""

    @property
    def expanded_vectors(self) -> int:
        return self.chunk * math.prod(self.halo) if self.expansion else 0

    @property
    def tile_vectors(self) -> int:
        """The memory that the tiles take. An expansion's partial sums follow them."""
        return self.expanded_vectors + (self.chunk * math.prod(self.tile) if self.projection else 0)


class Problem(NamedTuple):
    """All that a block's schedules depend on."""

    source: Shape
    expansion: Window | None
    hidden: Shape
    """The shape of the depthwise layer's input."""
    window: Window
    has_projection: bool
    result: Shape
    most_threads: int
    capacity: int

    @property
    def job(self) -> Job:
        stages = ["expansion"] * (self.expansion is not None) + ["depthwise"]
        name = "+".join(stages + ["projection"] * self.has_projection)
        return Job(f"{name} of {self.hidden[1]}", self.source, self.result, self.window)

    def grid(self, schedule: Schedule) -> Grid:
        return Grid(schedule.block, (Run((0, 1, 2, 3), 1),), math.prod(schedule.workgroup))


def problem_of(layers: Sequence[Convolution], profile: WebGpuProfile) -> Problem:
    at = int(not layers[0].is_depthwise)
    first = NO_WINDOW if is_pointwise(layers[0].conv) else layers[0].conv.window
    return Problem(
        source=layers[0].source,
        expansion=first if at else None,
        hidden=layers[at].source,
        window=layers[at].conv.window,
        has_projection=len(layers) > at + 1,
        result=layers[-1].result,
        most_threads=min(profile.workgroup_threads, 256),
        capacity=profile.workgroup_bytes // VECTOR_BYTES,
    )


def _dense_deal(
    slices: int, pixels: int, block: Shape, kernel: Shape, depth: int, is_near: bool, sharers: int
) -> Deal:
    """`is_near` says whether the input lies in workgroup memory."""
    (outputs, rows), columns, share = block, min(depth, 4), ceil_div(depth, 4) // sharers
    taps = (*[1] * len(kernel[:-1]), *kernel[-1:])
    most = max(8 // (outputs * rows * math.prod(taps)), 1)
    unroll = (*taps, max(n for n in divisors(share) if n <= most))
    loops, steps = cover((*kernel, share), unroll), math.prod(unroll)
    inputs, weights = steps * rows, steps * outputs * columns
    far, near = (weights, inputs) if is_near else (weights + inputs, 0)
    turn, across = Phase(1, math.prod(loops), 4 * weights * rows, far, near), ceil_div(pixels, rows)
    return Deal(outputs, rows, across, slices // outputs * across, loops, unroll, turn, sharers)


def _dense_deals(
    slices: int, pixels: int, kernel: Shape, depth: int, is_near: bool, threads: int
) -> Iterator[Deal]:
    """For each block: threads that work alone, and as many sharers as the workgroup has."""
    for block in _BLOCKS:
        if slices % block[0] == 0 and block[1] <= pixels:
            yield (alone := _dense_deal(slices, pixels, block, kernel, depth, is_near, 1))
            fitting = [n for n in divisors(ceil_div(depth, 4))[1:] if n * alone.blocks <= threads]
            if fitting:
                yield _dense_deal(slices, pixels, block, kernel, depth, is_near, fitting[-1])


def _depthwise_deals(slices: int, pixels: int, kernel: Shape, is_near: bool) -> Iterator[Deal]:
    unroll = kernel if math.prod(kernel) <= 25 else (1, kernel[1])
    loops, taps = cover(kernel, unroll), math.prod(unroll)
    for rows in (1, 2, 4):
        if rows <= pixels and rows * taps <= 50:
            inputs, across = taps * rows, ceil_div(pixels, rows)
            far, near = (taps, inputs) if is_near else (taps + inputs, 0)
            turn = Phase(1, math.prod(loops), 8 * inputs, far, near)
            yield Deal(1, rows, across, slices * across, loops, unroll, turn)


def _phases(deal: Deal, threads: int, capacity: int, times: int = 1) -> list[Phase]:
    """The sums of all of a deal's blocks, and then their epilogues."""
    rounds = deal.rounds(threads)
    active = ceil_div(deal.blocks, rounds)
    team = Team(active, deal.sharers, deal.size)
    phases = [deal.turn._replace(threads=active * deal.sharers), *team.phases(capacity)]
    return [phase._replace(turns=phase.turns * rounds * times) for phase in phases]


def _projection_phases(deal: Deal, threads: int, capacity: int, chunks: int) -> list[Phase]:
    sums, *others = _phases(deal, threads, capacity)
    return [sums._replace(turns=sums.turns * chunks), *others]


def _effort(phases: Sequence[Phase], barriers: int, model: ComputeModel) -> float:
    """What these phases take a workgroup that has a core to itself."""
    return microseconds(model.chips[0][0], Work(1, 1, phases, 0, 0, barriers))


@lru_cache(maxsize=4096)
def _best_expansion(
    kernel: Shape,
    depth: int,
    chunk: int,
    pixels: int,
    threads: int,
    spare: int,
    model: ComputeModel,
) -> Deal:
    """`spare` is the workgroup memory that the tiles leave."""
    deals = _dense_deals(chunk, pixels, kernel, depth, False, threads)
    return min(
        (deal for deal in deals if deal.sharers == 1 or deal.blocks * deal.sharers <= spare),
        key=lambda deal: _effort(_phases(deal, threads, spare), deal.team.barriers(spare), model),
    )


@lru_cache(maxsize=4096)
def _best_depthwise(
    kernel: Shape, is_near: bool, chunk: int, pixels: int, threads: int, model: ComputeModel
) -> Deal:
    deals = _depthwise_deals(chunk, pixels, kernel, is_near)
    return min(deals, key=lambda deal: _effort(_phases(deal, threads, 0), 0, model))


@lru_cache(maxsize=4096)
def _best_projection(
    slices: int,
    pixels: int,
    chunk: int,
    chunks: int,
    threads: int,
    capacity: int,
    model: ComputeModel,
) -> Deal | None:
    """Each thread keeps one block's sums from chunk to chunk, so there may be no more blocks."""
    deals = _dense_deals(slices, pixels, (), 4 * chunk, True, threads)
    return min(
        (deal for deal in deals if deal.blocks <= threads),
        key=lambda deal: _effort(
            _projection_phases(deal, threads, capacity, chunks), deal.team.barriers(capacity), model
        ),
        default=None,
    )


def _halo(problem: Problem, tile: Shape) -> Shape:
    window = problem.window
    axes = zip(
        tile,
        problem.result[2:],
        problem.hidden[2:],
        window.stride,
        window.kernel,
        window.dilation,
        strict=True,
    )
    return tuple(
        whole if size >= outputs else (size - 1) * stride + (taps - 1) * dilation + 1
        for size, outputs, whole, stride, taps, dilation in axes
    )


def divide(problem: Problem, schedule: Schedule, model: ComputeModel) -> Division | None:
    """None if the schedule does not fit in a workgroup."""
    _, slices, *sides = schedule.block
    tile, (chunk,), (threads,) = tuple(sides), schedule.unroll, schedule.workgroup
    halo, pixels, expands = _halo(problem, tile), math.prod(tile), problem.expansion is not None
    capacity, reach = problem.capacity, math.prod(halo)
    memory = chunk * (reach * expands + pixels * problem.has_projection)
    if memory > capacity:
        return None
    chunks, expansion, projection = 1, None, None
    if problem.expansion is not None:
        kernel, spare = problem.expansion.kernel, capacity - memory
        expansion = _best_expansion(kernel, problem.source[1], chunk, reach, threads, spare, model)
        memory += expansion.team.memory(spare)
    if problem.has_projection:
        chunks = ceil_div(problem.hidden[1], 4) // chunk
        projection = _best_projection(slices, pixels, chunk, chunks, threads, capacity, model)
        if projection is None:
            return None
        memory = max(memory, projection.team.memory(capacity))
    depthwise = _best_depthwise(problem.window.kernel, expands, chunk, pixels, threads, model)
    return Division(tile, halo, chunk, chunks, expansion, depthwise, projection, memory)


def _schedule(problem: Problem, rows: int, columns: int, chunk: int, threads: int) -> Schedule:
    """The block is a workgroup's tile, and the unroll is the slices of a chunk."""
    image = problem.result[2:]
    # A tile shrinks until the same number of them just covers the image.
    tile = cover(image, cover(image, (rows, columns)))
    slices = ceil_div(problem.result[1], 4) if problem.has_projection else chunk
    return Schedule((1, slices, *tile), (chunk,), workgroup=(min(threads, problem.most_threads),))


def can_use(problem: Problem, model: ComputeModel, schedule: Schedule) -> bool:
    """Whether `schedule` gives the right result within the profile's limits."""
    settings = (*schedule.block[2:], *schedule.unroll, *schedule.workgroup)
    return (
        len(settings) == 4
        and min(settings) > 0
        and ceil_div(problem.hidden[1], 4) % settings[2] == 0
        and schedule == _schedule(problem, *settings)
        and _cost(problem, model, schedule) is not None
    )


def work_of(problem: Problem, schedule: Schedule, division: Division) -> Work:
    (threads,), chunks, slices = (
        schedule.workgroup,
        division.chunks,
        division.chunk * division.chunks,
    )
    phases = _phases(division.depthwise, threads, 0, chunks)
    distinct = slices * math.prod(problem.window.kernel) + math.prod(schedule.block)
    barriers, halo, sums = 0, math.prod(division.halo), 0
    if problem.expansion is not None and division.expansion:
        depth, first = problem.source[1], problem.expansion
        spare = problem.capacity - division.tile_vectors
        phases += _phases(division.expansion, threads, spare, chunks)
        distinct += slices * depth * math.prod(first.kernel)
        distinct += halo * math.prod(first.stride) * ceil_div(depth, 4)
        barriers += chunks * (1 + division.expansion.team.barriers(spare))
    else:
        distinct += slices * halo
    if deal := division.projection:
        phases += _projection_phases(deal, threads, problem.capacity, chunks)
        distinct += 4 * slices * schedule.block[1]
        barriers += chunks * (1 if division.expansion else 2) + deal.team.barriers(problem.capacity)
        sums = deal.size
    workgroups = problem.grid(schedule).workgroups(cover(problem.result, LANES))
    return Work(workgroups, threads, phases, 16 + sums, distinct, barriers, division.memory)


def _cost(problem: Problem, model: ComputeModel, schedule: Schedule) -> Cost | None:
    if not (division := divide(problem, schedule, model)):
        return None
    work = work_of(problem, schedule, division)
    is_short = sum(phase.turns for phase in work.phases) <= MAX_TERMS
    return Cost(score(model, work), 3) if is_short else None


@lru_cache(maxsize=256)
def costs(problem: Problem, model: ComputeModel) -> dict[Schedule, Cost]:
    """Some schedules, with the best among them. There may be none."""
    chunks = divisors(ceil_div(problem.hidden[1], 4))
    if problem.has_projection:
        fitting = {max(n for n in chunks if n <= most) for most in (6, 18, 48)}
        starts = [(rows, 4, chunk, 128) for rows in (2, 4) for chunk in sorted(fitting)]
    else:
        starts = [(rows, 16, chunk, 256) for rows in (4, 8) for chunk in chunks[:3]]
    ladders = (_SIDES, _SIDES, chunks, _THREADS)
    return descend(ladders, starts, partial(_schedule, problem), partial(_cost, problem, model))
