"""Windows in which channels do not mix: depthwise convolution and pooling."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from glconv.boxes import cover, on_axis
from glconv.graph.nodes import IDENTITY, Combine, Window
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import (
    Coordinates,
)
from glconv.lowering.elementwise import Epilogue
from glconv.lowering.gather import gather
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.kernels import cost, taps
from glconv.lowering.kernels.accumulate import COMBINE, Sum, accumulate
from glconv.lowering.operands import Operand, Stored
from glconv.schedule.jobs import Job
from glconv.shader import Expr
from glconv.shader.expressions import (
    splat,
)


def repeat_channels(builder: Builder, x: Operand, multiplier: int) -> Operand:
    """`x` with each channel once for every output that reads it."""
    if multiplier == 1:
        return x
    return gather(builder, x, 1, np.arange(x.shape[1] * multiplier) // multiplier, 0.0)


def depthwise(
    builder: Builder, window: Window, x: Operand, weight: Operand, epilogue: Epilogue
) -> Stored:
    shape = (epilogue.shape[1], *window.kernel)
    layout = builder.weight_layout(shape, 0, len(shape) - 1, range(len(shape)))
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
    job = Job(name, x.shape, shape, window)
    sliding = cost.Sliding(
        vectors=cover(shape, lanes),
        shared=(0, *range(2, len(shape))),
        window=window,
        weight_fetches=int(weights is not None),
        multiplies=4 if combine == "sum" else 16,
        input_block=inputs.layout.block,
    )
    schedule = builder.scheduler.choose(
        job, cost.sliding_costs(sliding, builder.model, builder.max_block)
    )

    def terms(
        shader: KernelShader, vectors: Sequence[Coordinates], spans: Sequence[range]
    ) -> Sequence[Expr]:
        neutral = splat(IDENTITY[combine])
        totals = [shader.declare("total", neutral) for _ in vectors]
        with shader.loops(taps.loop_names(window), spans) as counters:
            positions = [vector[2:] for vector in vectors]
            for tap in taps.taps(shader, window, x.shape[2:], positions, counters, schedule.unroll):
                batch, slice = vectors[tap.output][:2]
                term = inputs.fetch(shader, (batch, slice, *tap.source))
                term = taps.padded(shader, window, tap, term, IDENTITY[combine])
                if weights is not None:
                    term *= weights.fetch(shader, (slice, *tap.offset))
                total = totals[tap.output]
                taps.update(shader, window, tap, total, COMBINE[combine](total, term))
        return totals

    work = Sum(
        f"{job}, {schedule}",
        cover(taps.steps(window), schedule.unroll),
        terms,
        combine,
        math.prod(schedule.unroll),
        schedule.block,
        job,
    )
    return accumulate(builder, work, builder.layout(shape, lanes, block=schedule.block), epilogue)
