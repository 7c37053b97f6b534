"""Convolution as im2col: one pass writes the patch matrix, and others multiply it in chunks."""

from __future__ import annotations

import math

from glconv.arrays import Shape
from glconv.boxes import ceil_div, on_axis
from glconv.graph.nodes import Conv, Window
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import (
    Coordinates,
    inside,
)
from glconv.lowering.elementwise import Epilogue, materialize
from glconv.lowering.gather import Remapped, concat
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.kernels import taps
from glconv.lowering.kernels.contraction import Contraction
from glconv.lowering.kernels.direct import CHANNEL_AXIS, as_weights, grouped
from glconv.lowering.operands import Operand, Stored
from glconv.shader import Condition


def patches(x: Operand, window: Window, image: Shape, top: int = 0) -> Operand:
    """A view of grouped `x` as (batch, groups, channels * taps, *image), from output row `top`."""
    terms = (x.shape[CHANNEL_AXIS], *window.kernel)

    def mapping(shader: KernelShader, point: Coordinates) -> tuple[Coordinates, Condition]:
        batch, group, shared, row, *others = point
        channel, *offsets = shader.unravel(shared, terms, ["channel", *taps.loop_names(window)])
        found = [
            taps.source_of(shader, window, axis, position, offsets[axis])
            for axis, position in enumerate((row + top, *others))
        ]
        sources = [source for source, _ in found]
        exists = shader.all([*(lands for _, lands in found), inside(shader, sources, x.shape[3:])])
        return (batch, group, channel, *sources), exists

    return Remapped([x], (*x.shape[:2], math.prod(terms), *image), mapping)


def im2col(builder: Builder, op: Conv, x: Operand, weight: Operand, epilogue: Epilogue) -> Stored:
    groups, depth = weight.shape[0], math.prod(weight.shape[2:])
    shape = grouped(epilogue.shape, groups)
    height, *rest = shape[3:]
    x = x.reshape(grouped(x.shape, groups))
    weight = as_weights(weight, op.window.rank, depth)
    lanes = on_axis(len(shape), CHANNEL_AXIS, 4)
    order = (0, *range(3, len(shape)), 1, CHANNEL_AXIS)

    def band(writer: Builder, top: int, rows: int, finish: Epilogue | None) -> Stored:
        view = patches(x, op.window, (rows, *rest), top)
        layout = (builder.widened() if x.is_wide else builder).layout(
            view.shape, lanes, order=order
        )
        matrix = builder.copy(view, layout, "im2col-patches")
        own = (*shape[:3], rows, *rest)
        product = Contraction("im2col-product", matrix, weight, own, CHANNEL_AXIS, chunk=op.chunk)
        return builder.target.contract(writer, product, finish or Epilogue(own))

    whole = builder.layout((*shape[:2], depth, *shape[3:]), lanes, order=order)
    step = ceil_div(height, whole.parts)
    if step == height:
        return band(builder, 0, height, epilogue)
    # Each band's patches are dropped before the next are written, so they share their storage.
    wide = builder.widened()
    bands = [band(wide, top, min(step, height - top), None) for top in range(0, height, step)]
    joined = concat(wide, bands, 3).reshape(epilogue.shape)
    return materialize(builder, epilogue.attach(joined), "im2col-epilogue")
