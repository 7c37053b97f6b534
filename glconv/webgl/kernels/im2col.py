"""Convolution as im2col: one pass writes the patch matrix, and others multiply it in chunks."""

from __future__ import annotations

import math

from glconv.arrays import Shape
from glconv.boxes import ceil_div, on_axis
from glconv.graph.nodes import Conv, Window
from glconv.webgl.kernels import taps
from glconv.webgl.kernels.builder import Builder
from glconv.webgl.kernels.contraction import contract
from glconv.webgl.kernels.direct import CHANNEL_AXIS, as_weights, grouped
from glconv.webgl.kernels.elementwise import Epilogue, materialize
from glconv.webgl.kernels.gather import Remapped, concat
from glconv.webgl.kernels.operands import Operand, Stored
from glconv.webgl.layout.addressing import Coordinates, inside
from glsl import Condition, Shader


def patches(x: Operand, window: Window, image: Shape, top: int = 0) -> Operand:
    """A view of grouped `x` as (batch, groups, channels * taps, *image), from output row `top`."""
    terms = (x.shape[CHANNEL_AXIS], *window.kernel)

    def mapping(shader: Shader, point: Coordinates) -> tuple[Coordinates, Condition]:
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

    def band(top: int, rows: int, finish: Epilogue | None) -> Stored:
        view = patches(x, op.window, (rows, *rest), top)
        layout = builder.layout(view.shape, lanes, order=order)
        wanted = layout.with_format(builder.profile.format(wide=x.is_wide))
        own_shape = (*shape[:3], rows, *rest)
        return contract(
            builder,
            "im2col-product",
            builder.copy(view, wanted, "im2col-patches"),
            weight,
            shape=own_shape,
            axis=CHANNEL_AXIS,
            epilogue=finish or Epilogue(own_shape),
            chunk=op.chunk,
        )

    whole = builder.layout((*shape[:2], depth, *shape[3:]), lanes, order=order)
    step = ceil_div(height, whole.parts)
    if step == height:
        return band(0, height, epilogue)
    # Each band's patches are dropped before the next are written, so they share one texture.
    format, builder.format = builder.format, builder.profile.wide
    bands = [band(top, min(step, height - top), None) for top in range(0, height, step)]
    joined = concat(builder, bands, 3).reshape(epilogue.shape)
    builder.format = format
    return materialize(builder, epilogue.attach(joined), "im2col-epilogue")
