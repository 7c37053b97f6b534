"""Depthwise convolution on texels of 2x2 pixels, and on one value a texel for comparison.

A fragment makes the four outputs of one texel. With the filter row written out, which lane of which
texel each tap needs is known while generating, so a texel is fetched once for all who use it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from glconv.boxes import ceil_div, cover
from glconv.graph.nodes import Conv
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import (
    Coordinates,
    gather_lanes,
    inside,
    points_of,
    split_lanes,
)
from glconv.lowering.elementwise import Epilogue
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.kernels import taps
from glconv.lowering.kernels.accumulate import Sum, accumulate
from glconv.lowering.operands import Operand, Stored
from glconv.schedule.jobs import Job
from glconv.schedule.scheduler import Cost
from glconv.schedule.tuning import Schedule
from glconv.shader import Expr, Index
from glconv.shader.expressions import (
    ZEROS,
)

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
    job = Job(op.algorithm, x.shape, shape, window)
    schedule = builder.scheduler.choose(job, _costs(window.kernel))

    def input_at(shader: KernelShader, point: Coordinates) -> tuple[Expr, Index]:
        texel, lane = split_lanes(shader, inputs.layout, point)
        return inputs.fetch_padded(shader, texel), lane

    def terms(
        shader: KernelShader, texels: Sequence[Coordinates], spans: Sequence[range]
    ) -> list[Expr]:
        points = points_of(layout, texels[0])
        batch, channel = points[0][:2]
        source = shader.divide(channel, multiplier)[0]
        total = shader.declare("sum", ZEROS)
        with shader.loops(taps.loop_names(window), spans) as counters:
            positions = [point[2:] for point in points]
            turn = list(
                taps.taps(shader, window, x.shape[2:], positions, counters, schedule.unroll)
            )
            for start in range(0, len(turn), 4):
                four = turn[start : start + 4]
                lanes_read = [input_at(shader, (batch, source, *tap.source)) for tap in four]
                values = gather_lanes(shader, lanes_read)
                factor = weights.read(shader, ((channel, *four[0].offset),) * 4)
                product = shader.let("product", values * factor)
                in_kernel = inside(shader, four[0].offset, window.kernel)
                shader.assign(total, total + shader.select(in_kernel, product, ZEROS))
        return [total]

    work = Sum(f"{job}, {schedule}", cover(window.kernel, schedule.unroll), terms, job=job)
    return accumulate(builder, work, layout, epilogue)
