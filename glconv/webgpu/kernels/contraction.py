"""Contractions in compute shaders."""

from __future__ import annotations

import math
from collections.abc import Sequence

from glconv.boxes import cover
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import Coordinates
from glconv.lowering.elementwise import Epilogue
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.kernels import cost, taps
from glconv.lowering.kernels.accumulate import Sum, accumulate
from glconv.lowering.kernels.contraction import Contraction, StoredWeights, sum_products
from glconv.lowering.operands import Stored
from glconv.shader import Expr


def contract(builder: Builder, contraction: Contraction, epilogue: Epilogue) -> Stored:
    x, lanes, job = contraction.x, contraction.lanes, contraction.job
    order = (*contraction.groups, contraction.axis, *contraction.shared)
    inputs = builder.store(x, builder.layout(x.shape, lanes, order=order), "x")
    sliding = cost.Sliding(
        vectors=contraction.vectors,
        shared=contraction.shared,
        window=contraction.window,
        input_block=inputs.layout.block,
        multiplies=4 * min(contraction.depth, 4),
        weight_fetches=min(contraction.depth, 4),
        mixing=cost.Mixing(contraction.axis, contraction.slices, False, False),
    )
    costs = cost.sliding_costs(sliding, builder.model, builder.max_block)
    schedule = builder.scheduler.choose(job, costs)
    weights = StoredWeights(builder, contraction)

    def terms(
        shader: KernelShader, vectors: Sequence[Coordinates], spans: Sequence[range]
    ) -> Sequence[Expr]:
        return sum_products(shader, contraction, inputs, weights, vectors, spans, schedule.unroll)

    work = Sum(
        f"{job}, {schedule}",
        cover((*taps.steps(contraction.window), contraction.slices), schedule.unroll),
        terms,
        terms_a_turn=4 * math.prod(schedule.unroll),
        block=schedule.block,
        job=job,
    )
    layout = builder.layout(contraction.shape, lanes, order=order)
    return accumulate(builder, work, layout, epilogue, contraction.chunk)
