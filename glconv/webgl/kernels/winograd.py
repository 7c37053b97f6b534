"""Winograd's algorithm along image rows: four outputs from six products instead of twelve.

One pass turns each run of six inputs into its values at six points. The dense fast path convolves
those down the columns, a group for each point. A last pass turns six sums into four outputs. A
filter five wide takes eight products instead of twenty.

Transforming the columns as well would halve the products again, but they would be pointwise, which
runs at under two thirds of the speed, and the weights would grow fourfold instead of twofold.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from glconv.arrays import Shape
from glconv.boxes import ceil_div, divisors, format_shape, on_axis
from glconv.graph.nodes import Window
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import Coordinates, gather_lanes
from glconv.lowering.elementwise import Epilogue
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.kernels import taps
from glconv.lowering.kernels.accumulate import MAX_TERMS
from glconv.lowering.kernels.contraction import Contraction, StoredWeights
from glconv.lowering.kernels.winograd_points import (
    TILE,
    TRANSFORMS,
    FilterAtPoints,
    constant_at_points,
    is_doubtful,
    mix,
)
from glconv.lowering.operands import Operand, Stored
from glconv.lowering.uploads import Constant, is_constant, known_constant, known_values
from glconv.shader import ZERO, Expr, Index
from glconv.shader.expressions import (
    ZEROS,
    Name,
    builtin,
)
from glconv.sizes.extents import (
    derived,
)
from glconv.webgl.fragments import FragmentShader
from glconv.webgl.kernels.contraction import contract
from glconv.webgl.kernels.uniforms import wants_planes
from glconv.webgl.models import FragmentModel

# A filter that comes at run time is transformed in each run, which this many pixels repay.
_PIXELS_TO_REPAY = 700

Taps = Callable[[KernelShader, Index, Index, Index, Index], Expr]
"""A filter's weights, by the vector of outputs, the input channel, and the tap's row and column."""


def _tiles(window: Window, shape: Shape) -> int:
    """How many tiles a row has. Under a dilation, that many tiles interleave."""
    dilation = window.dilation[-1]
    return derived(lambda width: ceil_div(width, TILE * dilation) * dilation, shape[-1])


def _can_transform(weight: Operand, shape: Shape) -> bool:
    if (values := known_values(weight)) is not None:
        return bool(np.abs(values).max() < 1e36)
    return shape[1] % 4 == 0 and math.prod(shape) // shape[1] >= _PIXELS_TO_REPAY


def is_worthwhile(
    builder: Builder, window: Window, x: Operand, weight: Operand, epilogue: Epilogue
) -> bool:
    """Whether this algorithm can run the layer, pays, and has the memory, which it then takes."""
    (groups, outputs, inputs, *kernel), shape = weight.shape, epilogue.shape
    is_plain = kernel[-1] in TRANSFORMS and window.stride[-1] == 1 and window.dilation[-1] <= 2
    if not is_plain or window.transposed or window.rank != 2 or groups > 1:
        return False
    points = len(TRANSFORMS[kernel[-1]].points)
    saving = shape[-1] * kernel[-1] / (_tiles(window, shape) * points)
    terms, model = inputs * math.prod(kernel), builder.model
    assert isinstance(model, FragmentModel)
    if (
        builder.profile.rounds_results  # the transforms magnify the rounding of half floats
        or min(inputs, outputs) * kernel[-1] < model.winograd_channels * 3
        or math.prod(shape) * terms < model.winograd_multiplies
        or saving < model.winograd_saving
        or kernel[0] < 3
        or (kernel[-1] > 3 and epilogue.limit < math.inf)  # it would show eight points' rounding
        or terms > MAX_TERMS
        or not _can_transform(weight, shape)
    ):
        return False
    added = points - (0 if _keeps_filter(weight, epilogue) else kernel[-1])
    scratch = 4 * (math.prod(x.shape) + math.prod(shape)) * points // TILE
    return builder.allowance.take(
        4 * math.prod(weight.shape[:-1]) * added, scratch + 4 * math.prod(x.shape)
    )


def _keeps_filter(weight: Operand, epilogue: Epilogue) -> bool:
    """Whether a direct sum reads the filter itself, which takes memory.

    The points of a known filter give back three taps, up to a rounding that shows only if the
    activation saturates.
    """
    return weight.shape[-1] != 3 or not is_constant(weight) or epilogue.limit < math.inf


def _kept_taps(weight: Operand) -> Taps:
    def read(shader: KernelShader, slice: Index, *place: Index) -> Expr:
        return weight.read(shader, tuple((ZERO, slice * 4 + lane, *place) for lane in range(4)))

    return read


def _recovered_taps(filters: StoredWeights) -> Taps:
    def read(shader: KernelShader, slice: Index, channel: Index, row: Index, column: Index) -> Expr:
        own, other = (
            filters.column(shader, (ZERO, point, slice, ZERO, ZERO), channel, (row, ZERO))
            for point in (column, Index(TRANSFORMS[3].points.index(-1)))
        )
        middle = shader.let("middle", 0.5 * (own - other))
        return shader.select(shader.within(column, 1, 2), middle, own)

    return read


def _read_any_block(shader: KernelShader) -> None:
    """The transforms are cheap, so all layers may as well share their programs."""
    assert isinstance(shader, FragmentShader)
    shader.reads_any_block = True


def _to_points(builder: Builder, x: Stored, window: Window, tiles: int) -> Stored:
    """(batch, point, channels, rows, tiles)."""
    matrix = TRANSFORMS[window.kernel[1]].of_inputs
    shape = (x.shape[0], len(matrix), *x.shape[1:3], tiles)
    block = on_axis(5, 1, max(n for n in divisors(len(matrix)) if n <= builder.max_block))
    order = (1, 2, 0, 3, 4) if wants_planes(builder, shape) else (0, 3, 4, 1, 2)
    layout = builder.layout(shape, on_axis(5, 2, 4), block=block, order=order)

    def body(shader: KernelShader, texels: Sequence[Coordinates]) -> list[Expr]:
        _read_any_block(shader)
        batch, _, slice, row, tile = texels[0]
        run_number, phase = shader.divide(tile, dilation := window.dilation[1])
        start = run_number * (TILE * dilation) + phase - shader.size(window.before[1])
        columns = [start + step * dilation for step in range(len(matrix))]
        run = [x.fetch_padded(shader, (batch, slice, row, column)) for column in columns]
        return [mix(shader, matrix, texel[1], run) for texel in texels]

    points = builder.allocate(layout)
    builder.launch(points, f"winograd-in {format_shape(x.shape)}", body)
    return points


def _recompute(
    shader: KernelShader,
    x: Stored,
    filter: Taps,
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
    spans = [*map(range, window.kernel), range(x.shape[1])]
    with shader.loops(["tap_y", "tap_x", "channel"], spans) as (tap_y, tap_x, channel):
        weight = filter(shader, slice, channel, tap_y, tap_x)
        source_row = taps.source_of(shader, window, 0, row, tap_y)[0]
        source_slice, lane = shader.divide(channel, 4)
        for total, texel in zip(sums, texels, strict=True):
            column = taps.source_of(shader, window, 1, texel[3], tap_x)[0]
            value = x.fetch_padded(shader, (batch, source_slice, source_row, column))
            shader.assign(total, total + weight * gather_lanes(shader, [(value, lane)] * 4))


def winograd(
    builder: Builder, window: Window, x: Operand, weight: Operand, epilogue: Epilogue
) -> Stored:
    shape, lanes, transform = epilogue.shape, on_axis(4, 1, 4), TRANSFORMS[window.kernel[1]]
    inputs = builder.store(x, builder.layout(x.shape, lanes), "x")
    filters: Operand = FilterAtPoints(weight, transform)
    if (known := known_constant(weight)) is not None:
        filters = Constant(builder, constant_at_points(known, transform))
    tiles, dilation = _tiles(window, shape), window.dilation[1]
    span, count = TILE * dilation, len(transform.points)
    summed = (shape[0], count, filters.shape[2], shape[2], tiles)
    columns = Window(
        (window.kernel[0], 1), window.stride, (window.dilation[0], 1), (window.before[0], 0)
    )
    at_points = builder.with_batch_on(-len(summed))
    points = _to_points(at_points, inputs, window, tiles)
    product = Contraction("winograd-product", points, filters, summed, 2, columns)
    products = contract(at_points, product, Epilogue(summed), is_enclosed=True)
    if _keeps_filter(weight, epilogue):
        filter = _kept_taps(weight)
    else:
        filter = _recovered_taps(StoredWeights(builder, product))
    term_sizes = np.abs(transform.to_outputs).max(axis=0).tolist()
    block = on_axis(4, 3, span if builder.max_block >= span else 1)
    order = (1, 0, 2, 3) if wants_planes(builder, shape) else None
    layout = builder.layout(shape, lanes, block=block, order=order)

    def body(shader: KernelShader, texels: Sequence[Coordinates]) -> list[Expr]:
        _read_any_block(shader)
        batch, slice, row, _ = texels[0]
        sums, sizes, are_pixels = [], [], []
        for texel in texels:
            run_number, within = shader.divide(texel[3], span, ("run", "place_in_run"))
            place, phase = shader.divide(within, dilation)
            tile = run_number * dilation + phase
            at = [(batch, Index(point), slice, row, tile) for point in range(count)]
            run = [products.fetch(shader, position) for position in at]
            sums.append(shader.declare("sum", mix(shader, transform.to_outputs, place, run)))
            terms = [c * abs(point) for c, point in zip(term_sizes, run, strict=True)]
            largest = functools.reduce(functools.partial(builtin, "max"), terms)
            sizes.append(shader.let("size", largest))
            are_pixels.append(shader.within(texel[3], 0, shape[3]))
        with shader.when(is_doubtful(sums, sizes, are_pixels, epilogue.limit), is_rare=True):
            _recompute(shader, inputs, filter, window, texels, sums)
        return [epilogue.apply(shader, layout, t, v) for t, v in zip(texels, sums, strict=True)]

    result = builder.allocate(layout)
    builder.launch(result, f"winograd-out {format_shape(shape)}", body)
    return result
