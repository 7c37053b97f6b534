"""Contractions in fragment shaders, with weights in a texture, a uniform block or the text.

Weights in half floats saved an H200 up to 11% on large pointwise layers, but cost llvmpipe at
least 9%.
"""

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
from glconv.lowering.kernels.contraction import Contraction, StoredWeights, Weights, sum_products
from glconv.lowering.kernels.splits import sum_in_splits
from glconv.lowering.operands import Stored
from glconv.lowering.uploads import known_values
from glconv.shader import ZERO, Expr
from glconv.sizes.extents import covering
from glconv.webgl.kernels.literals import LiteralWeights
from glconv.webgl.kernels.uniforms import UniformWeights, uniform_costs, wants_planes


def contract(
    builder: Builder, contraction: Contraction, epilogue: Epilogue, is_enclosed: bool = False
) -> Stored:
    """`is_enclosed` says that only a pass of the same layer reads the result.

    All outputs of one matrix are then drawn before those of the next.
    """
    x, lanes, axis, window = contraction.x, contraction.lanes, contraction.axis, contraction.window
    groups, shared, job = contraction.groups, contraction.shared, contraction.job
    order = (*(groups + shared if is_enclosed else shared + groups), axis)
    planes = (*groups, axis, *shared)
    wanted = planes if wants_planes(builder, x.shape) else order
    inputs = builder.store(x, builder.layout(x.shape, lanes, order=wanted), "x")
    is_short = math.prod(contraction.weight.shape) <= builder.model.longest_body
    values = known_values(contraction.weight) if contraction.is_one_matrix and is_short else None
    sliding = cost.Sliding(
        vectors=covering(contraction.shape, lanes),
        shared=shared,
        window=window,
        input_block=inputs.layout.block,
        multiplies=4 * min(contraction.depth, 4),
        weight_fetches=min(contraction.depth, 4),
        mixing=cost.Mixing(axis, contraction.slices, contraction.chunk is None, values is not None),
    )
    costs = cost.sliding_costs(sliding, builder.model, builder.max_block)
    upgrades = uniform_costs(builder, contraction, sliding, inputs.layout)
    schedule = builder.scheduler.choose(job, costs, is_enclosed=is_enclosed, upgrades=upgrades)
    if schedule.uniform or (contraction.slices == 1 and wants_planes(builder, contraction.shape)):
        order = planes
    share = contraction.slices // schedule.split
    weights: Weights
    if schedule.literal and values is not None:
        weights = LiteralWeights(values, contraction)
    elif schedule.uniform:
        weights = UniformWeights(builder, contraction, schedule)
    else:
        weights = StoredWeights(builder, contraction)

    def terms(
        shader: KernelShader, cell: Sequence[Coordinates], spans: Sequence[range]
    ) -> Sequence[Expr]:
        split, unroll = schedule.split, schedule.unroll
        sharer = cell[0][0] if split > 1 else ZERO
        start = contraction.first_slice(shader, sharer, split, unroll[-1])
        texels = [texel[-contraction.rank :] for texel in cell]
        if isinstance(weights, UniformWeights):
            weights.keep_to_plane(shader, texels[0])
        return sum_products(
            shader, contraction, inputs, weights, texels, spans, unroll, start, split
        )

    work = Sum(
        f"{job}, {schedule}",
        cover((*taps.steps(window), share), schedule.unroll),
        terms,
        terms_a_turn=4 * math.prod(schedule.unroll),
        block=schedule.block,
        job=job,
    )
    layout = builder.layout(contraction.shape, lanes, block=schedule.block, order=order)
    if schedule.split > 1:
        return sum_in_splits(builder, work, layout, schedule.split, epilogue)
    return accumulate(builder, work, layout, epilogue, contraction.chunk)
