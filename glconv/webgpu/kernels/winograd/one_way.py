"""Winograd's algorithm down the columns, in one dispatch: six products instead of twelve.

Each of six threads has one point of the same strip. In each step, a workgroup transforms a few
slices of its strips' inputs into workgroup memory. A thread then slides the filter's three columns
along its point's row, which takes few loads for each product. At the end the six threads' sums meet
in workgroup memory, and become four rows of outputs.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from glconv.boxes import ceil_div
from glconv.lowering.coordinates import Coordinates, inside
from glconv.lowering.elementwise import Epilogue
from glconv.lowering.kernels.contraction import Contraction, StoredWeights
from glconv.lowering.kernels.winograd_points import mix
from glconv.lowering.operands import Stored
from glconv.shader import ZERO, Expr, Index
from glconv.shader.expressions import ZEROS, Name, total_of
from glconv.shader.statements import BARRIER
from glconv.sizes.extents import has_open
from glconv.webgpu.builder import WebGpuBuilder
from glconv.webgpu.compute import ComputeShader
from glconv.webgpu.kernels.contraction import can_be_lazy, inputs_of
from glconv.webgpu.kernels.contraction_schedules import Problem, problem_of
from glconv.webgpu.kernels.winograd import one_way_schedules
from glconv.webgpu.kernels.winograd.filters import (
    SIDE,
    TRANSFORM,
    filter_cost,
    filter_shape,
    transform_filter,
)
from glconv.webgpu.kernels.winograd.one_way_schedules import Strips
from glconv.webgpu.kernels.winograd.outputs import Outputs

_TAPS = 3
# The outputs come last, so that neighbouring threads load neighbouring weights.
_FILTER_ORDER = (0, 1, 3, 4, 5, 2)


class _StripSums:
    def __init__(
        self,
        shader: ComputeShader,
        strips: Strips,
        capacity: int,
        filters: Stored,
        outputs: Outputs,
    ) -> None:
        self._shader = shader
        self._strips = strips
        self._filters = filters
        self._outputs = outputs
        self._batch = strips.split.sums_a_round(capacity)
        self._memory = shader.workgroup_array("points", "points", strips.memory(capacity))
        self._point, self._own = shader.divide(shader.thread, strips.split.blocks, ("point", "own"))

    def write(self) -> None:
        shader, strips = self._shader, self._strips
        sums = [shader.declare("sum", ZEROS) for _ in range(strips.split.size)]
        steps = self._outputs.direct.slices // strips.step
        with shader.loops(["step"], [range(steps)]) as (step,):
            for first in range(0, strips.copies, shader.region.grid.threads):
                number = shader.thread + first
                with shader.where_holds(shader.within(number, None, strips.copies)):
                    self._transform(step, number)
            shader.do(BARRIER)
            for extra in range(strips.step):
                self._multiply(step, extra, sums)
            shader.do(BARRIER)
        self._finish(sums)

    def _read(self, stem: str, place: Index) -> Expr:
        shader, memory = self._shader, self._memory
        return shader.let(stem, shader.element(memory, place, memory.detail.length), loads=1)

    def _row(self, point: Index, extra: Index, strip: Index) -> Index:
        """Where a strip's inputs at one point begin, for one of a step's slices."""
        strips = self._strips
        return ((point * strips.step + extra) * strips.along + strip) * strips.stride

    def _first_of(self, own: Index, slice: Index) -> Coordinates:
        """The first vector of one of a thread's slices."""
        across, along = self._shader.divide(own, self._strips.along, ("across", "along"))
        return self._shader.block_at([across + slice * self._strips.across, along])

    def _transform(self, step: Index, number: Index) -> None:
        """Bring one column of inputs into workgroup memory, as its values at the points."""
        shader, strips, direct = self._shader, self._strips, self._outputs.direct
        extra, strip, column = shader.unravel(
            number, [strips.step, strips.along, strips.reach], ["extra", "strip", "column"]
        )
        batch, _, _, row, first = shader.block_at([ZERO, strip])
        top, left = map(shader.size, direct.window.before)
        values = []
        for down in range(SIDE):
            at = row - top + down, first - left + column
            value = self._outputs.inputs.fetch(
                shader, (batch, ZERO, step * strips.step + extra, *at)
            )
            values.append(shader.select(inside(shader, at, direct.x.shape[-2:]), value, ZEROS))
        for point in map(Index, range(SIDE)):
            value = mix(shader, TRANSFORM.of_inputs, point, values)
            shader.set_element(self._memory, self._row(point, extra, strip) + column, value)

    def _matrix(self, tap: int, output: Index, slice: Index) -> list[Expr]:
        shader, depth = self._shader, self._outputs.direct.depth
        columns = []
        for channel in (slice * 4 + lane for lane in range(4)):
            at = (ZERO, self._point * _TAPS + tap, output, ZERO, ZERO, channel)
            column = self._filters.fetch(shader, at)
            columns.append(shader.select(shader.within(channel, None, depth), column, ZEROS))
        return columns

    def _multiply(self, step: Index, extra: int, sums: Sequence[Name]) -> None:
        """Add one slice of the step. `sums` has the strip's columns for each slice of outputs."""
        shader, strips = self._shader, self._strips
        row = self._row(self._point, Index(extra), shader.divide(self._own, strips.along)[1])
        values = [self._read("x", row + column) for column in range(strips.reach)]
        outputs = [self._first_of(self._own, Index(n))[2] for n in range(strips.slices)]
        for tap in range(_TAPS):
            matrices = [self._matrix(tap, at, step * strips.step + extra) for at in outputs]
            for column in range(strips.columns):
                x = values[column + tap]
                for total, matrix in zip(sums[column :: strips.columns], matrices, strict=True):
                    terms = (w * x.lanes(lane) for w, lane in zip(matrix, "xyzw", strict=True))
                    shader.assign(total, total_of([total, *terms]))

    def _finish(self, sums: Sequence[Name]) -> None:
        """Workgroup memory holds only some of each thread's sums, so this takes a few rounds."""
        shader, batch = self._shader, self._batch
        count, threads = batch * self._strips.split.blocks, shader.region.grid.threads
        with shader.loops(["round"], [range(ceil_div(len(sums), batch))]) as (round,):
            for turn, first in enumerate(range(0, len(sums), batch)):
                with shader.where_holds(shader.within(round, turn, turn + 1)):
                    for offset, total in enumerate(sums[first : first + batch]):
                        shader.set_element(self._memory, shader.thread * batch + offset, total)
            shader.do(BARRIER)
            with shader.loops(["turn"], [range(ceil_div(count, threads))]) as (part,):
                place = part * threads + shader.thread
                own, extra = shader.divide(place, batch)
                number = round * batch + extra
                is_sum = shader.within(place, None, count), shader.within(number, None, len(sums))
                with shader.where_holds(shader.all(is_sum)):
                    slice, column = shader.divide(number, self._strips.columns)
                    *outer, left = self._first_of(own, slice)
                    at_points = [self._read("sum", place + n * count) for n in range(SIDE)]
                    self._outputs.write_column(
                        shader, (*outer, left + column), at_points, at_points
                    )
            shader.do(BARRIER)


def _problem(builder: WebGpuBuilder, direct: Contraction) -> Problem:
    is_stored = not can_be_lazy(builder, direct)
    parts = builder.layout(direct.x.shape, direct.lanes).parts if is_stored else 1
    return problem_of(direct, builder.profile, parts, 1)


def cost(builder: WebGpuBuilder, direct: Contraction) -> float:
    """It is infinite where this form cannot run the layer."""
    points = SIDE * _TAPS
    is_small = 4 * math.prod(filter_shape(direct, points)) <= builder.profile.binding_bytes
    if not is_small or has_open([direct.depth]):
        return math.inf
    costs = one_way_schedules.costs(_problem(builder, direct), builder.model)
    least = min((cost.run for cost in costs.values()), default=math.inf)
    return filter_cost(builder, direct, points) + least


def convolve(builder: WebGpuBuilder, direct: Contraction, epilogue: Epilogue) -> Stored:
    problem, job = _problem(builder, direct), replace(direct, name="winograd").job
    schedule = builder.scheduler.choose(
        job,
        one_way_schedules.costs(problem, builder.model),
        partial(one_way_schedules.can_use, problem),
    )
    inputs, weights = inputs_of(builder, direct, is_lazy=True), StoredWeights(builder, direct)
    filters = transform_filter(builder, direct, weights, np.eye(_TAPS), _FILTER_ORDER)
    strips, outputs = Strips.of(schedule), Outputs(direct, inputs, weights, epilogue)

    def write(shader: ComputeShader) -> None:
        _StripSums(shader, strips, problem.capacity, filters, outputs).write()

    result = builder.allocate(builder.layout(direct.shape, direct.lanes))
    builder.dispatch(result, f"{job}, {schedule}", strips.grid, write, job)
    return result
