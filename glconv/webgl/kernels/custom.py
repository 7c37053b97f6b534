"""Wraps a user's GLSL, which speaks of single values at logical coordinates, in a shader."""

from __future__ import annotations

import re
from collections.abc import Sequence

from glconv.arrays import Shape
from glconv.boxes import format_shape
from glconv.graph.nodes import Custom
from glconv.webgl.kernels.builder import Builder
from glconv.webgl.kernels.operands import Operand, Stored
from glconv.webgl.layout import addressing
from glconv.webgl.layout.addressing import Coordinates
from glsl import Index, Shader


def _shape_constants(shader: Shader, name: str, shape: Shape) -> None:
    for axis, extent in enumerate(shape):
        shader.do(f"const int {name}_shape{axis} = {extent};")


def _define_reader(shader: Shader, name: str, operand: Operand) -> None:
    """`float read_<name>(int, ...)`, which is zero outside the tensor."""
    parameters = ", ".join(f"int i{axis}" for axis in range(len(operand.shape)))
    with shader.function(f"float read_{name}({parameters})"):
        point: list[Index] = []
        for axis, extent in enumerate(operand.shape):
            shader.do(f"if (i{axis} < 0 || i{axis} >= {extent}) return 0.0;")
            point.append(shader.index(f"at{axis}", f"float(i{axis})", 0, extent - 1))
        value = operand.read(shader, (tuple(point),) * 4) if all(operand.shape) else shader.splat(0)
        shader.do(f"return {value}.x;")


def custom(builder: Builder, op: Custom, operands: Sequence[Operand], shape: Shape) -> Stored:
    layout = builder.layout_like(None, shape)

    def body(shader: Shader, texels: Sequence[Coordinates]) -> list[str]:
        for name, operand in zip(op.inputs, operands, strict=True):
            _define_reader(shader, name, operand)
        parameters = ", ".join(f"int {name}" for name in op.coordinates)
        with shader.function(f"float kernel_value({parameters})"):
            _shape_constants(shader, "output", shape)
            for name, operand in zip(op.inputs, operands, strict=True):
                _shape_constants(shader, name, operand.shape)
            shader.do(op.body)
        values = []
        for point in addressing.points_of(layout, texels[0]):
            arguments = ", ".join(f"int({shader.name(coordinate)})" for coordinate in point)
            values.append(shader.let("float", "value", f"kernel_value({arguments})"))
        if re.search(r"\b(for|while)\b", op.body):
            shader.guard_loops()
        return [shader.let("vec4", "values", f"vec4({', '.join(values)})")]

    result = builder.allocate(layout)
    builder.draw(result, f"custom {op.name} to {format_shape(shape)}", body)
    return result
