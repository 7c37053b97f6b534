"""Contractions in compute shaders.

Neighbouring threads take neighbouring pixels, so their loads of the input are adjacent and their
weights are the same. Where the output is too small to fill the device, several threads of a
workgroup share each sum.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

from glconv.boxes import ceil_div, cover, inverse
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import Coordinates, box_from
from glconv.lowering.elementwise import Epilogue
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.kernels.accumulate import Sum, accumulate
from glconv.lowering.kernels.contraction import Contraction, StoredWeights, sum_products
from glconv.lowering.operands import Stored
from glconv.shader import Expr, Index
from glconv.webgpu.builder import WebGpuBuilder
from glconv.webgpu.compute import ComputeShader
from glconv.webgpu.kernels import contraction_schedules
from glconv.webgpu.kernels.sharing import Member, Room, Team, add_up


def contract(builder: Builder, contraction: Contraction, epilogue: Epilogue) -> Stored:
    assert isinstance(builder, WebGpuBuilder)
    x, lanes, job = contraction.x, contraction.lanes, contraction.job
    order = (*contraction.groups, contraction.axis, *contraction.shared)
    inputs = builder.store(x, builder.layout(x.shape, lanes, order=order), "x")
    layout = builder.layout(contraction.shape, lanes, order=order)
    problem = contraction_schedules.problem_of(contraction, builder.profile, inputs.layout.parts)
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
    team = Team(grid.blocks, grid.sharers, math.prod(grid.block))

    def write(shader: ComputeShader) -> None:
        if schedule.uniform:
            shader.uniform_pieces.update(weights.stored.parts.ids)
        first, block, sharer = shader.own_share()
        room = Room(shader.workgroup_array("partial", "partial", team.memory(capacity)))
        member = Member(sharer, block)

        def vector_of(number: Index) -> Coordinates:
            steps = shader.unravel(number, layout.in_order(grid.block))
            return tuple(
                start + steps[at] for start, at in zip(first, inverse(layout.order), strict=True)
            )

        def finish(number: Index, total: Expr) -> None:
            vector = vector_of(number)
            shader.store(vector, epilogue.apply(shader, layout, vector, total))

        vectors, spans = box_from(first, grid.block, layout.order), [range(n) for n in loops]
        sums = sum_products(
            shader, contraction, inputs, weights, vectors, spans, schedule.unroll, sharer * share
        )
        add_up(shader, team, room, member, sums, finish)

    result = builder.allocate(layout)
    builder.dispatch(result, f"{job}, {schedule}", grid, write, job)
    return result
