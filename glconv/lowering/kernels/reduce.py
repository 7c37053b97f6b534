"""Reductions, in stages where one thread for each result would leave the device idle."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from glconv.arrays import Shape
from glconv.boxes import format_shape, largest_box, on_axis
from glconv.graph.nodes import IDENTITY, Combine
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import (
    Coordinates,
    inside,
    points_of,
)
from glconv.lowering.elementwise import Epilogue
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.kernels.accumulate import COMBINE, Sum, accumulate
from glconv.lowering.operands import Operand, Stored
from glconv.shader import Expr
from glconv.shader.expressions import (
    splat,
)
from glconv.sizes.extents import (
    covering,
)
from glconv.target.layout import Layout

_STEPS = (64, 2048)  # the shortest and the longest loop; a longer one would also round more


def reading_layout(builder: Builder, x: Operand) -> Layout:
    """The vectors in which a reduction reads `x`."""
    guide = x.guide()
    reading = builder.layout_like(guide if guide and guide.shape == x.shape else None, x.shape)
    lane_axis = max(reading.order, key=lambda a: (reading.lanes[a], reading.order.index(a)))
    if max(reading.lanes) > 1:
        reading = builder.layout(x.shape, on_axis(len(x.shape), lane_axis, 4), order=reading.order)
    return reading


def across_lanes(shader: KernelShader, x: Expr, merge: Callable[[Expr, Expr], Expr]) -> Expr:
    """The four lanes of `x` combined, in every lane."""
    pairs = shader.let("pairs", merge(x, x.lanes("zwxy")))
    return shader.let("all_lanes", merge(pairs, pairs.lanes("yxwz")))


def reduce(
    builder: Builder, x: Operand, shape: Shape, combine: Combine, epilogue: Epilogue
) -> Stored:
    """Combine along the axes on which `shape` differs from that of `x`."""
    reading = reading_layout(builder, x)
    axes = [axis for axis in reading.order if shape[axis] != x.shape[axis]]
    extents = [reading.vectors[axis] for axis in axes]

    vectors = math.prod(reading.vectors)
    model = builder.model
    is_quick = vectors <= model.few_vectors or math.prod(extents) <= model.few_steps
    limit = _STEPS[1] if is_quick else max(_STEPS[0], vectors // model.busy_threads)
    steps = largest_box(extents, min(limit, _STEPS[1]))
    remaining = dict(zip(axes, covering(extents, steps), strict=True))
    stage = tuple(remaining.get(axis, extent) for axis, extent in enumerate(shape))
    lanes = [1 if axis in axes else count for axis, count in enumerate(reading.lanes)]
    work = _stage(x, reading, axes, steps, combine)
    if stage == shape:
        return accumulate(
            builder, work, builder.layout(stage, lanes, order=reading.order), epilogue
        )
    wide = builder.widened()
    partial = accumulate(
        wide, work, wide.layout(stage, lanes, order=reading.order), Epilogue(stage)
    )
    return reduce(builder, partial, shape, combine, epilogue)


def _stage(x: Operand, reading: Layout, axes: list[int], steps: Shape, combine: Combine) -> Sum:
    """Each output combines a box of `steps` vectors."""
    merge = COMBINE[combine]

    def terms(
        shader: KernelShader, vectors: Sequence[Coordinates], spans: Sequence[range]
    ) -> list[Expr]:
        neutral = splat(IDENTITY[combine])
        total = shader.declare("total", neutral)
        ends = {place: reading.vectors[axis] for place, axis in enumerate(axes)}
        with shader.loops(["step"] * len(axes), spans, ["step"], ends) as counters:
            vector = list(vectors[0])
            for axis, step, counter in zip(axes, steps, counters, strict=True):
                vector[axis] = vector[axis] * step + counter
            points = points_of(reading, tuple(vector))
            exists = [
                inside(shader, [point[a] for a in axes], [x.shape[a] for a in axes])
                for point in points
            ]
            value = shader.select_lanes(exists, x.read(shader, points), neutral)
            shader.assign(total, merge(total, value))
        if all(reading.lanes[axis] == 1 for axis in axes):
            return [total]
        return [across_lanes(shader, total, merge)]

    return Sum(f"{combine} {format_shape(x.shape)}", steps, terms, combine)
