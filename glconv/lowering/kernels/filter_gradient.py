"""The gradient of a filter: for each weight, input times output gradient, summed over all pixels.

A thread computes a block of weights that share their gradient vector. There are few weights and
many pixels, so the rows are split between threads, whose sums a reduction then adds.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from glconv.arrays import Shape
from glconv.boxes import ceil_div, cover, on_axis
from glconv.graph.nodes import Window
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import (
    Coordinates,
    gather_lanes,
    inside,
)
from glconv.lowering.elementwise import Epilogue
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.kernels import cost, taps
from glconv.lowering.kernels.accumulate import Sum, accumulate
from glconv.lowering.kernels.channelwise import repeat_channels
from glconv.lowering.kernels.direct import CHANNEL_AXIS, grouped
from glconv.lowering.kernels.splits import sum_in_splits
from glconv.lowering.operands import Operand, Stored
from glconv.schedule.jobs import Job
from glconv.schedule.scheduler import Cost
from glconv.schedule.tuning import Schedule
from glconv.shader import ZERO, Expr
from glconv.shader.expressions import (
    ZEROS,
)

_LANES = on_axis(5, 1, 4)  # of (groups, outputs, inputs, kernel rows, kernel columns)


def _costs(
    builder: Builder, shape: Shape, window: Window, gradient: Stored
) -> dict[Schedule, Cost]:
    vectors, (batch, *_, height, width) = cover(shape, _LANES), gradient.shape
    costs = {}
    for block in cost.blocks(vectors, (2, 3, 4), builder.max_block):
        channels, rows, columns = block[2:]
        if channels % 4 and 1 < channels < shape[2]:
            continue  # its lanes would not be known while generating
        for unroll in {1, min(width, 4), min(width, 7), min(width, 8)}:
            stride, dilation = window.stride[1], window.dilation[1]
            reached = {i * stride + j * dilation for i in range(unroll) for j in range(columns)}
            fetches = unroll + ceil_div(channels, 4) * rows * len(reached)
            is_aligned = unroll % gradient.layout.block[-1] == 0
            turn = cost.Turn(fetches, 4 * unroll * math.prod(block), fetches * (2 - is_aligned))
            turns = batch * height * ceil_div(width, unroll)
            wanted = ceil_div(2 * builder.model.busy_threads, math.prod(cover(vectors, block)))
            for split in {1, ceil_div(height, ceil_div(height, wanted))}:
                schedule = Schedule(block, (1, 1, unroll), split)
                costs[schedule] = cost.estimate(builder.model, turn, turns, vectors, schedule)
    return costs


def filter_gradient(
    builder: Builder, window: Window, x: Operand, gradient: Operand, epilogue: Epilogue
) -> Stored:
    shape = epilogue.shape
    is_depthwise = shape[2] == 1 and shape[0] > 1
    if is_depthwise:
        x = repeat_channels(builder, x, shape[1])
        shape = (1, shape[0] * shape[1], *shape[2:])

    def by_group(operand: Operand, role: str) -> Stored:
        own = grouped(operand.shape, shape[0])
        layout = builder.layout(own, on_axis(5, CHANNEL_AXIS, 4), order=(0, 3, 4, 1, 2))
        return builder.store(operand.reshape(own), layout, role)

    inputs, gradients = by_group(x, "x"), by_group(gradient, "gradient")
    images, *_, height, width = gradients.shape
    job = Job("filter-gradient", x.shape, gradient.shape, window, None, shape[0], is_depthwise)
    schedule = builder.scheduler.choose(job, _costs(builder, shape, window, gradients))
    rows, unroll = ceil_div(height, schedule.split), schedule.unroll[-1]

    def terms(
        shader: KernelShader, vectors: Sequence[Coordinates], spans: Sequence[range]
    ) -> Sequence[Expr]:
        sums = [shader.declare("sum", ZEROS) for _ in vectors]
        split = vectors[0][0] if schedule.split > 1 else ZERO
        group, slice = vectors[0][-5:-3]
        with shader.loops(["image", "y", "x"], spans) as (image, y, run):
            for extra in range(unroll):
                pixel = (split * rows + y, run * unroll + extra)
                is_pixel = inside(shader, pixel, (height, width))
                change = gradients.fetch(shader, (image, group, slice, *pixel))
                change = shader.select(is_pixel, change, ZEROS)
                for total, (*_, channel, row, column) in zip(sums, vectors, strict=True):
                    source = [
                        taps.source_of(shader, window, axis, pixel[axis], offset)[0]
                        for axis, offset in enumerate((row, column))
                    ]
                    exists = shader.all([is_pixel, inside(shader, source, x.shape[2:])])
                    own, lane = (slice, ZERO) if is_depthwise else shader.divide(channel, 4)
                    value = inputs.fetch(shader, (image, group, own, *source))
                    value = shader.select(exists, value, ZEROS)
                    if not is_depthwise:
                        value = gather_lanes(shader, [(value, lane)] * 4)
                    shader.assign(total, total + change * value)
        return sums

    work = Sum(
        f"{job}, {schedule}",
        (images, rows, ceil_div(width, unroll)),
        terms,
        terms_a_turn=unroll,
        block=schedule.block,
        job=job,
    )
    layout = builder.layout(shape, _LANES, block=schedule.block)
    if schedule.split > 1:
        return sum_in_splits(builder, work, layout, schedule.split, epilogue)
    return accumulate(builder, work, layout, epilogue)
