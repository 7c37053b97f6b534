"""The dense fast path, under convolutions and matrix products alike.

A texel of weights holds four outputs for one input channel. A fragment computes a block of
outputs that share their weights, so each weight and input texel is fetched once for the block.
"""

from __future__ import annotations

from collections.abc import Sequence

from glconv.arrays import Shape
from glconv.boxes import ceil_div, cover, format_shape, on_axis
from glconv.graph.nodes import Window
from glconv.kernels import cost, taps
from glconv.kernels.accumulate import Sum, accumulate
from glconv.kernels.builder import Builder
from glconv.kernels.elementwise import Epilogue
from glconv.kernels.operands import Operand, Stored
from glconv.layout.addressing import Coordinates
from glsl import ZERO, Index, Shader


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
) -> Stored:
    """Sum `x * weight` over the depth and the window.

    `x` has the axes of the output `shape`, with the depth at `axis` and its image on the window's.
    `weight` has them too, then the depth, then the kernel. In both, axes of 1 broadcast.
    """
    rank, depth = len(shape), x.shape[axis]
    first = rank - window.rank
    shared = tuple(a for a in range(rank) if weight.shape[a] == 1 and a != axis)
    order = (*shared, *(a for a in range(rank) if a not in (*shared, axis)), axis)
    lanes, inputs_a_texel = on_axis(rank, axis, 4), min(depth, 4)

    inputs = builder.store(x, builder.layout(x.shape, lanes, order=order), "x")
    in_reading_order = builder.layout(
        weight.shape,
        on_axis(len(weight.shape), axis, 4),
        order=(*order, *range(rank + 1, len(weight.shape)), rank),
        align=4 if depth > 2 else depth,
    )
    weights = builder.store(weight, in_reading_order, "weight", exactly=True)

    job = f"{name} {format_shape(x.shape)} to {format_shape(shape)}"
    job += f", {taps.describe(window)}" if window.rank else ""
    sliding = cost.Sliding(
        texels=cover(shape, lanes),
        shared=shared,
        window=window,
        depth=ceil_div(depth, 4),
        weight_fetches=inputs_a_texel,
        multiplies=4 * inputs_a_texel,
        input_block=inputs.layout.block,
    )
    schedule = builder.choose(job, cost.sliding_costs(sliding, builder.profile.max_block))

    def own(operand: Stored, texel: Coordinates) -> Coordinates:
        return tuple(ZERO if n == 1 else c for c, n in zip(texel, operand.shape, strict=False))

    def matrix(shader: Shader, texel: Coordinates, slice: Index, offset: Coordinates) -> list[str]:
        """The weights from one input texel to one output texel, a column for each input."""
        padded = depth + -depth % weights.layout.align
        columns = []
        for channel in (slice * 4 + lane for lane in range(inputs_a_texel)):
            column = weights.fetch(shader, (*own(weights, texel), channel, *offset))
            exists = shader.within(channel, None, padded)
            columns.append(shader.select(exists, column, shader.splat(0)))
        return columns

    def terms(shader: Shader, texels: Sequence[Coordinates], spans: Sequence[range]) -> list[str]:
        sums = [shader.declare("vec4", "sum", shader.splat(0)) for _ in texels]
        with shader.loops([*taps.loop_names(window), "slice"], spans) as (*counters, slice):
            positions = [texel[first:] for texel in texels]
            turn = list(
                taps.taps(shader, window, x.shape[first:], positions, counters, schedule.unroll)
            )
            # All fetches come before all arithmetic: llvmpipe then spills fewest registers.
            matrices = {
                offset: matrix(shader, texels[0], slice, offset)
                for offset in dict.fromkeys(tap.offset for tap in turn)
            }
            values = []
            for tap in turn:
                at = [*own(inputs, texels[tap.output])[:first], *tap.source]
                at[axis] = slice
                value = inputs.fetch(shader, tuple(at))
                values.append(shader.select(tap.is_real, value, shader.splat(0)))
            for tap, value in zip(turn, values, strict=True):
                columns = zip(matrices[tap.offset], "xyzw", strict=False)
                total = sums[tap.output]
                products = " + ".join(f"{column} * {value}.{lane}" for column, lane in columns)
                shader.do(f"{total} = {total} + {products};")
        return sums

    loops = (*cover(taps.steps(window), schedule.unroll), sliding.depth)
    layout = builder.layout(shape, lanes, block=schedule.block, order=order)
    return accumulate(builder, Sum(f"{job}, {schedule}", loops, terms), layout, epilogue, chunk)
