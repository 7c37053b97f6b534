"""The ways in which `one_way` can share a layer out among threads, and what each costs."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import NamedTuple

from glconv.boxes import ceil_div, divisors
from glconv.lowering.kernels.winograd_points import TILE
from glconv.schedule.scheduler import Cost
from glconv.schedule.tuning import Schedule
from glconv.webgpu.grids import Grid, Run
from glconv.webgpu.kernels.contraction_schedules import Problem
from glconv.webgpu.kernels.descent import descend
from glconv.webgpu.kernels.sharing import Split
from glconv.webgpu.kernels.winograd.filters import SIDE
from glconv.webgpu.models import ComputeModel
from glconv.webgpu.timing import Phase, Work, score

_MOST_SUMS = 16
# A thread's columns and slices, the threads across and along, and the step.
_LADDERS = ((2, 4, 5, 6, 7, 8), (1, 2), (2, 4, 8, 16), (2, 4, 8, 16), (1, 2))
_STARTS = ((7, 2, 8, 4, 2), (4, 2, 4, 8, 2), (4, 1, 8, 4, 2))
# The instructions that mask and transform one column of inputs, and that finish one of outputs.
_INPUT_STEPS, _OUTPUT_STEPS = 110, 220


class Strips(NamedTuple):
    """The sizes that follow from a schedule. A strip is a few columns of one row of tiles."""

    across: int
    along: int
    """For each point, a workgroup has this many threads across the output's slices, and along its
    strips."""
    slices: int
    columns: int
    """A thread has this many slices of a strip that is this wide."""
    step: int
    """How many slices of the input lie in workgroup memory at once."""

    @classmethod
    def of(cls, schedule: Schedule) -> Strips:
        (across, along), (*_, slices, _, columns) = schedule.workgroup, schedule.block
        return cls(across, along, slices, columns, schedule.unroll[0])

    @property
    def grid(self) -> Grid:
        runs = Run((1, 2), self.across, self.slices), Run((0, 3, 4), self.along)
        return Grid((1, 1, 1, TILE, self.columns), runs, SIDE)

    @property
    def split(self) -> Split:
        return Split(self.across * self.along, SIDE, self.slices * self.columns)

    @property
    def reach(self) -> int:
        """How many columns of the input a strip needs."""
        return self.columns + 2

    @property
    def stride(self) -> int:
        """From one strip's inputs to the next. It is odd, to spread them over the banks."""
        return self.reach | 1

    @property
    def copies(self) -> int:
        """The columns of input that a workgroup transforms in one step."""
        return self.step * self.along * self.reach

    @property
    def inputs(self) -> int:
        """The vectors of workgroup memory that they take."""
        return SIDE * self.step * self.along * self.stride

    def memory(self, capacity: int) -> int:
        return max(self.inputs, self.split.memory(capacity))


def can_use(problem: Problem, schedule: Schedule) -> bool:
    """Whether `schedule` gives the right result within the profile's limits."""
    lengths = len(schedule.block), len(schedule.unroll), len(schedule.workgroup)
    if lengths != (5, 1, 2) or min(strips := Strips.of(schedule)) < 1:
        return False
    return (
        strips.grid.threads <= problem.most_threads
        and strips.split.size <= _MOST_SUMS
        and strips.inputs <= problem.capacity
        and problem.slices % strips.step == 0
    )


def _schedule(
    problem: Problem, columns: int, slices: int, across: int, along: int, step: int
) -> Schedule:
    """The threads across shrink until the same number of workgroups just covers the channels."""
    outputs = problem.vectors[problem.axis]
    slices = min(slices, outputs)
    across = ceil_div(ceil_div(outputs, slices), ceil_div(outputs, slices * across))
    step = max(n for n in divisors(problem.slices) if n <= step)
    return Schedule((1, 1, slices, TILE, columns), (step,), workgroup=(across, along))


def work_of(problem: Problem, schedule: Schedule) -> Work:
    strips = Strips.of(schedule)
    split, threads, steps = strips.split, strips.grid.threads, problem.slices // strips.step
    copiers, turns = min(strips.copies, threads), steps * ceil_div(strips.copies, threads)
    batch = split.sums_a_round(problem.capacity)
    finishers, rounds = min(batch * split.blocks, threads), ceil_div(split.size, batch)
    finishes = rounds * ceil_div(batch * split.blocks, threads)
    products, weights = strips.step * 3 * 16 * split.size, strips.step * 3 * 4 * strips.slices
    outputs = strips.across * strips.slices
    return Work(
        workgroups=strips.grid.workgroups(problem.vectors),
        threads=threads,
        phases=[
            Phase(threads, steps, products, 0, strips.step * strips.reach, weight_loads=weights),
            Phase(copiers, turns, _INPUT_STEPS, SIDE * problem.input_loads, SIDE),
            Phase(threads, 1, 0, 0, split.size),
            Phase(finishers, finishes, _OUTPUT_STEPS, 0, SIDE, stores=TILE),
        ],
        registers=split.size + strips.reach + 4 * strips.slices,
        distinct=SIDE * problem.slices * (strips.along * strips.reach + 3 * 4 * outputs)
        + TILE * split.blocks * split.size,
        footprint=problem.footprint,
        barriers=2 * steps + 2 * rounds,
        memory=strips.memory(problem.capacity),
    )


def _cost(problem: Problem, model: ComputeModel, schedule: Schedule) -> Cost | None:
    if not can_use(problem, schedule):
        return None
    work = work_of(problem, schedule)
    return Cost(score(model, work), 1 + work.phases[0].multiplies / model.empty_program)


@lru_cache(maxsize=256)
def costs(problem: Problem, model: ComputeModel) -> dict[Schedule, Cost]:
    """Some schedules, with the best among them. There are none if the sum takes several passes."""
    if problem.needs_chunks:
        return {}
    return descend(_LADDERS, _STARTS, partial(_schedule, problem), partial(_cost, problem, model))
