"""Contractions in compute shaders.

Neighbouring threads take neighbouring pixels, so their loads of the input are adjacent and their
weights are the same. Where the output is too small to fill the device, several threads of a
workgroup share each sum.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

from glconv.arrays import Shape
from glconv.boxes import ceil_div, cover, inverse
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import Coordinates, box_from
from glconv.lowering.elementwise import Epilogue
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.kernels.accumulate import Sum, accumulate
from glconv.lowering.kernels.contraction import Contraction, StoredWeights, sum_products
from glconv.lowering.lazy_inputs import LazyInput, has_lanes_on, is_split
from glconv.lowering.operands import Stored, Vectors
from glconv.shader import Expr, Index
from glconv.webgpu.builder import WebGpuBuilder
from glconv.webgpu.compute import ComputeShader
from glconv.webgpu.kernels import contraction_schedules
from glconv.webgpu.kernels.sharing import Role, Scratch, Split, add_up
from glconv.webgpu.kernels.tiles import TiledSum
from glconv.webgpu.timing import copy_work, score


def _order(contraction: Contraction) -> Shape:
    return (*contraction.groups, contraction.axis, *contraction.shared)


def can_be_lazy(builder: Builder, contraction: Contraction) -> bool:
    x = contraction.x
    if not builder.model.folds_inputs or x.resolve() or x.copies:
        return False
    return has_lanes_on(x, contraction.axis) and not is_split(x)


def _stored_inputs(builder: Builder, contraction: Contraction) -> Stored:
    layout = builder.layout(contraction.x.shape, contraction.lanes, order=_order(contraction))
    return builder.store(contraction.x, layout, "x")


def inputs_of(builder: Builder, contraction: Contraction, is_lazy: bool) -> Vectors:
    """A contraction's input. If it `is_lazy` it is not stored first, where that can be avoided."""
    if is_lazy and can_be_lazy(builder, contraction):
        return LazyInput(contraction.x, builder.layout(contraction.x.shape, contraction.lanes))
    return _stored_inputs(builder, contraction)


def least_cost(builder: WebGpuBuilder, contraction: Contraction, input_loads: int = 1) -> float:
    problem = contraction_schedules.problem_of(contraction, builder.profile, 1, input_loads)
    return min(contraction_schedules.costs(problem, builder.model).values()).run


def _reads_lazily(builder: WebGpuBuilder, contraction: Contraction) -> bool:
    """Whether working the input out at each read costs less than a dispatch that stores it."""
    if not can_be_lazy(builder, contraction):
        return False
    if builder.layout(contraction.x.shape, contraction.lanes).parts > 1:
        return True  # a sum over several buffers takes many small dispatches, and no tiles
    loads, vectors = contraction.x.bindings, ceil_div(math.prod(contraction.x.shape), 4)
    storing = score(builder.model, copy_work(vectors, loads, 1, 2 * vectors))
    return least_cost(builder, contraction, loads) < storing + least_cost(builder, contraction)


def contract(builder: Builder, contraction: Contraction, epilogue: Epilogue) -> Stored:
    assert isinstance(builder, WebGpuBuilder)
    job, inputs = (
        contraction.job,
        inputs_of(builder, contraction, _reads_lazily(builder, contraction)),
    )
    layout = builder.layout(contraction.shape, contraction.lanes, order=_order(contraction))
    parts, loads = (
        (inputs.layout.parts, 1) if isinstance(inputs, Stored) else (1, contraction.x.bindings)
    )
    problem = contraction_schedules.problem_of(contraction, builder.profile, parts, loads)
    costs = contraction_schedules.costs(problem, builder.model)
    schedule = builder.scheduler.choose(job, costs, partial(contraction_schedules.can_use, problem))
    weights = StoredWeights(builder, contraction)
    share = ceil_div(contraction.slices, schedule.split)
    loops = cover((*problem.steps, share), schedule.unroll)

    if problem.needs_chunks:

        def terms(
            shader: KernelShader, vectors: Sequence[Coordinates], spans: Sequence[range]
        ) -> Sequence[Expr]:
            return sum_products(
                shader, contraction, inputs, weights, vectors, spans, schedule.unroll
            )

        terms_a_turn = 4 * math.prod(schedule.unroll)
        work = Sum(f"{job}, {schedule}", loops, terms, "sum", terms_a_turn, schedule.block, job)
        return accumulate(builder, work, layout, epilogue, contraction.chunk)

    grid, capacity = problem.grid(schedule), problem.capacity
    split = Split(grid.blocks, grid.sharers, math.prod(grid.block))

    def write_tiled(shader: ComputeShader) -> None:
        tiled = TiledSum(shader, contraction, problem.tile(schedule), inputs, weights)
        for vector, total in tiled.totals():
            shader.store(vector, epilogue.apply(shader, layout, vector, total))

    def write(shader: ComputeShader) -> None:
        if schedule.uniform:
            shader.uniform_pieces.update(weights.stored.parts.ids)
        first, block, sharer = shader.own_share()
        scratch = Scratch(shader.workgroup_array("partial", "partial", split.memory(capacity)))
        role = Role(sharer, block)

        def vector_of(number: Index) -> Coordinates:
            steps = shader.unravel(number, layout.in_order(grid.block))
            return tuple(
                start + steps[at] for start, at in zip(first, inverse(layout.order), strict=True)
            )

        def finish(number: Index, total: Expr) -> None:
            vector = vector_of(number)
            shader.store(vector, epilogue.apply(shader, layout, vector, total))

        vectors, spans = box_from(first, grid.block, layout.order), [range(n) for n in loops]
        unroll, sharers = schedule.unroll, schedule.split
        start = contraction.first_slice(shader, sharer, sharers, unroll[-1])
        sums = sum_products(
            shader, contraction, inputs, weights, vectors, spans, unroll, start, sharers
        )
        add_up(shader, split, scratch, role, sums, finish)

    result = builder.allocate(layout)
    builder.dispatch(
        result, f"{job}, {schedule}", grid, write_tiled if schedule.tiled else write, job
    )
    return result
