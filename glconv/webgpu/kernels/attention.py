"""Attention in one dispatch, which never stores its scores.

A workgroup takes some queries, and goes through the keys in steps. In each step its threads first
divide the keys among them, and put the exponentials of their scores in workgroup memory. Then they
divide the features among them, and add the values, weighted by those exponentials, to their sums.
Softmax needs each query's largest score, which is known only at the end. So the exponentials are
relative to the largest so far, and the sums are scaled down whenever that grows.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import NamedTuple

from glconv.arrays import Shape
from glconv.boxes import ceil_div, divisors, format_shape, on_axis
from glconv.graph import Value
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import Coordinates
from glconv.lowering.elementwise import Epilogue
from glconv.lowering.kernels.accumulate import MAX_TERMS
from glconv.lowering.kernels.reduce import across_lanes
from glconv.lowering.lazy_inputs import has_lanes_on
from glconv.lowering.operands import Operand, Stored
from glconv.lowering.target import Expression
from glconv.shader import ZERO, Expr, Index
from glconv.shader.expressions import ZEROS, Name, builtin, splat, total_of, vec4
from glconv.shader.statements import BARRIER
from glconv.shader.transcendental import exp_of
from glconv.sizes.extents import (
    has_open,
    steps_over,
)
from glconv.target.layout import Layout
from glconv.webgpu.builder import WebGpuBuilder
from glconv.webgpu.compute import ComputeShader
from glconv.webgpu.grids import Grid, Run
from glconv.webgpu.kernels.sharing import combine_for_all

_LANES = "xyzw"
_LOWEST = -3.4028234e38
_MOST_FEATURES = 128
# The turns of a loop that are written out. With 1 or 8, an H200 took up to a third longer.
_UNROLL = 4
# This many queries keep a large GPU busy with eight threads for each block of them.
_MANY_QUERIES = 2**14


class Attention(NamedTuple):
    """`softmax(scores) @ values`, where `scores` is made elementwise from `queries @ keys`."""

    products: Value
    scores: Value
    weighted: Value
    """The product with the values."""
    output: Value
    """What is made elementwise from that."""


class _Tile(NamedTuple):
    across: int
    along: int
    """A workgroup has this many threads across the keys or features, and along the queries."""
    rows: int
    """A thread's queries. One vector holds a statistic for four of them."""
    slices: int
    """A thread's vectors of keys in one step."""

    @classmethod
    def for_result(cls, shape: Shape) -> _Tile:
        """The two tiles are the fastest of fourteen that were timed in transformers on an H200."""
        *queries, features = shape
        if features <= 32 or math.prod(queries) >= _MANY_QUERIES:
            return cls(across=8, along=8, rows=4, slices=1)
        return cls(across=16, along=4, rows=4, slices=2)

    @property
    def queries(self) -> int:
        return self.along * self.rows

    @property
    def step(self) -> int:
        """The vectors of keys in one step."""
        return self.across * self.slices

    @property
    def memory(self) -> int:
        return self.queries * self.step + self.queries * self.across // 4


def _row(shader: ComputeShader, matrix: Operand, at: Coordinates, slice: Index) -> Expr:
    """Four neighbours in the row `at` of a stack of matrices. Past the row's end they are zeros."""
    at = tuple(ZERO if n == 1 else c for c, n in zip(at, matrix.shape, strict=False))
    columns = [slice * 4 + lane for lane in range(4)]
    value = matrix.read(shader, tuple((*at, column) for column in columns))
    if matrix.shape[-1] % 4 == 0:
        return value
    exists = [shader.within(column, None, matrix.shape[-1]) for column in columns]
    return shader.select_lanes(exists, value, ZEROS)


def _plus_products(total: Expr, x: Expr, rows: Sequence[Expr]) -> Expr:
    return total_of([total, *(row * x.lanes(lane) for row, lane in zip(rows, _LANES, strict=True))])


def _in_fours(scalars: Sequence[Expr]) -> list[Expr]:
    return [vec4(*scalars[first : first + 4]) for first in range(0, len(scalars), 4)]


def _one_by_one(vectors: Sequence[Expr]) -> list[Expr]:
    return [vector.lanes(lane) for vector in vectors for lane in _LANES]


class _Writer:
    def __init__(
        self,
        tile: _Tile,
        matrices: Sequence[Operand],
        scoring: Epilogue,
        score_layout: Layout,
        shader: ComputeShader,
    ) -> None:
        """`matrices` are the queries, the keys and the values, with a token in each row."""
        self._tile, self._shader = tile, shader
        self._queries, self._keys, self._values = matrices
        self._scoring, self._score_layout = scoring, score_layout
        self._across, self._along = shader.divide(shader.thread, tile.along, ("across", "along"))
        self._rows = [
            shader.block_at([ZERO, self._along + row * tile.along, ZERO])[:-1]
            for row in range(tile.rows)
        ]
        self._stack = self._rows[0][:-1]
        self._count = self._keys.shape[-2]
        self._memory = shader.workgroup_array("shares", "shares", tile.queries * tile.step)

    def _place(self, slice: Index, row: int) -> Index:
        return slice * self._tile.queries + self._along + row * self._tile.along

    def _scores(self, slices: Sequence[Index]) -> list[list[Expr]]:
        """For each of the thread's queries, the scores of these vectors of keys."""
        shader, depth = self._shader, ceil_div(self._keys.shape[-1], 4)
        unroll = max(n for n in divisors(depth) if n <= _UNROLL)
        sums = [[shader.declare("product", ZEROS) for _ in slices] for _ in self._rows]
        with shader.loops(["feature"], [range(depth // unroll)]) as (turn,):
            for feature in (turn * unroll + extra for extra in range(unroll)):
                for place, slice in enumerate(slices):
                    keys = [
                        _row(shader, self._keys, (*self._stack, slice * 4 + key), feature)
                        for key in range(4)
                    ]
                    columns = [vec4(*(key.lanes(lane) for key in keys)) for lane in _LANES]
                    columns = [shader.let("keys", column) for column in columns]
                    for row, totals in zip(self._rows, sums, strict=True):
                        query = _row(shader, self._queries, row, feature)
                        shader.assign(totals[place], _plus_products(totals[place], query, columns))

        def score(row: Coordinates, slice: Index, product: Expr) -> Expr:
            value = self._scoring.apply(shader, self._score_layout, (*row, slice), product)
            exists = [shader.within(slice * 4 + key, None, self._count) for key in range(4)]
            return shader.select_lanes(exists, value, splat(-math.inf))

        return [
            [score(row, slice, total) for slice, total in zip(slices, totals, strict=True)]
            for row, totals in zip(self._rows, sums, strict=True)
        ]

    def _add_values(self, first: Index, features: Sequence[Index], sums: list[list[Name]]) -> None:
        """Add the values of the step whose first vector of keys is `first`."""
        shader, tile = self._shader, self._tile
        unroll = max(n for n in divisors(tile.step) if n <= _UNROLL)
        with shader.loops(["keys"], [range(tile.step // unroll)]) as (turn,):
            for slice in (turn * unroll + extra for extra in range(unroll)):
                keys = [(first + slice) * 4 + lane for lane in range(4)]
                tokens = [(*self._stack, key) for key in keys]
                matrices = [
                    [
                        shader.select(
                            shader.within(token[-1], None, self._count),
                            _row(shader, self._values, token, feature),
                            ZEROS,
                        )
                        for token in tokens
                    ]
                    for feature in features
                ]
                for row, totals in enumerate(sums):
                    at, size = self._place(slice, row), self._memory.detail.length
                    shares = shader.let("shares", shader.element(self._memory, at, size))
                    for total, matrix in zip(totals, matrices, strict=True):
                        shader.assign(total, _plus_products(total, shares, matrix))

    def _for_all(self, vectors: Sequence[Expr], merge: Callable[[Expr, Expr], Expr]) -> list[Expr]:
        """Combine the lanes of each query's vector, and then the threads that have that query."""
        shader = self._shader
        own = _in_fours([across_lanes(shader, vector, merge).lanes("x") for vector in vectors])
        return combine_for_all(shader, self._tile.across, self._across, self._along, own, merge)

    def write(self, epilogue: Epilogue) -> None:
        shader, tile, layout = self._shader, self._tile, self._shader.region.layout
        count, larger = shader.region.grid.block[-1], partial(builtin, "max")
        features = [self._across * count + extra for extra in range(count)]
        sums = [[shader.declare("sum", ZEROS) for _ in features] for _ in self._rows]
        totals = [shader.declare("total", ZEROS) for _ in self._rows]
        # It starts finite, so that a step whose keys are all hidden gives zeros, and not NaNs.
        largest = [shader.declare("largest", splat(_LOWEST)) for _ in range(tile.rows // 4)]
        steps = steps_over(self._count, 4 * tile.step)
        with shader.loops(["step"], [range(steps)], ends={0: steps}) as (step,):
            own = [self._across * tile.slices + extra for extra in range(tile.slices)]
            scores = self._scores([step * tile.step + slice for slice in own])
            peaks = [shader.let("peak", reduce(larger, row)) for row in scores]
            factors = []
            for old, peak in zip(largest, self._for_all(peaks, larger), strict=True):
                new = shader.let("raised", larger(old, peak))
                factors.append(shader.let("factor", exp_of(old - new)))
                shader.assign(old, new)
            rows = zip(scores, _one_by_one(largest), _one_by_one(factors), strict=True)
            for row, (vectors, peak, factor) in enumerate(rows):
                shares = [shader.let("share", exp_of(vector - peak)) for vector in vectors]
                for slice, share in zip(own, shares, strict=True):
                    shader.set_element(self._memory, self._place(slice, row), share)
                shader.assign(totals[row], total_of([totals[row] * factor, *shares]))
                for total in sums[row]:
                    shader.assign(total, total * factor)
            shader.do(BARRIER)
            self._add_values(step * tile.step, features, sums)
        wholes = _one_by_one(self._for_all(totals, Expr.__add__))
        for at, row_sums, whole in zip(self._rows, sums, wholes, strict=True):
            for feature, total in zip(features, row_sums, strict=True):
                value = shader.let("value", total / whole)
                shader.store((*at, feature), epilogue.apply(shader, layout, (*at, feature), value))


def attention_kernel(
    pattern: Attention, builder: Builder, expression: Expression
) -> Callable[[Builder], Stored] | None:
    assert isinstance(builder, WebGpuBuilder)
    products, scores, weighted, output = pattern
    rank, profile, tile = len(output.extents), builder.profile, _Tile.for_result(output.extents)
    queries, keys, values = (expression(x, {}) for x in (*products.inputs, weighted.inputs[1]))
    keys = keys.transpose((*range(rank - 2), rank - 1, rank - 2))
    lanes, order = on_axis(rank, -1, 4), (*range(rank - 2), rank - 1, rank - 2)
    if (
        max(keys.shape[-1], values.shape[-1]) > _MOST_FEATURES
        or has_open([keys.shape[-1], values.shape[-1]])
        or not 0 < keys.shape[-2] <= 2 * MAX_TERMS
        or products.extents[:-1] != output.extents[:-1]
        or 16 * tile.memory > profile.workgroup_bytes
        or any(builder.layout(x.shape, lanes).parts != 1 for x in (queries, keys, values))
        or builder.layout(output.extents, lanes).parts != 1
    ):
        return None

    def epilogue(anchor: Value, result: Value) -> Epilogue:
        return Epilogue(anchor.extents, lambda y: expression(result, {anchor: y}), result)

    def kernel(builder: Builder) -> Stored:
        assert isinstance(builder, WebGpuBuilder)
        matrices = [
            x
            if has_lanes_on(x, -1)
            else builder.store(x, builder.layout(x.shape, lanes, order=order), "x")
            for x in (queries, keys, values)
        ]
        result = builder.allocate(builder.layout(output.extents, lanes, order=order))
        block = on_axis(rank, -1, ceil_div(result.layout.vectors[-1], tile.across))
        runs = (
            Run((rank - 1,), tile.across),
            Run((rank - 2,), tile.along, tile.rows),
            Run(order[:-2], 1),
        )
        writer = partial(
            _Writer,
            tile,
            matrices,
            epilogue(products, scores),
            builder.layout(scores.extents, lanes),
        )
        label = f"attention {format_shape(queries.shape)} to {keys.shape[-2]} keys"
        builder.dispatch(
            result,
            label,
            Grid(block, runs),
            lambda shader: writer(shader).write(epilogue(weighted, output)),
        )
        return result

    return kernel
