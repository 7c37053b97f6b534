"""Winograd's algorithm in both directions: 4x4 outputs from 36 products instead of 144.

One dispatch turns each 6x6 patch of the input into its values at 36 points. A matrix product for
each point follows, and the last dispatch turns 36 sums into 16 outputs. A large image is taken in
bands of rows, so that its points need little memory.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from glconv.arrays import Shape
from glconv.boxes import ceil_div, format_shape, on_axis
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import Coordinates, inside
from glconv.lowering.elementwise import Epilogue
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.kernels.contraction import Contraction, StoredWeights
from glconv.lowering.kernels.direct import CHANNEL_AXIS
from glconv.lowering.kernels.winograd_points import TILE, mix
from glconv.lowering.operands import Operand, Stored, Vectors
from glconv.shader import ZERO, Expr, Index
from glconv.shader.expressions import ZEROS
from glconv.sizes.extents import covering, in_room, part_in
from glconv.webgpu.builder import WebGpuBuilder
from glconv.webgpu.compute import ComputeShader
from glconv.webgpu.grids import BoxRegion, Grid, Run
from glconv.webgpu.kernels.contraction import contract, inputs_of, least_cost
from glconv.webgpu.kernels.winograd.filters import (
    SIDE,
    TRANSFORM,
    filter_cost,
    filter_shape,
    transform_filter,
)
from glconv.webgpu.kernels.winograd.outputs import COLUMN, Outputs, largest_term
from glconv.webgpu.layout import VECTOR_BYTES, in_buffers
from glconv.webgpu.timing import copy_work, score

_POINTS = SIDE**2
_THREADS = 64
BAND_BYTES = 128 * 2**20
"""The most that the points of one band may take, before and after their products."""


def _product(direct: Contraction, rows: int) -> Contraction:
    """The matrix products for some rows of the output, on operands that have only shapes."""
    batch, *_, columns = direct.shape
    tiles, filters = covering((rows, columns), (TILE, TILE)), filter_shape(direct, _POINTS)
    points = Operand((batch, _POINTS, direct.depth, *tiles))
    shape = (batch, _POINTS, filters[CHANNEL_AXIS], *tiles)
    return Contraction("winograd-product", points, Operand(filters), shape, CHANNEL_AXIS)


def _vectors(contraction: Contraction) -> list[int]:
    """About how many vectors its input, its weights and its result have."""
    shapes = contraction.x.shape, contraction.weight.shape, contraction.shape
    return [ceil_div(math.prod(shape), 4) for shape in shapes]


def _bands(builder: WebGpuBuilder, direct: Contraction) -> list[range]:
    """The output's rows, in bands. There are none if even one row of tiles is too large."""
    points, filters, sums = _vectors(_product(direct, TILE))
    capacity = min(BAND_BYTES, builder.profile.binding_bytes) // VECTOR_BYTES
    is_whole = builder.layout(direct.shape, direct.lanes).parts == 1
    if max(points + sums, filters) > capacity or not is_whole:
        return []
    rows = direct.shape[-2]
    count = ceil_div(rows, TILE * (capacity // (points + sums)))
    step = TILE * ceil_div(rows, TILE * count)
    return [range(rows)[start : start + step] for start in range(0, rows, step)]


def cost(builder: WebGpuBuilder, direct: Contraction) -> float:
    """It is infinite where this form cannot run the layer."""
    if not (bands := _bands(builder, direct)):
        return math.inf
    product = _product(direct, len(bands[0]))
    (x, _, result), (points, _, sums) = _vectors(direct), _vectors(product)
    transforms = (
        copy_work(points // _POINTS, _POINTS, _POINTS, x // len(bands) + points),
        copy_work(sums // _POINTS * TILE, _POINTS, TILE, sums + result // len(bands)),
    )
    band = least_cost(builder, product) + sum(score(builder.model, work) for work in transforms)
    return filter_cost(builder, direct, _POINTS) + band * len(bands)


def _transform_inputs(
    builder: Builder, direct: Contraction, inputs: Vectors, shape: Shape, first_row: int
) -> Stored:
    (top, left), image = direct.window.before, direct.x.shape[-2:]
    before, matrix = (top - first_row, left), TRANSFORM.of_inputs

    def body(shader: KernelShader, vectors: Sequence[Coordinates]) -> list[Expr]:
        batch, _, slice, *tile = vectors[0]

        def pixel(*steps: int) -> Expr:
            at = [
                c * TILE + step - shader.size(pad)
                for c, step, pad in zip(tile, steps, before, strict=True)
            ]
            value = inputs.fetch(shader, (batch, ZERO, slice, *at))
            return shader.select(inside(shader, at, image), value, ZEROS)

        def at_point(row: Index, column: Index) -> Expr:
            return mix(shader, matrix, row, [mix(shader, matrix, column, line) for line in patch])

        patch = [[pixel(row, column) for column in range(SIDE)] for row in range(SIDE)]
        return [at_point(*shader.divide(vector[1], SIDE)) for vector in vectors]

    points = builder.allocate(builder.layout(shape, direct.lanes, order=(1, 2, 0, 3, 4)))
    label = f"winograd-in {format_shape(direct.x.shape)}"
    builder.launch(points, label, body, block=on_axis(5, 1, _POINTS))
    return points


def _write_outputs(
    outputs: Outputs, products: Stored, band_start: int, region: BoxRegion
) -> ComputeShader:
    shader, matrix = ComputeShader(region), TRANSFORM.to_outputs
    batch, _, slice, first_row, column = first = shader.own_share().first
    top = shader.divide(first_row - band_start, TILE)[0]
    left, place = shader.divide(column, TILE, ("tile", "place"))
    square = [
        [products.fetch(shader, (batch, Index(start + n), slice, top, left)) for n in range(SIDE)]
        for start in range(0, _POINTS, SIDE)
    ]
    at_points = [mix(shader, matrix, place, line) for line in square]
    sizes = [largest_term(shader, matrix, place, line) for line in square]
    outputs.write_column(shader, first, at_points, sizes)
    return shader


def convolve(builder: WebGpuBuilder, direct: Contraction, epilogue: Epilogue) -> Stored:
    inputs, weights = inputs_of(builder, direct, is_lazy=True), StoredWeights(builder, direct)
    filters = transform_filter(builder, direct, weights, TRANSFORM.of_taps, range(6))
    outputs = Outputs(direct, inputs, weights, epilogue)
    result = builder.allocate(layout := in_buffers(builder.layout(direct.shape, direct.lanes)))
    *outer, _, columns = layout.part_spans(0)
    grid = Grid(COLUMN, (Run(layout.order, _THREADS),))
    for rows in _bands(builder, direct):
        product = _product(direct, in_room(part_in(rows, direct.shape[-2]), len(rows)))
        # The transforms would magnify the rounding of half floats.
        at_points = builder.widened().with_batch_on(-len(product.shape))
        points = _transform_inputs(at_points, direct, inputs, product.x.shape, rows.start)
        products = contract(
            at_points, replace(product, x=points, weight=filters), Epilogue(product.shape)
        )
        builder.launch_regions(
            [(result.parts.ids[0], BoxRegion(layout, 0, (*outer, rows, columns), grid))],
            partial(_write_outputs, outputs, products, rows.start),
            f"winograd-out {format_shape(epilogue.shape)}",
        )
    return result
