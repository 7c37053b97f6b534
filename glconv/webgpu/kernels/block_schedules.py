"""How the work of a fused block of layers is divided among threads, and what that costs.

Each of its layers is a *stage*. Sizes along the channels count slices, which are vectors of four.
"""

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
from glconv.lowering.kernels.cost import reuse
from glconv.schedule.jobs import NO_WINDOW, Job
from glconv.schedule.overhang import overhang
from glconv.schedule.scheduler import Cost
from glconv.schedule.tuning import Schedule
from glconv.sizes.extents import has_open
from glconv.webgpu.grids import Grid, Run
from glconv.webgpu.kernels.descent import descend
from glconv.webgpu.kernels.sharing import Split
from glconv.webgpu.layout import VECTOR_BYTES
from glconv.webgpu.models import ComputeModel
from glconv.webgpu.profiles import WebGpuProfile
from glconv.webgpu.timing import WARP, Phase, Work, score

LANES = (1, 4, 1, 1)
_SIDES = (1, 2, 4, 8, 16, 32)
_THREADS = (64, 128, 256)
# The slices and the pixels of a thread's block, in an expansion or a projection.
_BLOCKS = ((1, 1), (1, 2), (1, 4), (2, 2), (2, 4), (3, 2), (3, 4))
_LONGEST_STRIP = 8
# A depthwise stage writes out its whole window up to this many products, and else one column.
_MOST_PRODUCTS = 75


def is_pointwise(conv: Conv) -> bool:
    return {*conv.window.kernel, *conv.window.stride} == {1} and set(conv.window.before) <= {0}


class Assignment(NamedTuple):
    """How one stage's outputs are assigned to threads, in blocks."""

    slices: int
    pixels: int
    """A block has this many slices of this many pixels."""
    pixel_blocks: int
    """How many blocks have the same slices."""
    blocks: int
    loops: Shape
    unroll: Shape
    turn: Phase
    """What one thread does for one block."""
    sharers: int = 1
    """How many threads share each block's sums. If several do, there is only one round."""
    is_strip: bool = False
    """Whether a block's pixels lie above each other, so that their windows share inputs."""

    @property
    def size(self) -> int:
        return self.slices * self.pixels

    @property
    def split(self) -> Split:
        return Split(self.blocks, self.sharers, self.size)

    def rounds(self, threads: int) -> int:
        return ceil_div(self.blocks, threads)


class Tiling(NamedTuple):
    """All that follows from a block's schedule."""

    tile: Shape
    input_tile: Shape
    """The size of the input that a tile of the depthwise layer reads."""
    chunk: int
    """How many of the depthwise layer's slices a workgroup has at a time."""
    chunks: int
    expansion: Assignment | None
    depthwise: Assignment
    projection: Assignment | None
    memory: int
    """How many vectors of workgroup memory it needs."""

    @property
    def expanded_vectors(self) -> int:
        return self.chunk * math.prod(self.input_tile) if self.expansion else 0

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
        """Workgroups that read the same pixels follow each other, and find them in the cache."""
        return Grid(schedule.block, (Run((0, 2, 3, 1), 1),), math.prod(schedule.workgroup))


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


def _dense_assignment(
    slices: int,
    pixels: int,
    block: Shape,
    kernel: Shape,
    depth: int,
    reads_tile: bool,
    sharers: int,
) -> Assignment:
    """`reads_tile` says whether the input lies in workgroup memory."""
    (outputs, rows), columns, share = block, min(depth, 4), ceil_div(depth, 4) // sharers
    taps = (*[1] * len(kernel[:-1]), *kernel[-1:])
    most = max(8 // (outputs * rows * math.prod(taps)), 1)
    unroll = (*taps, max(n for n in divisors(share) if n <= most))
    loops, steps = cover((*kernel, share), unroll), math.prod(unroll)
    inputs, weights = steps * rows, steps * outputs * columns
    loads, tile_loads = (0, inputs) if reads_tile else (inputs, 0)
    # A warp's threads take neighbouring pixels, and need several weights only if those are few.
    scatter = weights * (ceil_div(WARP, across := ceil_div(pixels, rows)) - 1)
    turn = Phase(1, math.prod(loops), 4 * weights * rows, loads, tile_loads, 0, scatter, weights)
    return Assignment(
        outputs, rows, across, slices // outputs * across, loops, unroll, turn, sharers
    )


def _dense_assignments(
    slices: int, pixels: int, kernel: Shape, depth: int, reads_tile: bool, threads: int
) -> Iterator[Assignment]:
    """For each block: threads that work alone, and as many sharers as the workgroup has."""
    for block in _BLOCKS:
        if slices % block[0] == 0 and block[1] <= pixels:
            yield (alone := _dense_assignment(slices, pixels, block, kernel, depth, reads_tile, 1))
            fitting = [n for n in divisors(ceil_div(depth, 4))[1:] if n * alone.blocks <= threads]
            if fitting:
                yield _dense_assignment(
                    slices, pixels, block, kernel, depth, reads_tile, fitting[-1]
                )


def _depthwise_assignments(
    slices: int, tile: Shape, window: Window, reads_tile: bool
) -> Iterator[Assignment]:
    kernel = window.kernel
    for rows in (n for n in divisors(tile[0]) if n <= _LONGEST_STRIP):
        unroll = kernel if rows * math.prod(kernel) <= _MOST_PRODUCTS else (kernel[0], 1)
        loops, taps, across = cover(kernel, unroll), math.prod(unroll), math.prod(tile) // rows
        inputs = reuse(window, 0, rows, kernel[0])[0] * unroll[1]
        # An input from a buffer needs a check for the padding, which a tile holds as zeros.
        loads, tile_loads = (0, inputs) if reads_tile else (inputs, 0)
        multiplies, scatter = 4 * taps * rows + 6 * loads, loads * (ceil_div(WARP, tile[1]) - 1)
        turn = Phase(1, math.prod(loops), multiplies, loads, tile_loads, 0, scatter, taps)
        yield Assignment(1, rows, across, slices * across, loops, unroll, turn, is_strip=True)


def _phases(stage: Assignment, threads: int, capacity: int, times: int = 1) -> list[Phase]:
    """The sums of all of a stage's blocks, and then their epilogues."""
    rounds = stage.rounds(threads)
    active = ceil_div(stage.blocks, rounds)
    split = Split(active, stage.sharers, stage.size)
    phases = [stage.turn._replace(threads=active * stage.sharers), *split.phases(capacity)]
    return [phase._replace(turns=phase.turns * rounds * times) for phase in phases]


def _projection_phases(stage: Assignment, threads: int, capacity: int, chunks: int) -> list[Phase]:
    sums, *others = _phases(stage, threads, capacity)
    return [sums._replace(turns=sums.turns * chunks), *others]


class _Setting(NamedTuple):
    """What a stage needs to know of its dispatch, to choose its own assignment."""

    model: ComputeModel
    workgroups: int
    threads: int

    def score(self, stage: Assignment, phases: Sequence[Phase], capacity: int) -> float:
        barriers, registers = stage.split.barriers(capacity), _registers(stage)
        work = Work(self.workgroups, self.threads, phases, registers, 0, 0, barriers)
        return score(self.model, work)


def _registers(stage: Assignment) -> int:
    """Its sums, as many loads, and a few vectors of weights."""
    return 2 * stage.size + 8


@lru_cache(maxsize=4096)
def _best_expansion(
    kernel: Shape, depth: int, chunk: int, pixels: int, spare: int, setting: _Setting
) -> Assignment:
    """`spare` is the workgroup memory that the tiles leave."""
    options = _dense_assignments(chunk, pixels, kernel, depth, False, setting.threads)
    return min(
        (stage for stage in options if stage.sharers == 1 or stage.blocks * stage.sharers <= spare),
        key=lambda stage: setting.score(stage, _phases(stage, setting.threads, spare), spare),
    )


@lru_cache(maxsize=4096)
def _best_depthwise(
    window: Window, reads_tile: bool, chunk: int, tile: Shape, setting: _Setting
) -> Assignment:
    options = _depthwise_assignments(chunk, tile, window, reads_tile)
    return min(
        options, key=lambda stage: setting.score(stage, _phases(stage, setting.threads, 0), 0)
    )


@lru_cache(maxsize=4096)
def _best_projection(
    slices: int, pixels: int, chunk: int, chunks: int, capacity: int, setting: _Setting
) -> Assignment | None:
    """Each thread keeps one block's sums from chunk to chunk, so there may be no more blocks."""

    def cost(stage: Assignment) -> float:
        phases = _projection_phases(stage, setting.threads, capacity, chunks)
        return setting.score(stage, phases, capacity)

    options = _dense_assignments(slices, pixels, (), 4 * chunk, True, setting.threads)
    return min(
        (stage for stage in options if stage.blocks <= setting.threads), key=cost, default=None
    )


def _input_tile(problem: Problem, tile: Shape) -> Shape:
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
        whole
        if size >= outputs and not has_open([whole])
        else (size - 1) * stride + (taps - 1) * dilation + 1
        for size, outputs, whole, stride, taps, dilation in axes
    )


def tiling_of(problem: Problem, schedule: Schedule, model: ComputeModel) -> Tiling | None:
    """None if the schedule does not fit in a workgroup."""
    _, slices, *sides = schedule.block
    tile, (chunk,), (threads,) = tuple(sides), schedule.unroll, schedule.workgroup
    input_tile, pixels = _input_tile(problem, tile), math.prod(tile)
    expands = problem.expansion is not None
    capacity, reach = problem.capacity, math.prod(input_tile)
    memory = chunk * (reach * expands + pixels * problem.has_projection)
    if memory > capacity:
        return None
    # A round number lets more layers share the choices below, which are cached.
    workgroups = problem.grid(schedule).workgroups(cover(problem.result, LANES))
    setting = _Setting(model, 1 << workgroups.bit_length() - 1, threads)
    chunks, expansion, projection = 1, None, None
    if problem.expansion is not None:
        kernel, spare = problem.expansion.kernel, capacity - memory
        expansion = _best_expansion(kernel, problem.source[1], chunk, reach, spare, setting)
        memory += expansion.split.memory(spare)
    if problem.has_projection:
        chunks = ceil_div(problem.hidden[1], 4) // chunk
        projection = _best_projection(slices, pixels, chunk, chunks, capacity, setting)
        if projection is None:
            return None
        memory = max(memory, projection.split.memory(capacity))
    depthwise = _best_depthwise(problem.window, expands, chunk, tile, setting)
    return Tiling(tile, input_tile, chunk, chunks, expansion, depthwise, projection, memory)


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


def work_of(problem: Problem, schedule: Schedule, tiling: Tiling) -> Work:
    (threads,), chunks, slices = (
        schedule.workgroup,
        tiling.chunks,
        tiling.chunk * tiling.chunks,
    )
    phases = _phases(tiling.depthwise, threads, 0, chunks)
    distinct = slices * math.prod(problem.window.kernel) + math.prod(schedule.block)
    barriers, input_tile, sums = 0, math.prod(tiling.input_tile), 0
    if problem.expansion is not None and tiling.expansion:
        depth, first = problem.source[1], problem.expansion
        spare = problem.capacity - tiling.tile_vectors
        phases += _phases(tiling.expansion, threads, spare, chunks)
        distinct += slices * depth * math.prod(first.kernel)
        distinct += input_tile * math.prod(first.stride) * ceil_div(depth, 4)
        barriers += chunks * (1 + tiling.expansion.split.barriers(spare))
    else:
        distinct += slices * input_tile
    if stage := tiling.projection:
        phases += _projection_phases(stage, threads, problem.capacity, chunks)
        distinct += 4 * slices * schedule.block[1]
        barriers += chunks * (1 if tiling.expansion else 2) + stage.split.barriers(problem.capacity)
        sums = stage.size
    needed = problem.grid(schedule).workgroups(cover(problem.result, LANES))
    workgroups = needed * overhang(problem.result, schedule.block)
    registers = sums + max(
        _registers(stage) for stage in (tiling.expansion, tiling.depthwise) if stage
    )
    footprint = sum(math.prod(cover(shape, LANES)) for shape in (problem.source, problem.result))
    return Work(
        workgroups, threads, phases, registers, distinct, footprint, barriers, tiling.memory
    )


def _cost(problem: Problem, model: ComputeModel, schedule: Schedule) -> Cost | None:
    if not (tiling := tiling_of(problem, schedule, model)):
        return None
    work = work_of(problem, schedule, tiling)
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
