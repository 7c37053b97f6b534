"""Depthwise convolution on texels of 2x2 pixels, and on one value a texel for comparison.

A fragment makes the four outputs of one texel. With the filter row written out, which lane of which
texel each tap needs is known while generating, so a texel is fetched once for all who use it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from glconv.boxes import ceil_div, cover, format_shape
from glconv.graph.nodes import Conv
from glconv.schedule.scheduler import Cost
from glconv.schedule.tuning import Schedule
from glconv.webgl.kernels import taps
from glconv.webgl.kernels.accumulate import Sum, accumulate
from glconv.webgl.kernels.builder import Builder
from glconv.webgl.kernels.elementwise import Epilogue
from glconv.webgl.kernels.operands import Operand, Stored
from glconv.webgl.layout import addressing
from glconv.webgl.layout.addressing import Coordinates
from glsl import Index, Shader

_MAX_TAPS = 49
_MAX_ROW = 24


def _costs(kernel: tuple[int, ...]) -> dict[Schedule, Cost]:
    """More written out is faster. Steps of two rows keep the lanes fixed where the rest loops."""
    height, width = kernel
    row = width if width <= _MAX_ROW else 2 * ceil_div(width, 2 * ceil_div(width, _MAX_ROW))
    rows = height if height * width <= _MAX_TAPS else min(height, 2)
    unrolls = [(1, 1), (1, row), (rows, row)]
    return {Schedule((1, 1, 1, 1), unroll): Cost(1 / math.prod(unroll), 0) for unroll in unrolls}


def packed2x2(
    builder: Builder, op: Conv, x: Operand, weight: Operand, epilogue: Epilogue
) -> Stored:
    window, multiplier, shape = op.window, weight.shape[1], epilogue.shape
    lanes = (1, 1, 2, 2) if op.algorithm == "packed2x2" else (1, 1, 1, 1)
    order = (0, 1, 2, 3)
    inputs = builder.store(x, builder.layout(x.shape, lanes, order=order), "x")
    filters = (shape[1], *window.kernel)
    packed = builder.layout(filters, lanes[1:], order=order[:3])
    weights = builder.store(weight.reshape(filters), packed, "weight")
    layout = builder.layout(shape, lanes, order=order)
    job = (
        f"{op.algorithm} {format_shape(x.shape)} to {format_shape(shape)}, {taps.describe(window)}"
    )
    schedule = builder.scheduler.choose(job, op.algorithm, _costs(window.kernel))

    def input_at(shader: Shader, point: Coordinates) -> tuple[str, Index]:
        texel, lane = addressing.split_lanes(shader, inputs.layout, point)
        return inputs.fetch_padded(shader, texel), lane

    def terms(shader: Shader, texels: Sequence[Coordinates], spans: Sequence[range]) -> list[str]:
        points = addressing.points_of(layout, texels[0])
        batch, channel = points[0][:2]
        source = shader.divide(channel, multiplier)[0]
        total = shader.declare("vec4", "sum", shader.splat(0))
        with shader.loops(taps.loop_names(window), spans) as counters:
            positions = [point[2:] for point in points]
            turn = list(
                taps.taps(shader, window, x.shape[2:], positions, counters, schedule.unroll)
            )
            for start in range(0, len(turn), 4):
                four = turn[start : start + 4]
                lanes_read = [input_at(shader, (batch, source, *tap.source)) for tap in four]
                values = addressing.gather_lanes(shader, lanes_read)
                factor = weights.read(shader, ((channel, *four[0].offset),) * 4)
                product = shader.let("vec4", "product", f"{values} * {factor}")
                in_kernel = addressing.inside(shader, four[0].offset, window.kernel)
                shader.do(f"{total} += {shader.select(in_kernel, product, shader.splat(0))};")
        return [total]

    work = Sum(f"{job}, {schedule}", cover(window.kernel, schedule.unroll), terms)
    return accumulate(builder, work, layout, epilogue)
