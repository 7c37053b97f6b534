"""A bilinear resize in one pass.

The graph blends along one axis and then along the other, with a table of positions and one of
weights for each tap. Here each axis has a single table, so that one shader can bind them all.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from glconv.arrays import Array
from glconv.graph import Value, build, nodes
from glconv.graph.precision import function_of
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import Coordinates
from glconv.lowering.elementwise import Computed, materialize
from glconv.lowering.gather import Remapped
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.operands import Operand, Stored
from glconv.lowering.target import Expression
from glconv.lowering.uploads import Constant
from glconv.shader import Condition, Index
from glconv.shader.index import EXACT
from glconv.sizes.extents import has_open


class Blend(NamedTuple):
    """Along `axis`, each value of `result` is a weighted sum of two of `source`."""

    result: Value
    source: Value
    axis: int
    taps: Sequence[Value]
    table: Array
    """For each output: the two positions, and then their weights."""


def as_blend(value: Value) -> Blend | None:
    """The blend that ends in `value`, if there is one and its sizes are fixed."""
    if function_of(value) != "add" or any(function_of(x) != "multiply" for x in value.inputs):
        return None
    taps, places, positions, weights = [], set(), [], []
    for tap, weight in (term.inputs for term in value.inputs):
        if not isinstance(tap.op, nodes.Gather) or not isinstance(weight.op, nodes.Constant):
            return None
        (source,), axis, indices = tap.inputs, tap.op.axis, tap.op.indices
        along_axis = (indices.size, *[1] * (tap.ndim - axis - 1))
        is_along_axis = weight.op.array.size == indices.size > 0 and (
            weight.shape[-len(along_axis) :] == along_axis
        )
        if not is_along_axis or tap.shape != value.shape or has_open(source.extents):
            return None
        if indices.min() < 0 or indices.max() >= min(source.shape[axis], EXACT):
            return None
        taps.append(tap)
        places.add((source, axis))
        positions.append(indices.ravel())
        weights.append(weight.op.array.ravel())
    table = np.stack(positions + weights, axis=1).astype(np.float32)
    return Blend(value, source, axis, taps, table) if len(places) == 1 else None


def _blended(builder: Builder, x: Operand, blend: Blend) -> Operand:
    axis, shape = blend.axis, blend.result.extents
    constant = Constant(builder, build.constant(blend.table))
    table = builder.store(constant, builder.table_layout(constant.shape, (1, 4)), "taps")

    def term(tap: int) -> Operand:
        def source(shader: KernelShader, point: Coordinates) -> tuple[Coordinates, Condition]:
            entry = table.read(shader, ((point[axis], Index(tap)),) * 4).lanes("x")
            position = shader.index("source", entry, 0, x.shape[axis] - 1)
            return (*point[:axis], position, *point[axis + 1 :]), True

        weight = Remapped([table], shape, lambda _, point: ((point[axis], Index(2 + tap)), True))
        return Computed("multiply", [Remapped([x, table], shape, source), weight], shape)

    return Computed("add", [term(0), term(1)], shape)


def bilinear_kernel(
    first: Blend, second: Blend, output: Value, _: Builder, expression: Expression
) -> Callable[[Builder], Stored]:
    """`second` blends the result of `first`, and `output` is made elementwise from its own."""

    def kernel(builder: Builder) -> Stored:
        resized = _blended(builder, _blended(builder, expression(first.source, {}), first), second)
        return materialize(builder, expression(output, {second.result: resized}), "bilinear")

    return kernel
