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
from glconv.boxes import ceil_div, divisors, format_shape, on_axis
from glconv.graph import Value, build
from glconv.graph.nodes import Window
from glconv.graph.origins import computed
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import (
    Coordinates,
    gather_lanes,
)
from glconv.lowering.elementwise import Epilogue
from glconv.lowering.fold_constants import folded
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.kernels import taps
from glconv.lowering.kernels.accumulate import MAX_TERMS
from glconv.lowering.kernels.contraction import Contraction, StoredWeights
from glconv.lowering.operands import Operand, Stored
from glconv.lowering.uploads import Constant, known_constant, known_values
from glconv.shader import ZERO, Expr, Index, Type
from glconv.shader.code import Code
from glconv.shader.comparing import any_not_finite
from glconv.shader.expressions import (
    ZEROS,
    Name,
    any_lane,
    builtin,
    cast,
    dot,
    total_of,
    vec4,
)
from glconv.shader.library import function
from glconv.webgl.fragments import FragmentShader
from glconv.webgl.kernels.contraction import contract
from glconv.webgl.models import FragmentModel

_TILE, _TAPS = 4, 3
# In this order the first three points give back the filter's taps, with the fourth's help.
_POINTS = (0.0, 1.0, math.inf, -1.0, 2.0, -0.5)


def _evaluation(terms: int) -> Array:
    """Takes a polynomial's coefficients to its values. At infinity, that is the leading one."""
    leading = np.eye(terms)[-1]
    return np.array([leading if p == math.inf else p ** np.arange(terms) for p in _POINTS])


_TO_POINTS = np.linalg.inv(_evaluation(len(_POINTS))).T.round(12)
_TO_OUTPUTS = _evaluation(_TILE).T
_TERM_SIZES = np.abs(_TO_OUTPUTS).max(axis=0).tolist()

# Edge filters cancel all over a smooth image. Rounding errs by about 2^-22 of a term, which up to
# this size no activation function can tell from a direct sum's error.
_HARMLESS_TERM = 64.0


def _tiles(window: Window, shape: Shape) -> int:
    """How many tiles a row has. Under a dilation, that many tiles interleave."""
    return ceil_div(shape[-1], _TILE * window.dilation[-1]) * window.dilation[-1]


def worthwhile(
    builder: Builder, window: Window, x: Operand, weight: Operand, shape: Shape
) -> Value | None:
    """The filter, if this algorithm can run the layer, pays, and has the memory."""
    groups, outputs, inputs, *kernel = weight.shape
    is_plain = (window.kernel[-1], window.stride[-1]) == (_TAPS, 1) and window.dilation[-1] <= 2
    if not is_plain or window.transposed or window.rank != 2 or groups > 1:
        return None
    saving = shape[-1] * _TAPS / (_tiles(window, shape) * len(_POINTS))
    terms, model = inputs * math.prod(kernel), builder.model
    assert isinstance(model, FragmentModel)
    if (
        builder.profile.rounds_results  # the transforms magnify the rounding of half floats
        or min(inputs, outputs) < model.winograd_channels
        or math.prod(shape) * terms < model.winograd_multiplies
        or saving < model.winograd_saving
        or kernel[0] < _TAPS
        or terms > MAX_TERMS
        or (values := known_values(weight)) is None
        or not np.abs(values).max() < 1e37
    ):
        return None
    scratch = 4 * (math.prod(x.shape) + math.prod(shape)) * len(_POINTS) // _TILE
    fits = builder.allowance.take(4 * values.size, scratch + 4 * math.prod(x.shape))
    return known_constant(weight) if fits else None


def _mix(shader: KernelShader, matrix: Array, row: Index, values: Sequence[Expr]) -> Expr:
    """Row `row` of `matrix`, times `values`."""
    result = None
    for place in range(max(row.low, 0), min(row.high + 1, len(matrix))):
        (factor, first), *others = (
            p for p in zip(matrix[place].tolist(), values, strict=True) if p[0]
        )
        total = first * factor
        for factor, value in others:
            total = total + value * factor if factor > 0 else total - value * -factor
        mixed = shader.let("mixed", total)
        result = shader.select(shader.within(row, place, None), mixed, result) if result else mixed
    return result or ZEROS


@function()
def has_cancelled(code: Code, total: Expr, size: Expr) -> Expr:
    """Whether `total` is what rounding left of terms up to `size`. In one lane it may be chance."""
    lost, used = cast(Type.VEC4, abs(total) * 256.0 < size), cast(Type.VEC4, size > 0.0)
    return (dot(lost - 0.7 * used, vec4(1.0)) > 0.0) & any_lane(size > _HARMLESS_TERM)


def _read_any_block(shader: KernelShader) -> None:
    """The transforms are cheap, so all layers may as well share their programs."""
    assert isinstance(shader, FragmentShader)
    shader.reads_any_block = True


def _to_points(builder: Builder, x: Stored, window: Window, tiles: int) -> Stored:
    """(batch, point, channels, rows, tiles)."""
    shape = (x.shape[0], len(_POINTS), *x.shape[1:3], tiles)
    block = on_axis(5, 1, max(n for n in divisors(len(_POINTS)) if n <= builder.max_block))
    layout = builder.layout(shape, on_axis(5, 2, 4), block=block, order=(0, 3, 4, 1, 2))

    def body(shader: KernelShader, texels: Sequence[Coordinates]) -> list[Expr]:
        _read_any_block(shader)
        batch, _, slice, row, tile = texels[0]
        run_number, phase = shader.divide(tile, dilation := window.dilation[1])
        start = run_number * (_TILE * dilation) + phase - window.before[1]
        columns = [start + step * dilation for step in range(len(_POINTS))]
        run = [x.fetch_padded(shader, (batch, slice, row, column)) for column in columns]
        return [_mix(shader, _TO_POINTS, texel[1], run) for texel in texels]

    points = builder.allocate(layout)
    builder.launch(points, f"winograd-in {format_shape(x.shape)}", body)
    return points


def _recompute(
    shader: KernelShader,
    x: Stored,
    filters: StoredWeights,
    window: Window,
    texels: Sequence[Coordinates],
    sums: Sequence[Name],
) -> None:
    """Sum directly into `sums`.

    The transforms spread a NaN over its tile, make one of an infinity, and let the rounding of one
    huge input swamp the outputs beside it.
    """
    batch, slice, row, _ = texels[0]
    for total in sums:
        shader.assign(total, ZEROS)
    # A short body, as llvmpipe runs it once even where no fragment takes the branch.
    spans = [range(window.kernel[0]), range(_TAPS), range(x.shape[1])]
    with shader.loops(["tap_y", "tap_x", "channel"], spans) as (tap_y, tap_x, channel):
        own, other = (
            filters.column(shader, (ZERO, point, slice, ZERO, ZERO), channel, (tap_y, ZERO))
            for point in (tap_x, Index(_POINTS.index(-1)))
        )
        middle = shader.let("middle", 0.5 * (own - other))
        weight = shader.select(shader.within(tap_x, 1, 2), middle, own)
        source_row = taps.source_of(shader, window, 0, row, tap_y)[0]
        source_slice, lane = shader.divide(channel, 4)
        for total, texel in zip(sums, texels, strict=True):
            column = taps.source_of(shader, window, 1, texel[3], tap_x)[0]
            value = x.fetch_padded(shader, (batch, source_slice, source_row, column))
            shader.assign(total, total + weight * gather_lanes(shader, [(value, lane)] * 4))


def _at_points(weight: Value) -> Value:
    """The filter's rows as values at the points: (1, point, output, 1, 1, channel, row, 1)."""
    # Spare lanes get real filters, so that `has_cancelled` always has four lanes to judge by.
    padded = weight
    if spares := -weight.shape[1] % 4:
        first = folded(build.gather(weight, 1, np.arange(spares)))
        padded = folded(build.concat([weight, first], 1))
    _, outputs, channels, rows, _ = padded.shape
    matrix, count = _evaluation(_TAPS).astype(np.float32), outputs * channels * rows
    taps = folded(build.transpose(folded(build.reshape(padded, (count, _TAPS))), (1, 0)))
    values = matrix @ np.asarray(build.array_of(taps), np.float32)  # folding would take float64
    product = computed(values, build.matmul(build.constant(matrix), taps))
    return folded(build.reshape(product, (1, len(_POINTS), outputs, 1, 1, channels, rows, 1)))


def winograd(
    builder: Builder, window: Window, x: Operand, weight: Value, epilogue: Epilogue
) -> Stored:
    shape, lanes = epilogue.shape, on_axis(4, 1, 4)
    inputs = builder.store(x, builder.layout(x.shape, lanes), "x")
    filters = Constant(builder, _at_points(weight))
    outputs, rows = filters.shape[2], weight.shape[3]
    tiles, dilation = _tiles(window, shape), window.dilation[1]
    span = _TILE * dilation
    summed = (shape[0], len(_POINTS), outputs, shape[2], tiles)
    columns = Window((rows, 1), window.stride, (window.dilation[0], 1), (window.before[0], 0))
    points = _to_points(builder, inputs, window, tiles)
    product = Contraction("winograd-product", points, filters, summed, 2, columns)
    products = contract(builder, product, Epilogue(summed), is_enclosed=True)
    uploaded = StoredWeights(builder, product)
    block = on_axis(4, 3, span if builder.max_block >= span else 1)
    layout = builder.layout(shape, lanes, block=block)

    def body(shader: KernelShader, texels: Sequence[Coordinates]) -> list[Expr]:
        _read_any_block(shader)
        batch, slice, row, _ = texels[0]
        sums, doubts = [], []
        for texel in texels:
            run_number, within = shader.divide(texel[3], span, ("run", "place_in_run"))
            place, phase = shader.divide(within, dilation)
            tile = run_number * dilation + phase
            at = [(batch, Index(point), slice, row, tile) for point in range(len(_POINTS))]
            run = [products.fetch(shader, position) for position in at]
            sums.append(shader.declare("sum", _mix(shader, _TO_OUTPUTS, place, run)))
            terms = [c * abs(point) for c, point in zip(_TERM_SIZES, run, strict=True)]
            size = shader.let("size", functools.reduce(functools.partial(builtin, "max"), terms))
            is_pixel, doubt = shader.within(texel[3], 0, shape[3]), has_cancelled(sums[-1], size)
            if is_pixel is not False:
                doubts.append(doubt if is_pixel is True else is_pixel & doubt)
        is_doubtful = functools.reduce(Expr.__or__, doubts, any_not_finite(total_of(sums)))
        with shader.when(is_doubtful, is_rare=True):
            _recompute(shader, inputs, uploaded, window, texels, sums)
        return [epilogue.apply(shader, layout, t, v) for t, v in zip(texels, sums, strict=True)]

    result = builder.allocate(layout)
    builder.launch(result, f"winograd-out {format_shape(shape)}", body)
    return result
