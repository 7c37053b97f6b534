"""The dense fast path, under convolutions and matrix products alike.

A texel of weights holds four outputs for one input channel. A fragment computes a block of
outputs, so each weight and each input texel is fetched once for the whole block.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from glconv.arrays import Shape
from glconv.boxes import ceil_div, cover, format_shape, on_axis
from glconv.graph.nodes import Window
from glconv.webgl.kernels import cost, taps
from glconv.webgl.kernels.accumulate import Sum, accumulate
from glconv.webgl.kernels.builder import Builder
from glconv.webgl.kernels.elementwise import Epilogue
from glconv.webgl.kernels.operands import Operand, Stored
from glconv.webgl.kernels.splits import sum_in_splits
from glconv.webgl.kernels.weights import LiteralWeights, TextureWeights, literal_values
from glconv.webgl.layout.addressing import Coordinates
from glsl import ZERO, Shader


def contract(
    builder: Builder,
    name: str,
    x: Operand,
    weight: Operand,
    *,
    shape: Shape,
    axis: int,
    epilogue: Epilogue,
    window: Window = taps.NO_WINDOW,
    chunk: int | None = None,
    groups_first: bool = False,
) -> Stored:
    """Sum `x * weight` over the depth and the window.

    `x` has the axes of the output `shape`, with the depth at `axis` and its image on the window's.
    `weight` has them too, then the depth, then the kernel. In both, axes of 1 broadcast.
    With `groups_first`, all outputs of one matrix are drawn before those of the next.
    """
    rank, depth = len(shape), x.shape[axis]
    first = rank - window.rank
    shared = tuple(a for a in range(rank) if weight.shape[a] == 1 and a != axis)
    groups = tuple(a for a in range(rank) if a not in (*shared, axis))
    order = (*(groups + shared if groups_first else shared + groups), axis)
    lanes = on_axis(rank, axis, 4)
    inputs = builder.store(x, builder.layout(x.shape, lanes, order=order), "x")

    job = f"{name} {format_shape(x.shape)} to {format_shape(shape)}"
    job += f", {taps.describe(window)}" if window.rank else ""
    job += f", chunks of {chunk}" if chunk else ""
    is_one_matrix = math.prod(weight.shape[:rank]) == shape[axis] and not window.transposed
    values = literal_values(weight) if is_one_matrix else None
    sliding = cost.Sliding(
        texels=cover(shape, lanes),
        shared=shared,
        window=window,
        input_block=inputs.layout.block,
        multiplies=4 * min(depth, 4),
        weight_fetches=min(depth, 4),
        mixing=cost.Mixing(axis, ceil_div(depth, 4), chunk is None, values is not None),
    )
    schedule = builder.scheduler.choose(
        job,
        (name, window.kernel, window.stride),
        cost.sliding_costs(sliding, builder.profile.max_block),
    )
    *unroll, slices_a_turn = schedule.unroll
    slices_a_split = ceil_div(depth, 4) // schedule.split
    weights = (
        LiteralWeights(values, axis, rank)
        if schedule.literal and values is not None
        else TextureWeights(builder, weight, axis, rank)
    )

    def terms(shader: Shader, cell: Sequence[Coordinates], spans: Sequence[range]) -> list[str]:
        sums = [shader.declare("vec4", "sum", shader.splat(0)) for _ in cell]
        start = cell[0][0] * slices_a_split if schedule.split > 1 else ZERO
        texels = [texel[-rank:] for texel in cell]
        positions = [texel[first:] for texel in texels]
        with shader.loops([*taps.loop_names(window), "slice"], spans) as (*counters, turn):
            products = [
                (tap, start + turn * slices_a_turn + extra)
                for tap in taps.taps(shader, window, x.shape[first:], positions, counters, unroll)
                for extra in range(slices_a_turn)
            ]
            # All fetches come before all arithmetic: llvmpipe then spills fewest registers.
            matrices = [
                weights.matrix(shader, texels[tap.output], slice, tap.offset)
                for tap, slice in products
            ]
            vectors = []
            for tap, slice in products:
                own = zip(texels[tap.output][:first], x.shape, strict=False)
                at = [*(ZERO if extent == 1 else c for c, extent in own), *tap.source]
                at[axis] = slice
                vector = inputs.fetch(shader, tuple(at))
                vectors.append(taps.padded(shader, window, tap, vector))
            for (tap, _), matrix, vector in zip(products, matrices, vectors, strict=True):
                total, columns = sums[tap.output], zip(matrix, "xyzw", strict=False)
                added = " + ".join(f"{column} * {vector}.{lane}" for column, lane in columns)
                taps.update(shader, window, tap, total, f"{total} + {added}")
        return sums

    loops = cover((*taps.steps(window), slices_a_split), schedule.unroll)
    work = Sum(f"{job}, {schedule}", loops, terms, terms_a_turn=4 * math.prod(schedule.unroll))
    layout = builder.layout(shape, lanes, block=schedule.block, order=order)
    if schedule.split > 1:
        return sum_in_splits(builder, work, layout, schedule.split, epilogue)
    return accumulate(builder, work, layout, epilogue, chunk)
