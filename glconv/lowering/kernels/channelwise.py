"""Windows in which channels do not mix: depthwise convolution and pooling."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from glconv.arrays import Shape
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
from glconv.lowering.operands import Operand, Stored, Vectors
from glconv.schedule.jobs import Job
from glconv.shader import Expr
from glconv.shader.expressions import (
    splat,
)
from glconv.sizes.extents import covering


class Slide(NamedTuple):
    """A window over (batch, channels, *image) inputs, with or without weights."""

    window: Window
    image: Shape
    inputs: Vectors
    weights: Stored | None
    combine: Combine

    def totals(
        self,
        shader: KernelShader,
        vectors: Sequence[Coordinates],
        spans: Sequence[range],
        unroll: Shape,
    ) -> Sequence[Expr]:
        """Write the loops over the window, and return the total for each of `vectors`."""
        window, neutral = self.window, IDENTITY[self.combine]
        totals = [shader.declare("total", splat(neutral)) for _ in vectors]
        with shader.loops(taps.loop_names(window), spans) as counters:
            positions = [vector[2:] for vector in vectors]
            for tap in taps.taps(shader, window, self.image, positions, counters, unroll):
                batch, slice = vectors[tap.output][:2]
                term = self.inputs.fetch(shader, (batch, slice, *tap.source))
                term = taps.padded(shader, window, tap, term, neutral)
                if self.weights is not None:
                    term *= self.weights.fetch(shader, (slice, *tap.offset))
                total = totals[tap.output]
                taps.update(shader, window, tap, total, COMBINE[self.combine](total, term))
        return totals


def repeat_channels(builder: Builder, x: Operand, multiplier: int) -> Operand:
    """`x` with each channel once for every output that reads it."""
    if multiplier == 1:
        return x
    return gather(builder, x, 1, np.arange(x.shape[1] * multiplier) // multiplier, 0.0)


def stored_filters(builder: Builder, window: Window, weight: Operand) -> Stored:
    """A depthwise layer's weights, as (output channels, *kernel)."""
    shape = (math.prod(weight.shape[:2]), *window.kernel)
    layout = builder.weight_layout(shape, 0, len(shape) - 1, range(len(shape)))
    return builder.store(weight.reshape(shape), layout, "weight", exactly=True)


def depthwise(
    builder: Builder, window: Window, x: Operand, weight: Operand, epilogue: Epilogue
) -> Stored:
    weights = stored_filters(builder, window, weight)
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
        vectors=covering(shape, lanes),
        shared=(0, *range(2, len(shape) - (not builder.model.blocks_rows and len(shape) > 3))),
        window=window,
        weight_fetches=int(weights is not None),
        multiplies=4 if combine == "sum" else 16,
        input_block=inputs.layout.block,
    )
    schedule = builder.scheduler.choose(
        job, cost.sliding_costs(sliding, builder.model, builder.max_block)
    )

    slide = Slide(window, x.shape[2:], inputs, weights, combine)
    work = Sum(
        f"{job}, {schedule}",
        cover(taps.steps(window), schedule.unroll),
        partial(slide.totals, unroll=schedule.unroll),
        combine,
        math.prod(schedule.unroll),
        schedule.block,
        job,
        is_load_bound=math.prod(window.kernel) > 9,
    )
    return accumulate(builder, work, builder.layout(shape, lanes, block=schedule.block), epilogue)
