"""Wraps a user's code, which speaks of single values at logical coordinates, in a shader."""

from __future__ import annotations

import re
from collections.abc import Sequence

from glconv.arrays import Shape
from glconv.boxes import format_shape
from glconv.errors import ArgumentError
from glconv.graph.nodes import Custom
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import Coordinates, points_of
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.operands import Operand, Stored
from glconv.shader import Expr, Type
from glconv.shader.expressions import ZEROS, Name, cast, literal, vec4, whole_number
from glconv.shader.statements import named_constant, returning, verbatim
from glconv.sizes.extents import (
    has_open,
    size_of,
)


def _whole(extent: int) -> Expr:
    if has_open([extent]):
        return cast(Type.INT, whole_number(size_of(extent)))
    return literal(extent, Type.INT)


def _define_reader(shader: KernelShader, name: str, operand: Operand) -> None:
    """Define `read_<name>(i, j, ...)`, which gives a float, and zero outside the tensor."""
    parameters = [Name(Type.INT, f"i{axis}") for axis in range(len(operand.shape))]
    with shader.function(f"read_{name}", Type.FLOAT, parameters):
        point = []
        for position, extent in zip(parameters, operand.shape, strict=True):
            with shader.when((position < 0) | (position >= _whole(extent))):
                shader.do(returning(literal(0.0)))
            point.append(shader.index("at", position, 0, extent - 1))
        value = operand.read(shader, (tuple(point),) * 4) if all(operand.shape) else ZEROS
        shader.do(returning(value.lanes("x")))


def custom(builder: Builder, op: Custom, operands: Sequence[Operand], shape: Shape) -> Stored:
    layout = builder.layout_like(None, shape)
    shapes = {"output": shape, **{n: x.shape for n, x in zip(op.inputs, operands, strict=True)}}

    def body(shader: KernelShader, vectors: Sequence[Coordinates]) -> list[Expr]:
        if (text := dict(op.bodies).get(shader.language)) is None:
            raise ArgumentError(
                f"kernel {op.name} has no {shader.language.upper()} body, so it cannot run on "
                f"{builder.target.name}: give it one with {shader.language}="
            )
        for name, operand in zip(op.inputs, operands, strict=True):
            _define_reader(shader, name, operand)
        coordinates = [Name(Type.INT, name) for name in op.coordinates]
        with shader.function("kernel_value", Type.FLOAT, coordinates) as kernel_value:
            for name, extents in shapes.items():
                for axis, extent in enumerate(extents):
                    shader.do(named_constant(f"{name}_shape{axis}", _whole(extent)))
            shader.do(verbatim(text))
        values = [
            shader.let("value", kernel_value(*(cast(Type.INT, shader.name(c)) for c in point)))
            for point in points_of(layout, vectors[0])
        ]
        result = shader.let("values", vec4(*values))
        has_loops = re.search(r"\b(for|while|loop)\b", text)
        return [shader.guard_loops(result) if has_loops else result]

    result = builder.allocate(layout)
    builder.launch(result, f"custom {op.name} to {format_shape(shape)}", body)
    return result
