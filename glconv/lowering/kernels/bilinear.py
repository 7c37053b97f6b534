"""A bilinear resize in one pass.

The graph blends along one axis and then along the other, with a table of positions and one of
weights for each tap. Here each axis has a single table, so that one shader can bind them all.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from glconv.boxes import on_axis
from glconv.graph import Value, build, nodes, remaps
from glconv.graph.precision import function_of
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import Coordinates
from glconv.lowering.elementwise import Computed, materialize
from glconv.lowering.gather import Remapped
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.operands import Operand, Stored
from glconv.lowering.target import Expression
from glconv.lowering.uploads import Constant, table
from glconv.shader import Condition
from glconv.shader.index import EXACT
from glconv.sizes import POSITION, equal, low_of
from glconv.sizes.extents import derived, size_of
from glconv.sizes.formulas import at_position


class Blend(NamedTuple):
    """Along `axis`, each value of `result` is a weighted sum of two of `source`."""

    result: Value
    source: Value
    axis: int
    taps: Sequence[Value]
    columns: Sequence[Any]
    """The two positions of each output, and then their weights: all arrays, or all formulas."""


def _columns_of(tap: Value, weight: Value) -> tuple[Any, Any] | None:
    """The positions and weights of a tap that stays inside its axis."""
    if not isinstance(op := tap.op, nodes.Gather | nodes.Remap):
        return None
    along_axis = on_axis(tap.ndim, op.axis, tap.shape[op.axis])
    room = tap.inputs[0].extents[op.axis]
    if (1,) * (tap.ndim - weight.ndim) + weight.shape != along_axis:
        return None
    while isinstance(weight.op, nodes.Reshape | nodes.Transpose):
        (weight,) = weight.inputs
    match op, weight.op:
        case nodes.Gather(indices=indices), nodes.Constant(array) if indices.size:
            if indices.min() >= 0 and indices.max() < min(low_of(size_of(room)), EXACT):
                return indices.ravel(), array.ravel()
        case nodes.Remap(places=places, border="edge"), nodes.Table(formula) if room <= EXACT:
            return remaps.bordered(places, size_of(room), "edge"), formula
    return None


def as_blend(value: Value) -> Blend | None:
    """The blend that ends in `value`, if there is one."""
    if function_of(value) != "add" or any(function_of(x) != "multiply" for x in value.inputs):
        return None
    taps = [term.inputs[0] for term in value.inputs]
    first, second = (_columns_of(*term.inputs) for term in value.inputs)
    if first is None or second is None or any(tap.shape != value.shape for tap in taps):
        return None
    op, other = (tap.op for tap in taps)
    assert isinstance(op, nodes.Gather | nodes.Remap)
    if not isinstance(other, type(op)) or (op.axis, taps[0].inputs) != (other.axis, taps[1].inputs):
        return None
    columns = first[0], second[0], first[1], second[1]
    return Blend(value, taps[0].inputs[0], op.axis, taps, columns)


def _interleaved(builder: Builder, columns: Sequence[Any], length: int) -> Stored:
    """A vector with the four numbers of each output side by side."""
    if isinstance(columns[0], np.ndarray):
        rows = Constant(builder, build.constant(np.stack(columns, 1).astype(np.float32).ravel()))
        return builder.store(rows, builder.table_layout(rows.shape, [4]), "taps")
    formula = sum(
        equal(POSITION % 4, number) * at_position(column, POSITION // 4)
        for number, column in enumerate(columns)
    )
    return table(builder, formula, derived(lambda size: 4 * size, length))


def _blended(builder: Builder, x: Operand, blend: Blend) -> Operand:
    axis, shape = blend.axis, blend.result.extents
    rows = _interleaved(builder, blend.columns, shape[axis])

    def term(tap: int) -> Operand:
        def source(shader: KernelShader, point: Coordinates) -> tuple[Coordinates, Condition]:
            entry = rows.read(shader, ((point[axis] * 4 + tap,),) * 4).lanes("x")
            position = shader.index("source", entry, 0, x.shape[axis] - 1)
            return (*point[:axis], position, *point[axis + 1 :]), True

        weight = Remapped([rows], shape, lambda _, point: ((point[axis] * 4 + 2 + tap,), True))
        return Computed("multiply", [Remapped([x, rows], shape, source), weight], shape)

    return Computed("add", [term(0), term(1)], shape)


def bilinear_kernel(
    first: Blend, second: Blend, output: Value, _: Builder, expression: Expression
) -> Callable[[Builder], Stored]:
    """`second` blends the result of `first`, and `output` is made elementwise from its own."""

    def kernel(builder: Builder) -> Stored:
        resized = _blended(builder, _blended(builder, expression(first.source, {}), first), second)
        return materialize(builder, expression(output, {second.result: resized}), "bilinear")

    return kernel
