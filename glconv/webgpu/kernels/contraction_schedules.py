"""The ways in which a contraction can be shared out among threads, and what each costs."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from glconv.arrays import Shape
from glconv.boxes import ceil_div, cover, divisors, on_axis
from glconv.graph.nodes import Window
from glconv.lowering.kernels import taps
from glconv.lowering.kernels.accumulate import MAX_TERMS
from glconv.lowering.kernels.contraction import Contraction
from glconv.lowering.kernels.cost import reuse
from glconv.schedule.scheduler import Cost
from glconv.schedule.tuning import Schedule
from glconv.webgpu.grids import Grid, Run
from glconv.webgpu.kernels.descent import Settings, descend
from glconv.webgpu.kernels.sharing import Split
from glconv.webgpu.kernels.tiles import Tile
from glconv.webgpu.layout import VECTOR_BYTES
from glconv.webgpu.models import ComputeModel
from glconv.webgpu.profiles import WebGpuProfile
from glconv.webgpu.timing import WARP, Phase, Work, score

_ROWS = (1, 2, 4, 7, 8)
_SLICES = (1, 2, 4)
_MOST_SUMS = 16
_SHARERS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64)
_THREADS = (64, 128, 256)
_NEIGHBOURS = (4, 8, 16, 32, 64, 128, 256)
_BODIES = (64, 128, 256, 512, 1024)
# A tile's rows, slices, threads across and along, and step.
_TILE_LADDERS = ((1, 2, 4, 8), (1, 2, 3, 4), (2, 4, 8, 16, 32), (4, 8, 16, 32, 64), (1, 2, 4, 8))
_TILE_STARTS = ((8, 2, 8, 16, 4), (4, 2, 8, 8, 4), (2, 1, 8, 16, 8), (4, 2, 4, 32, 2))
# A warp's load of neighbouring vectors takes this many cache lines of 128 bytes.
_LINES_A_LOAD = 4
_LONGEST_UNROLL = 7
# More uniforms than this miss a GPU's small cache for them, and are slower than a storage buffer.
_CACHED_UNIFORM_BYTES = 4096
# The multiplications of a loop's body. At 16 bytes each, more would not stay in a GPU's cache.
_LONGEST_BODY = 4096


class Problem(NamedTuple):
    """All that a contraction's schedules depend on."""

    vectors: Shape
    axis: int
    groups: Shape
    shared: Shape
    window: Window
    depth: int
    needs_chunks: bool
    """Whether the sum takes several passes, in which threads work alone."""
    fits_uniforms: bool
    most_threads: int
    capacity: int
    """How many vectors fit in workgroup memory."""
    input_loads: int
    """How many loads one vector of the input takes, which is more than one if it is not stored."""

    @property
    def slices(self) -> int:
        return ceil_div(self.depth, 4)

    @property
    def steps(self) -> Shape:
        return taps.steps(self.window)

    @property
    def footprint(self) -> float:
        """The vectors of its input, its weights and its result."""
        result, taps = math.prod(self.vectors), math.prod(self.steps)
        pixels = math.prod(self.vectors[axis] for axis in self.shared)
        inputs = result // self.vectors[self.axis] * self.slices * self.reach
        return inputs + result // pixels * self.depth * taps + result

    @property
    def reach(self) -> int:
        """How many pixels of the input are read for each of the output."""
        is_wide = math.prod(self.window.kernel) > 1 and not self.window.transposed
        return math.prod(self.window.stride) if is_wide else 1

    def tile(self, schedule: Schedule) -> Tile:
        return Tile.of(schedule, self.axis, self.depth)

    def grid(self, schedule: Schedule) -> Grid:
        channels, pixels = schedule.workgroup
        if schedule.tiled:
            tile = self.tile(schedule)
            across, along = Run((self.axis,), channels), Run(self.shared, pixels, tile.rows)
            block = on_axis(len(self.vectors), self.axis, tile.slices)
            return Grid(block, (across, along, Run(self.groups, 1)))
        runs = Run((*self.groups, self.axis), channels), Run(self.shared, pixels)
        return Grid(schedule.block, runs, schedule.split)


def problem_of(
    contraction: Contraction, profile: WebGpuProfile, input_parts: int, input_loads: int
) -> Problem:
    """`input_parts` is how many buffers the input takes."""
    terms = math.prod(taps.steps(contraction.window)) * contraction.depth
    is_too_deep = terms > MAX_TERMS * min(contraction.slices // 2, 16) and terms > MAX_TERMS
    weights = profile.layout(
        contraction.weight.shape, (*contraction.lanes, *[1] * (contraction.window.rank + 1))
    )
    is_small = weights.nbytes <= min(profile.uniform_bytes, _CACHED_UNIFORM_BYTES)
    return Problem(
        contraction.vectors,
        contraction.axis,
        contraction.groups,
        contraction.shared,
        contraction.window,
        contraction.depth,
        needs_chunks=max(input_parts, weights.parts) > 1
        or is_too_deep
        or contraction.chunk is not None,
        fits_uniforms=is_small and contraction.has_constant_weights,
        most_threads=min(profile.workgroup_threads, 256, profile.workgroup_bytes // VECTOR_BYTES),
        capacity=profile.workgroup_bytes // VECTOR_BYTES,
        input_loads=input_loads,
    )


@lru_cache(maxsize=1024)
def _block(problem: Problem, rows: int, slices: int) -> Shape:
    """A thread takes pixels above each other, so that its neighbours' stay adjacent."""
    long_axes = [axis for axis in problem.shared if problem.vectors[axis] > 1]
    sizes = {**dict.fromkeys(long_axes[-2:][:1], rows), problem.axis: slices}
    if problem.window.transposed and problem.window.rank <= 3:
        # Whole periods of outputs have their taps known while compiling.
        first = len(problem.vectors) - problem.window.rank
        for axis, stride in enumerate(problem.window.stride, first):
            sizes[axis] = sizes.get(axis, 1) * (stride if stride <= 2 else 1)
    return tuple(min(sizes.get(axis, 1), extent) for axis, extent in enumerate(problem.vectors))


def _unroll(problem: Problem, block: Shape, share: int, body: int) -> Shape:
    """Write out the window's rows, then its columns, then slices, within `body` multiplications."""
    steps, room = problem.steps, body // (4 * min(problem.depth, 4) * math.prod(block))
    longest = [ceil_div(n, ceil_div(n, _LONGEST_UNROLL)) for n in steps]
    sizes = [1] * len(steps)
    if steps:  # a thread's rows share their inputs only if the taps along them are written out
        rows = max(len(steps) - 2, 0)
        sizes[rows] = longest[rows]
        if len(steps) > 1 and sizes[rows] * longest[-1] <= room:
            sizes[-1] = longest[-1]
    room = min(room // math.prod(sizes), _LONGEST_UNROLL)
    return (*sizes, max(n for n in divisors(share) if n <= room or n == 1))


def _schedule(
    problem: Problem, rows: int, slices: int, sharers: int, threads: int, neighbours: int, body: int
) -> Schedule:
    """`neighbours` threads take adjacent pixels, or more if the channels cannot use the rest."""
    block = _block(problem, rows, slices)
    if problem.needs_chunks:
        return Schedule(block, _unroll(problem, block, 1, body), workgroup=(1, _THREADS[0]))
    counts = cover(problem.vectors, block)
    pixels = math.prod(counts[axis] for axis in problem.shared)
    channels = math.prod(counts) // pixels
    blocks = max(min(threads, problem.most_threads) // sharers, 1)
    across = max(blocks // min(neighbours, pixels), 1)
    across = ceil_div(channels, ceil_div(channels, across))
    # Warps divide evenly into runs whose length is a power of two.
    along = 1 << min((blocks // across).bit_length() - 1, (pixels - 1).bit_length())
    unroll = _unroll(problem, block, ceil_div(problem.slices, sharers), body)
    uniform = problem.fits_uniforms and across == sharers == 1
    return Schedule(block, unroll, sharers, workgroup=(across, along), uniform=uniform)


def _tiled_schedule(
    problem: Problem, rows: int, slices: int, across: int, along: int, step: int
) -> Schedule:
    """The tile and the step shrink until the same number of them just covers the layer."""
    outputs, terms = problem.vectors[problem.axis], math.prod(problem.steps) * problem.slices
    slices = min(slices, outputs)
    across = ceil_div(ceil_div(outputs, slices), ceil_div(outputs, slices * across))
    block = [1] * len(problem.vectors)
    block[problem.shared[-1]], block[problem.axis] = rows, slices
    unroll = (*[1] * problem.window.rank, ceil_div(terms, ceil_div(terms, step)))
    return Schedule(tuple(block), unroll, workgroup=(across, along), tiled=True)


def _can_tile(problem: Problem) -> bool:
    is_short = 4 * math.prod(problem.steps) * problem.slices <= MAX_TERMS
    return (
        is_short
        and bool(problem.shared)
        and not (problem.needs_chunks or problem.window.transposed)
    )


def can_use(problem: Problem, schedule: Schedule) -> bool:
    """Whether `schedule` gives the right result within the profile's limits."""
    sizes = (*schedule.block, *schedule.unroll, *schedule.workgroup, schedule.split)
    lengths = (len(schedule.block), len(schedule.unroll) - 1, len(schedule.workgroup))
    if lengths != (len(problem.vectors), problem.window.rank, 2) or min(sizes) < 1:
        return False
    share = ceil_div(problem.slices, schedule.split)
    if schedule.tiled:
        fits = problem.tile(schedule).memory <= problem.capacity
        suits_sum = _can_tile(problem) and fits and schedule.split == 1 and not schedule.uniform
    elif problem.needs_chunks:
        suits_sum = schedule.split == schedule.unroll[-1] == 1 and not schedule.uniform
    else:
        terms = 4 * share * math.prod(problem.steps)
        suits_sum = share % schedule.unroll[-1] == 0 and terms <= MAX_TERMS
    body = 4 * min(problem.depth, 4) * math.prod(schedule.block) * math.prod(schedule.unroll)
    return (
        suits_sum
        and math.prod(schedule.block) <= _MOST_SUMS
        and body <= _LONGEST_BODY
        and math.prod(schedule.workgroup) * schedule.split <= problem.most_threads
        and (problem.fits_uniforms or not schedule.uniform)
        and not schedule.literal
    )


def _tiled_work(problem: Problem, schedule: Schedule) -> Work:
    tile, taps = problem.tile(schedule), math.prod(problem.steps)
    steps, sums = ceil_div(taps * problem.slices, tile.step), tile.rows * tile.slices
    inputs, weights = (ceil_div(count, tile.threads) for count in (tile.inputs, tile.weights))
    loads, copies = inputs * problem.input_loads + weights, inputs + weights
    tile_loads = tile.step * (tile.rows + tile.slices * tile.columns) + copies
    multiplies = 4 * tile.columns * tile.step * sums + 12 * inputs * (taps > 1)
    return Work(
        workgroups=problem.grid(schedule).workgroups(problem.vectors),
        threads=tile.threads,
        phases=[
            Phase(tile.threads, steps, multiplies, loads, tile_loads, is_prefetched=True),
            Phase(tile.threads, 1, 0, 0, stores=sums),
        ],
        registers=sums + copies + 4 * tile.slices + 2,
        distinct=steps * tile.weights
        + tile.pixels * problem.slices * problem.reach
        + tile.threads * sums,
        footprint=problem.footprint,
        barriers=2 * steps,
        memory=tile.memory,
    )


def work_of(problem: Problem, schedule: Schedule) -> Work:
    if schedule.tiled:
        return _tiled_work(problem, schedule)
    window, block, grid = problem.window, schedule.block, problem.grid(schedule)
    *unroll, slices = schedule.unroll
    first, columns = len(block) - window.rank, min(problem.depth, 4)
    counts = [reuse(window, a, block[first + a], unroll[a]) for a in range(window.rank)]
    rows, outputs = math.prod(block[a] for a in problem.shared if a < first), block[problem.axis]
    own = (rows * slices, outputs * slices * columns, rows * outputs * slices * 4 * columns)
    inputs, weights, multiplies = map(math.prod, zip(own, *counts, strict=True))
    share = ceil_div(problem.slices, schedule.split)
    turns = math.prod(cover((*problem.steps, share), schedule.unroll))
    if schedule.uniform and turns == 1 and outputs == problem.vectors[problem.axis]:
        weights = 0  # they are operands, and need no loads
    uniforms, weights = (weights, 0) if schedule.uniform else (0, weights)
    masks = 4 * inputs * (math.prod(window.kernel) > 1)
    inputs *= problem.input_loads
    split = Split(grid.blocks, grid.sharers, math.prod(block))
    across, along = schedule.workgroup
    scatter = weights * (ceil_div(WARP, along) - 1) + inputs * (ceil_div(WARP, along * across) - 1)
    last = max((a for a in problem.shared if problem.vectors[a] > 1), default=problem.axis)
    gap = block[last] * (window.stride[-1] if window.rank and not window.transposed else 1)
    scatter += inputs * (min(gap, 8) - 1) * _LINES_A_LOAD * (1 + (block[last] > 1))
    pixels = along * math.prod(block) // outputs
    distinct = (
        across * outputs * problem.depth * math.prod(problem.steps)
        + pixels * problem.slices * problem.reach
        + pixels * across * outputs
    )
    return Work(
        workgroups=grid.workgroups(problem.vectors),
        threads=grid.threads,
        phases=[
            Phase(grid.threads, turns, multiplies + masks, inputs, uniforms, 0, scatter, weights),
            *split.phases(problem.capacity),
        ],
        registers=split.size + min(inputs + weights, 24),
        distinct=distinct,
        footprint=problem.footprint,
        barriers=split.barriers(problem.capacity),
        memory=split.memory(problem.capacity),
    )


def _cost(problem: Problem, model: ComputeModel, schedule: Schedule) -> Cost | None:
    if not can_use(problem, schedule):
        return None
    work = work_of(problem, schedule)
    return Cost(score(model, work), 1 + work.phases[0].multiplies / model.empty_program)


def _starts(problem: Problem, sharers: Shape, model: ComputeModel) -> Iterator[Settings]:
    """Each block, with as many sharers as make it keep the device busy."""
    for rows, slices in itertools.product(_ROWS, _SLICES):
        blocks = math.prod(cover(problem.vectors, _block(problem, rows, slices)))
        count = next((n for n in sharers if n * blocks >= model.busy_threads), sharers[-1])
        yield rows, slices, count, 256 if count >= 32 else 128, 8 if count > 1 else 32, 512


@lru_cache(maxsize=256)
def costs(problem: Problem, model: ComputeModel) -> dict[Schedule, Cost]:
    """Some schedules, with the best among them."""
    most_slices = MAX_TERMS // (4 * math.prod(problem.steps))
    shares = {n: ceil_div(problem.slices, n) for n in _SHARERS if n <= problem.most_threads}
    even = (n for n, share in shares.items() if n * share <= 1.2 * problem.slices)
    sharers = tuple(n for n in even if shares[n] <= most_slices) or (max(shares),)
    cost = partial(_cost, problem, model)
    ladders = (_ROWS, _SLICES, sharers, _THREADS, _NEIGHBOURS, _BODIES)
    found = descend(ladders, _starts(problem, sharers, model), partial(_schedule, problem), cost)
    if model.is_gpu and _can_tile(problem):
        found |= descend(_TILE_LADDERS, _TILE_STARTS, partial(_tiled_schedule, problem), cost)
    return found
