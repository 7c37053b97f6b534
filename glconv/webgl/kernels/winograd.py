"""Winograd's F(4, 3) along image rows: four outputs from six products instead of twelve.

One pass turns each run of six inputs into its values at six points. The dense fast path convolves
those down the columns, a group for each point. A last pass turns six sums into four outputs.

Transforming the columns as well would halve the products again, but they would be pointwise, which
runs at under two thirds of the speed, and the weights would grow fourfold instead of twofold.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

import numpy as np

from glconv.arrays import Array, Shape
from glconv.boxes import ceil_div, format_shape, on_axis
from glconv.graph.nodes import Window
from glconv.webgl.kernels import taps
from glconv.webgl.kernels.accumulate import MAX_TERMS
from glconv.webgl.kernels.builder import Builder
from glconv.webgl.kernels.contraction import contract
from glconv.webgl.kernels.elementwise import Epilogue
from glconv.webgl.kernels.operands import Operand, Stored
from glconv.webgl.kernels.uploads import Known
from glconv.webgl.kernels.weights import TextureWeights, known_values
from glconv.webgl.layout import addressing
from glconv.webgl.layout.addressing import Coordinates
from glsl import ZERO, Index, Shader, literal

_TILE, _TAPS = 4, 3
# In this order the first three points give back the filter's taps, with the fourth's help.
_POINTS = (0.0, 1.0, math.inf, -1.0, 2.0, -0.5)
# Below these, the two extra passes cost about what the products save.
_MIN_CHANNELS, _MIN_CHANNELS_ON_GPU = 24, 48
_MIN_MULTIPLIES = 16_000_000
_MIN_SAVING = 1.45


def _evaluation(terms: int) -> Array:
    """Takes a polynomial's coefficients to its values. At infinity, that is the leading one."""
    leading = np.eye(terms)[-1]
    return np.array([leading if p == math.inf else p ** np.arange(terms) for p in _POINTS])


_TO_POINTS = np.linalg.inv(_evaluation(len(_POINTS))).T.round(12)
_TO_OUTPUTS = _evaluation(_TILE).T
_TERM_SIZES = np.abs(_TO_OUTPUTS).max(axis=0).tolist()


def _tiles(window: Window, shape: Shape) -> int:
    """In a row. Under a dilation, so many tiles interleave."""
    return ceil_div(shape[-1], _TILE * window.dilation[-1]) * window.dilation[-1]


def worthwhile(
    builder: Builder, window: Window, x: Operand, weight: Operand, shape: Shape
) -> Array | None:
    """The filter's values, if this algorithm can run the layer, pays, and has the memory."""
    groups, outputs, inputs, *kernel = weight.shape
    is_plain = (window.kernel[-1], window.stride[-1]) == (_TAPS, 1) and window.dilation[-1] <= 2
    if not is_plain or window.transposed or window.rank != 2 or groups > 1:
        return None
    saving = shape[-1] * _TAPS / (_tiles(window, shape) * len(_POINTS))
    terms = inputs * math.prod(kernel)
    if (
        not builder.profile.float32_targets  # the transforms magnify the rounding of half floats
        or min(inputs, outputs) < (_MIN_CHANNELS_ON_GPU if builder.is_for_gpu else _MIN_CHANNELS)
        or math.prod(shape) * terms < _MIN_MULTIPLIES
        or saving < _MIN_SAVING
        or kernel[0] < _TAPS
        or terms > MAX_TERMS
        or (values := known_values(weight)) is None
        or not np.abs(values).max() < 1e37
    ):
        return None
    scratch = 4 * (math.prod(x.shape) + math.prod(shape)) * len(_POINTS) // _TILE
    fits = builder.allowance.take(4 * values.size, scratch + 4 * math.prod(x.shape))
    return values[0] if fits else None


def _mix(shader: Shader, matrix: Array, row: Index, values: Sequence[str]) -> str:
    """Row `row` of `matrix`, times `values`."""
    result = ""
    for number in range(max(row.low, 0), min(row.high + 1, len(matrix))):
        pairs = zip(matrix[number].tolist(), values, strict=True)
        terms = [value if c == 1 else f"{literal(c)} * {value}" for c, value in pairs if c]
        mixed = shader.let("vec4", "mixed", " + ".join(terms).replace("+ -", "- "))
        result = shader.select(shader.within(row, number, None), mixed, result) if result else mixed
    return result


def _to_points(builder: Builder, x: Stored, window: Window, tiles: int) -> Stored:
    """(batch, point, channels, rows, tiles)."""
    shape = (x.shape[0], len(_POINTS), *x.shape[1:3], tiles)
    block = on_axis(5, 1, len(_POINTS) if builder.profile.max_block >= len(_POINTS) else 1)
    layout = builder.layout(shape, on_axis(5, 2, 4), block=block, order=(0, 3, 4, 1, 2))

    def body(shader: Shader, texels: Sequence[Coordinates]) -> list[str]:
        shader.is_general = True
        batch, _, slice, row, tile = texels[0]
        run_number, phase = shader.divide(tile, dilation := window.dilation[1])
        start = run_number * (_TILE * dilation) + phase - window.before[1]
        columns = [start + step * dilation for step in range(len(_POINTS))]
        run = [x.fetch_padded(shader, (batch, slice, row, column)) for column in columns]
        return [_mix(shader, _TO_POINTS, texel[1], run) for texel in texels]

    points = builder.allocate(layout)
    builder.draw(points, f"winograd-in {format_shape(x.shape)}", body)
    return points


def _recompute(
    shader: Shader,
    x: Stored,
    filters: TextureWeights,
    window: Window,
    texels: Sequence[Coordinates],
    sums: Sequence[str],
) -> None:
    """Sum directly into `sums`.

    The transforms spread a NaN over its tile, make one of an infinity, and let the rounding of one
    huge input swamp the outputs beside it.
    """
    batch, slice, row, _ = texels[0]
    for total in sums:
        shader.do(f"{total} = {shader.splat(0)};")
    # A short body, as llvmpipe runs it once even where no fragment takes the branch.
    spans = [range(window.kernel[0]), range(_TAPS), range(x.shape[1])]
    with shader.loops(["tap_y", "tap_x", "channel"], spans) as (tap_y, tap_x, channel):
        own, other = (
            filters.column(shader, (ZERO, point, slice, ZERO, ZERO), channel, (tap_y, ZERO))
            for point in (tap_x, Index(_POINTS.index(-1)))
        )
        middle = shader.let("vec4", "middle", f"0.5 * ({own} - {other})")
        weight = shader.select(shader.within(tap_x, 1, 2), middle, own)
        source_row = taps.source_of(shader, window, 0, row, tap_y)[0]
        source_slice, lane = shader.divide(channel, 4)
        for total, texel in zip(sums, texels, strict=True):
            column = taps.source_of(shader, window, 1, texel[3], tap_x)[0]
            value = x.fetch_padded(shader, (batch, source_slice, source_row, column))
            shader.do(
                f"{total} += {weight} * {addressing.gather_lanes(shader, [(value, lane)] * 4)};"
            )


def winograd(
    builder: Builder, window: Window, x: Operand, values: Array, epilogue: Epilogue
) -> Stored:
    shape, lanes = epilogue.shape, on_axis(4, 1, 4)
    inputs = builder.store(x, builder.layout(x.shape, lanes), "x")
    # Spare lanes get real filters, so that `has_cancelled` always has four lanes to judge by.
    values = np.concatenate([values, values[: -len(values) % 4]])
    outputs, channels, rows, _ = values.shape
    tiles, dilation = _tiles(window, shape), window.dilation[1]
    span = _TILE * dilation
    at_points = _evaluation(_TAPS).astype(np.float32) @ values.reshape(-1, _TAPS).T
    filters = Known(builder, at_points.reshape(1, len(_POINTS), outputs, 1, 1, channels, rows, 1))
    summed = (shape[0], len(_POINTS), outputs, shape[2], tiles)
    products = contract(
        builder,
        "winograd-product",
        _to_points(builder, inputs, window, tiles),
        filters,
        shape=summed,
        axis=2,
        window=Window((rows, 1), window.stride, (window.dilation[0], 1), (window.before[0], 0)),
        epilogue=Epilogue(summed),
        groups_first=True,
    )
    uploaded = TextureWeights(builder, filters, 2, len(summed))
    block = on_axis(4, 3, span if builder.profile.max_block >= span else 1)
    layout = builder.layout(shape, lanes, block=block)

    def body(shader: Shader, texels: Sequence[Coordinates]) -> list[str]:
        shader.is_general = True
        batch, slice, row, _ = texels[0]
        sums, doubts = [], []
        for texel in texels:
            run_number, within = shader.divide(texel[3], span, ("run", "place_in_run"))
            place, phase = shader.divide(within, dilation)
            tile = run_number * dilation + phase
            at = [(batch, Index(point), slice, row, tile) for point in range(len(_POINTS))]
            run = [products.fetch(shader, position) for position in at]
            sums.append(shader.declare("vec4", "sum", _mix(shader, _TO_OUTPUTS, place, run)))
            terms = [f"{literal(c)} * abs({p})" for c, p in zip(_TERM_SIZES, run, strict=True)]
            size = shader.let("vec4", "size", functools.reduce("max({}, {})".format, terms))
            is_pixel = shader.within(texel[3], 0, shape[3])
            doubts.append(f"{is_pixel} && has_cancelled({sums[-1]}, {size})")
        with shader.when(" || ".join([f"any_not_finite({' + '.join(sums)})", *doubts])):
            _recompute(shader, inputs, uploaded, window, texels, sums)
        return [epilogue.apply(shader, layout, t, v) for t, v in zip(texels, sums, strict=True)]

    result = builder.allocate(layout)
    builder.draw(result, f"winograd-out {format_shape(shape)}", body)
    return result
