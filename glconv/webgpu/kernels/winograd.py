"""Winograd's algorithm in both directions: 4x4 outputs from 36 products instead of 144.

One dispatch turns each 6x6 patch of the input into its values at 36 points, and another does the
same for the filter. A matrix product for each point follows, and the last dispatch turns 36 sums
into 16 outputs. The filter is transformed in every run, which is quick, as its points would
otherwise take four times its memory for good. A large image is taken in bands of rows, so that its
points need little memory too.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from glconv.arrays import Array, Shape
from glconv.boxes import ceil_div, format_shape, on_axis
from glconv.graph.nodes import Conv, Window
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import Coordinates, box_from, inside
from glconv.lowering.elementwise import Epilogue
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.kernels import matmul
from glconv.lowering.kernels.accumulate import MAX_TERMS
from glconv.lowering.kernels.contraction import Contraction, StoredWeights, sum_products
from glconv.lowering.kernels.direct import CHANNEL_AXIS, contraction_of
from glconv.lowering.kernels.winograd_points import TILE, TRANSFORMS, is_doubtful, mix
from glconv.lowering.operands import Operand, Stored, Vectors
from glconv.shader import ZERO, Expr, Index
from glconv.shader.expressions import ZEROS, builtin
from glconv.sizes.extents import (
    covering,
    in_room,
    part_in,
)
from glconv.webgpu.builder import WebGpuBuilder
from glconv.webgpu.compute import ComputeShader
from glconv.webgpu.grids import BoxRegion, Grid, Run
from glconv.webgpu.kernels.contraction import contract, inputs_of, least_cost
from glconv.webgpu.layout import VECTOR_BYTES, in_buffers
from glconv.webgpu.timing import copy_work, score

_TRANSFORM = TRANSFORMS[3]
_SIDE = len(_TRANSFORM.points)
_POINTS = _SIDE**2
_LANES = on_axis(5, CHANNEL_AXIS, 4)
_POINTS_BLOCK = on_axis(5, 1, _POINTS)
# A thread of the last dispatch takes one column of a tile, so that neighbours store side by side.
_COLUMN = (1, 1, 1, TILE, 1)
_THREADS = 64
BAND_BYTES = 128 * 2**20
"""The most that the points of one band may take, before and after their products."""

Square = Sequence[Sequence[Expr]]
Mix = Callable[[KernelShader, Array, Index, Sequence[Expr]], Expr]


def _product(direct: Contraction, rows: int) -> Contraction:
    """The matrix products for some rows of the output, on operands that have only shapes."""
    batch, _, outputs, _, columns = direct.shape
    tiles, outputs = covering((rows, columns), (TILE, TILE)), 4 * ceil_div(outputs, 4)
    points = Operand((batch, _POINTS, direct.depth, *tiles))
    filters = Operand((1, _POINTS, outputs, 1, 1, direct.depth))
    shape = (batch, _POINTS, outputs, *tiles)
    return Contraction("winograd-product", points, filters, shape, CHANNEL_AXIS)


def _vectors(contraction: Contraction) -> list[int]:
    """About how many vectors its input, its weights and its result have."""
    shapes = contraction.x.shape, contraction.weight.shape, contraction.shape
    return [ceil_div(math.prod(shape), 4) for shape in shapes]


def _bands(builder: WebGpuBuilder, direct: Contraction) -> list[range]:
    """The output's rows, in bands. There are none if even one row of tiles is too large."""
    points, filters, sums = _vectors(_product(direct, TILE))
    capacity = min(BAND_BYTES, builder.profile.binding_bytes) // VECTOR_BYTES
    is_whole = builder.layout(direct.shape, _LANES).parts == 1
    if max(points + sums, filters) > capacity or not is_whole:
        return []
    rows = direct.shape[-2]
    count = ceil_div(rows, TILE * (capacity // (points + sums)))
    step = TILE * ceil_div(rows, TILE * count)
    return [range(rows)[start : start + step] for start in range(0, rows, step)]


def _pays(builder: WebGpuBuilder, direct: Contraction, bands: Sequence[range]) -> bool:
    product = _product(direct, len(bands[0]))
    (x, weights, result), (points, filters, sums) = _vectors(direct), _vectors(product)
    transforms = (
        copy_work(points // _POINTS, _POINTS, _POINTS, x // len(bands) + points),
        copy_work(sums // _POINTS * TILE, _POINTS, TILE, sums + result // len(bands)),
    )
    band = least_cost(builder, product) + sum(score(builder.model, work) for work in transforms)
    once = score(builder.model, copy_work(filters // _POINTS, 9, _POINTS, weights + filters))
    return once + band * len(bands) < least_cost(builder, direct)


def _both_ways(
    shader: KernelShader, matrix: Array, square: Square, row: Index, column: Index, mix: Mix = mix
) -> Expr:
    """One value of `matrix @ square @ matrix.T`."""
    return mix(shader, matrix, row, [mix(shader, matrix, column, line) for line in square])


def _at_points(
    shader: KernelShader, matrix: Array, square: Square, vectors: Sequence[Coordinates]
) -> list[Expr]:
    """The values of `vectors`, whose second coordinate is their point."""
    return [_both_ways(shader, matrix, square, *shader.divide(at[1], _SIDE)) for at in vectors]


def _transform_inputs(
    builder: Builder, direct: Contraction, inputs: Vectors, shape: Shape, first_row: int
) -> Stored:
    (top, left), image = direct.window.before, direct.x.shape[-2:]
    before = top - first_row, left

    def body(shader: KernelShader, vectors: Sequence[Coordinates]) -> list[Expr]:
        batch, _, slice, *tile = vectors[0]

        def pixel(*steps: int) -> Expr:
            at = [
                c * TILE + step - shader.size(pad)
                for c, step, pad in zip(tile, steps, before, strict=True)
            ]
            value = inputs.fetch(shader, (batch, ZERO, slice, *at))
            return shader.select(inside(shader, at, image), value, ZEROS)

        patch = [[pixel(row, column) for column in range(_SIDE)] for row in range(_SIDE)]
        return _at_points(shader, _TRANSFORM.of_inputs, patch, vectors)

    points = builder.allocate(builder.layout(shape, _LANES, order=(1, 2, 0, 3, 4)))
    label = f"winograd-in {format_shape(direct.x.shape)}"
    builder.launch(points, label, body, block=_POINTS_BLOCK)
    return points


def _transform_filter(
    builder: Builder, direct: Contraction, weights: StoredWeights, shape: Shape
) -> Stored:
    outputs = direct.shape[CHANNEL_AXIS]

    def body(shader: KernelShader, vectors: Sequence[Coordinates]) -> list[Expr]:
        _, _, slice, _, _, channel = vectors[0]
        is_output = [shader.within(slice * 4 + lane, None, outputs) for lane in range(4)]

        def tap(*offset: int) -> Expr:
            own, first = (
                weights.column(
                    shader, (ZERO, ZERO, at, ZERO, ZERO), channel, (*map(Index, offset),)
                )
                for at in (slice, ZERO)
            )
            # Spare lanes get real filters, so that a test for cancellation has four to judge by.
            return shader.select_lanes(is_output, own, first)

        taps = [[tap(row, column) for column in range(3)] for row in range(3)]
        return _at_points(shader, _TRANSFORM.of_taps, taps, vectors)

    filters = builder.allocate(builder.weight_layout(shape, CHANNEL_AXIS, 5, range(6)))
    label = f"winograd-filter {format_shape((outputs, direct.depth))}"
    builder.launch(filters, label, body, block=(*_POINTS_BLOCK, 1))
    return filters


def _largest_term(shader: KernelShader, matrix: Array, row: Index, values: Sequence[Expr]) -> Expr:
    """As `mix`, but it gives the size of the largest term instead of their sum."""
    terms = (
        mix(shader, np.abs(matrix[:, [place]]), row, [abs(value)])
        for place, value in enumerate(values)
    )
    return shader.let("size", reduce(partial(builtin, "max"), terms))


def _sum_directly(
    direct: Contraction,
    inputs: Vectors,
    weights: StoredWeights,
    shader: KernelShader,
    vectors: Sequence[Coordinates],
) -> Sequence[Expr]:
    spans = [range(1), range(3), range(direct.slices)]
    return sum_products(shader, direct, inputs, weights, vectors, spans, (3, 1, 1))


def _write_outputs(
    direct: Contraction,
    products: Stored,
    sum_directly: Callable[[KernelShader, Sequence[Coordinates]], Sequence[Expr]],
    epilogue: Epilogue,
    band_start: int,
    region: BoxRegion,
) -> ComputeShader:
    shader, layout, matrix = ComputeShader(region), region.layout, _TRANSFORM.to_outputs
    batch, _, slice, first_row, column = first = shader.own_share().first
    top = shader.divide(first_row - band_start, TILE)[0]
    left, place = shader.divide(column, TILE, ("tile", "place"))
    square = [
        [products.fetch(shader, (batch, Index(start + n), slice, top, left)) for n in range(_SIDE)]
        for start in range(0, _POINTS, _SIDE)
    ]
    vectors, rows = box_from(first, _COLUMN, layout.order), [Index(n) for n in range(TILE)]
    sums = [shader.declare("sum", _both_ways(shader, matrix, square, row, place)) for row in rows]
    sizes = [_both_ways(shader, matrix, square, row, place, _largest_term) for row in rows]
    are_pixels = [inside(shader, vector[-2:], direct.shape[-2:]) for vector in vectors]
    doubt = is_doubtful(sums, sizes, are_pixels, epilogue.limit)
    with shader.when(doubt, is_rare=True, is_sealed=True):
        for total, value in zip(sums, sum_directly(shader, vectors), strict=True):
            shader.assign(total, value)
    for vector, total in zip(vectors, sums, strict=True):
        shader.store(vector, epilogue.apply(shader, layout, vector, total))
    return shader


def _winograd(
    builder: WebGpuBuilder, direct: Contraction, epilogue: Epilogue, bands: Sequence[range]
) -> Stored:
    wide = builder.widened()  # the transforms would magnify the rounding of half floats
    inputs, weights = inputs_of(builder, direct, is_lazy=True), StoredWeights(builder, direct)
    filters = _transform_filter(wide, direct, weights, _product(direct, TILE).weight.shape)
    sum_directly = partial(_sum_directly, direct, inputs, weights)
    result = builder.allocate(layout := in_buffers(builder.layout(direct.shape, _LANES)))
    *outer, _, columns = layout.part_spans(0)
    grid = Grid(_COLUMN, (Run(layout.order, _THREADS),))
    for rows in bands:
        product = _product(direct, in_room(part_in(rows, direct.shape[-2]), len(rows)))
        at_points = wide.with_batch_on(-len(product.shape))
        points = _transform_inputs(at_points, direct, inputs, product.x.shape, rows.start)
        products = contract(
            at_points, replace(product, x=points, weight=filters), Epilogue(product.shape)
        )
        builder.launch_regions(
            [(result.parts.ids[0], BoxRegion(layout, 0, (*outer, rows, columns), grid))],
            partial(_write_outputs, direct, products, sum_directly, epilogue, rows.start),
            f"winograd-out {format_shape(epilogue.shape)}",
        )
    return result


def _suits(window: Window, filter: Shape) -> bool:
    groups, outputs, inputs = filter[:3]
    is_plain = window.kernel == (3, 3) and {*window.stride, *window.dilation} == {1}
    is_dense = groups == 1 and min(inputs, outputs) >= 4 and not window.transposed
    return is_plain and is_dense and 9 * inputs <= 4 * MAX_TERMS


def auto(builder: Builder, op: Conv, x: Operand, weight: Operand, epilogue: Epilogue) -> Stored:
    """Winograd's algorithm where it pays, and else the plain sum."""
    assert isinstance(builder, WebGpuBuilder)
    if builder.model.is_gpu and _suits(op.window, weight.shape):
        direct = contraction_of(op, x, weight, epilogue.shape)
        if (bands := _bands(builder, direct)) and _pays(builder, direct, bands):
            return _winograd(builder, direct, epilogue, bands)
    return matmul.pointwise_or_direct(builder, op, x, weight, epilogue)
