"""Windows in which channels do not mix: depthwise convolution and pooling."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from glconv.boxes import cover, format_shape, on_axis
from glconv.graph.nodes import IDENTITY, Combine, Window
from glconv.webgl.kernels import cost, taps
from glconv.webgl.kernels.accumulate import COMBINE, Sum, accumulate
from glconv.webgl.kernels.builder import Builder
from glconv.webgl.kernels.elementwise import Epilogue
from glconv.webgl.kernels.gather import gather
from glconv.webgl.kernels.operands import Operand, Stored
from glconv.webgl.kernels.weights import stacked
from glconv.webgl.layout.addressing import Coordinates
from glsl import Shader


def repeat_channels(builder: Builder, x: Operand, multiplier: int) -> Operand:
    """`x` with each channel once for every output that reads it."""
    if multiplier == 1:
        return x
    return gather(builder, x, 1, np.arange(x.shape[1] * multiplier) // multiplier, 0.0)


def depthwise(
    builder: Builder, window: Window, x: Operand, weight: Operand, epilogue: Epilogue
) -> Stored:
    shape = (epilogue.shape[1], *window.kernel)
    layout = stacked(builder, shape, 0, len(shape) - 1, range(len(shape)))
    weights = builder.store(weight.reshape(shape), layout, "weight", exactly=True)
    x = repeat_channels(builder, x, weight.shape[1])
    return _slide(builder, "depthwise", window, x, weights, "sum", epilogue)


def pool(
    builder: Builder, window: Window, x: Operand, combine: Combine, epilogue: Epilogue
) -> Stored:
    return _slide(builder, f"{combine}-pool", window, x, None, combine, epilogue)


def _slide(
    builder: Builder,
    name: str,
    window: Window,
    x: Operand,
    weights: Stored | None,
    combine: Combine,
    epilogue: Epilogue,
) -> Stored:
    """`x` is (batch, channels, *image)."""
    shape, lanes = epilogue.shape, on_axis(len(x.shape), 1, 4)
    inputs = builder.store(x, builder.layout(x.shape, lanes), "x")
    job = f"{name} {format_shape(x.shape)} to {format_shape(shape)}, {taps.describe(window)}"
    sliding = cost.Sliding(
        texels=cover(shape, lanes),
        shared=(0, *range(2, len(shape))),
        window=window,
        weight_fetches=int(weights is not None),
        multiplies=4 if combine == "sum" else 16,
        input_block=inputs.layout.block,
    )
    schedule = builder.scheduler.choose(
        job,
        (name, window.kernel, window.stride),
        cost.sliding_costs(sliding, builder.profile.max_block),
    )

    def terms(shader: Shader, texels: Sequence[Coordinates], spans: Sequence[range]) -> list[str]:
        neutral = shader.splat(IDENTITY[combine])
        totals = [shader.declare("vec4", "total", neutral) for _ in texels]
        with shader.loops(taps.loop_names(window), spans) as counters:
            positions = [texel[2:] for texel in texels]
            for tap in taps.taps(shader, window, x.shape[2:], positions, counters, schedule.unroll):
                batch, slice = texels[tap.output][:2]
                term = inputs.fetch(shader, (batch, slice, *tap.source))
                term = taps.padded(shader, window, tap, term, IDENTITY[combine])
                if weights is not None:
                    term += f" * {weights.fetch(shader, (slice, *tap.offset))}"
                total = totals[tap.output]
                taps.update(shader, window, tap, total, COMBINE[combine].format(total, term))
        return totals

    work = Sum(
        f"{job}, {schedule}",
        cover(taps.steps(window), schedule.unroll),
        terms,
        combine,
        math.prod(schedule.unroll),
    )
    return accumulate(builder, work, builder.layout(shape, lanes, block=schedule.block), epilogue)
