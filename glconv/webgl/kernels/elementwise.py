"""Elementwise functions: on their own, before a reduction, or in another kernel's epilogue."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from glconv.arrays import Shape
from glconv.webgl.kernels.builder import Builder
from glconv.webgl.kernels.operands import Operand, Stored
from glconv.webgl.layout import Layout, addressing
from glconv.webgl.layout.addressing import Coordinates, Points
from glsl import ZERO, Shader

FUNCTIONS = {
    "copy": "{0}",
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0} * {1}",
    "divide": "{0} / {1}",
    "power": "pow_of({0}, {1})",
    "maximum": "max_of({0}, {1})",
    "minimum": "min_of({0}, {1})",
    "negative": "-{0}",
    "abs": "abs({0})",
    "sign": "keep_nan({0}, sign({0}))",
    "floor": "floor({0})",
    "ceil": "ceil({0})",
    "rint": "round_of({0})",
    "sqrt": "sqrt({0})",
    "exp": "exp_of({0})",
    "expm1": "expm1_of({0})",
    "log": "log_of({0})",
    "sin": "sin({0})",
    "cos": "cos({0})",
    "erf": "erf_of({0})",
    "tanh": "tanh_of({0})",
    "sigmoid": "sigmoid_of({0})",
    "softplus": "softplus_of({0})",
    "relu": "relu_of({0})",
    "if_negative": "choose(lessThan({0}, vec4(0.0)), {1}, {0})",
    "less": "vec4(lessThan({0}, {1}))",
    "less_equal": "vec4(lessThanEqual({0}, {1}))",
    "equal": "vec4(equal({0}, {1}))",
    "where": "choose(notEqual({0}, vec4(0.0)), {1}, {2})",
}
"""GLSL on vec4s. The names are NumPy's, where it has the function."""


class Computed(Operand):
    """A function of other operands, worked out by whoever reads it."""

    def __init__(self, function: str, sources: Sequence[Operand], shape: Shape) -> None:
        super().__init__(shape, sources)
        self.function = function
        guides = (source.guide() for source in sources if source.shape == shape)
        self._guide = next(filter(None, guides), None)

    def guide(self) -> Layout | None:
        return self._guide

    def _read(self, shader: Shader, points: Points) -> str:
        values = [x.read(shader, self._broadcast(points, x.shape)) for x in self.sources]
        return shader.let("vec4", "value", FUNCTIONS[self.function].format(*values))

    def _broadcast(self, points: Points, shape: Shape) -> Points:
        if shape == self.shape:
            return points
        skipped = len(self.shape) - len(shape)
        return tuple(
            tuple(ZERO if extent == 1 else point[skipped + a] for a, extent in enumerate(shape))
            for point in points
        )


class _Slot(Operand):
    """Stands for the texel that a kernel has just computed."""

    value = ""

    def _read(self, shader: Shader, points: Points) -> str:
        return self.value


class Epilogue:
    """Elementwise work that a kernel does on its result, before it writes it."""

    def __init__(self, shape: Shape, attach: Callable[[Operand], Operand] = lambda y: y) -> None:
        self.shape = shape
        """Of the result. The kernel may work in a reshape of it."""
        self.attach = attach
        self._slot = _Slot(shape)
        self._result = attach(self._slot)
        self.is_empty = self._result is self._slot

    def apply(self, shader: Shader, layout: Layout, texel: Coordinates, value: str) -> str:
        self._slot.value = value
        return self._result.reshape(layout.shape).read(shader, addressing.points_of(layout, texel))


def materialize(builder: Builder, operand: Operand, label: str) -> Stored:
    """Draw `operand` in the layout in which it is cheapest to read."""
    guide = operand.guide()
    return builder.copy(operand, builder.layout_like(guide, (guide or operand).shape), label)
