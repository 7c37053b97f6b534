"""Reductions, in stages where one fragment a result would leave the device idle."""

from __future__ import annotations

import math
from collections.abc import Sequence

from glconv.arrays import Shape
from glconv.boxes import cover, format_shape, largest_box, on_axis
from glconv.graph.nodes import IDENTITY, Combine
from glconv.webgl.kernels.accumulate import COMBINE, Sum, accumulate
from glconv.webgl.kernels.builder import Builder
from glconv.webgl.kernels.elementwise import Epilogue
from glconv.webgl.kernels.operands import Operand, Stored
from glconv.webgl.layout import Layout, addressing
from glconv.webgl.layout.addressing import Coordinates
from glsl import Shader

_FRAGMENTS = 1024  # enough to keep a device busy
_FEW_TEXELS = 4096  # a second draw would cost more than it saves
_STEPS = (64, 2048)  # the shortest and the longest loop; a longer one would also round more


def reduce(
    builder: Builder, x: Operand, shape: Shape, combine: Combine, epilogue: Epilogue
) -> Stored:
    """Combine along the axes on which `shape` differs from that of `x`."""
    guide = x.guide()
    reading = builder.layout_like(guide if guide and guide.shape == x.shape else None, x.shape)
    lane_axis = max(reading.order, key=lambda a: (reading.lanes[a], reading.order.index(a)))
    if max(reading.lanes) > 1:
        reading = builder.layout(x.shape, on_axis(len(shape), lane_axis, 4), order=reading.order)
    axes = [axis for axis in reading.order if shape[axis] != x.shape[axis]]
    extents = [reading.texels[axis] for axis in axes]

    texels = math.prod(reading.texels)
    limit = _STEPS[1] if texels <= _FEW_TEXELS else max(_STEPS[0], texels // _FRAGMENTS)
    steps = largest_box(extents, min(limit, _STEPS[1]))
    remaining = dict(zip(axes, cover(extents, steps), strict=True))
    stage = tuple(remaining.get(axis, extent) for axis, extent in enumerate(shape))
    lanes = [1 if axis in axes else count for axis, count in enumerate(reading.lanes)]
    layout = builder.layout(stage, lanes, order=reading.order)
    work = _stage(x, reading, axes, steps, combine)
    if stage == shape:
        return accumulate(builder, work, layout, epilogue)
    partial = accumulate(builder, work, layout.with_format(builder.profile.wide), Epilogue(stage))
    return reduce(builder, partial, shape, combine, epilogue)


def _stage(x: Operand, reading: Layout, axes: list[int], steps: Shape, combine: Combine) -> Sum:
    """Each output combines a box of `steps` texels."""
    merge = COMBINE[combine].format

    def terms(shader: Shader, texels: Sequence[Coordinates], spans: Sequence[range]) -> list[str]:
        neutral = shader.splat(IDENTITY[combine])
        total = shader.declare("vec4", "total", neutral)
        with shader.loops(["step"] * len(axes), spans) as counters:
            texel = list(texels[0])
            for axis, step, counter in zip(axes, steps, counters, strict=True):
                texel[axis] = texel[axis] * step + counter
            points = addressing.points_of(reading, tuple(texel))
            exists = [
                addressing.inside(shader, [point[a] for a in axes], [x.shape[a] for a in axes])
                for point in points
            ]
            value = shader.select_lanes(exists, x.read(shader, points), neutral)
            shader.do(f"{total} = {merge(total, value)};")
        if all(reading.lanes[axis] == 1 for axis in axes):
            return [total]
        pairs = shader.let("vec4", "pairs", merge(total, f"{total}.zwxy"))
        return [shader.let("vec4", "all_lanes", merge(pairs, f"{pairs}.yxwz"))]

    return Sum(f"{combine} {format_shape(x.shape)}", steps, terms, combine)
