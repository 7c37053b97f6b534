"""Elementwise functions: on their own, before a reduction, or in another kernel's epilogue."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence

import numpy as np

from glconv.arrays import Shape
from glconv.graph import Value
from glconv.graph.bounds import magnitude_of
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import (
    Coordinates,
    Points,
    points_of,
)
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.operands import Operand, Stored
from glconv.lowering.uploads import known_values
from glconv.shader import (
    ZERO,
    Expr,
    Type,
    comparing,
    rounding,
    transcendental,
)
from glconv.shader.expressions import (
    builtin,
    cast,
    number,
    shortcut,
    vec4,
    where,
)
from glconv.target.layout import Layout


def _builtin(name: str) -> Callable[[Expr], Expr]:
    return lambda x: builtin(name, x)


FUNCTIONS: dict[str, Callable[..., Expr]] = {
    "copy": lambda x: x,
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "divide_in_float32": rounding.divide_in_float32,
    "fmod": rounding.fmod_of,
    "power": transcendental.pow_of,
    "maximum": comparing.max_of,
    "minimum": comparing.min_of,
    "negative": operator.neg,
    "abs": abs,
    "sign": lambda x: comparing.keep_nan(x, builtin("sign", x)),
    "floor": _builtin("floor"),
    "ceil": _builtin("ceil"),
    "trunc": rounding.trunc_of,
    "rint": rounding.round_of,
    "round_to_float32": rounding.round_to_float32,
    "round_to_float16": rounding.round_to_float16,
    "round_to_bfloat16": rounding.round_to_bfloat16,
    "sqrt": _builtin("sqrt"),
    "exp": transcendental.exp_of,
    "expm1": transcendental.expm1_of,
    "log": transcendental.log_of,
    "sin": transcendental.sin_of,
    "cos": transcendental.cos_of,
    "erf": transcendental.erf_of,
    "tanh": transcendental.tanh_of,
    "sigmoid": transcendental.sigmoid_of,
    "softplus": transcendental.softplus_of,
    "relu": comparing.relu_of,
    "if_negative": lambda x, negative: where(x < 0.0, negative, x),
    "isnan": lambda x: cast(Type.VEC4, comparing.is_nan(x)),
    "less": lambda a, b: cast(Type.VEC4, a < b),
    "less_equal": lambda a, b: cast(Type.VEC4, a <= b),
    "equal": lambda a, b: cast(Type.VEC4, a.equals(b)),
    "where": lambda condition, a, b: where(condition.differs(0.0), a, b),
}
"""Functions of vectors. The names are NumPy's, where it has the function."""


class Computed(Operand):
    """A function of other operands, worked out by whoever reads it."""

    def __init__(self, function: str, sources: Sequence[Operand], shape: Shape) -> None:
        super().__init__(shape, sources)
        self.function = function
        guides = (source.guide() for source in sources if source.shape == shape)
        self._guide = next(filter(None, guides), None)

    def guide(self) -> Layout | None:
        return self._guide

    def _read(self, shader: KernelShader, points: Points) -> Expr:
        values = [x.read(shader, self._broadcast(points, x.shape)) for x in self.sources]
        return shader.let("value", FUNCTIONS[self.function](*values))

    def _broadcast(self, points: Points, shape: Shape) -> Points:
        if shape == self.shape:
            return points
        skipped = len(self.shape) - len(shape)
        return tuple(
            tuple(ZERO if extent == 1 else point[skipped + a] for a, extent in enumerate(shape))
            for point in points
        )


class Slot(Operand):
    """Stands for the vector that a kernel has just computed."""

    def _read(self, shader: KernelShader, points: Points) -> Expr:
        value: Expr = shader.memo[self]
        return value


class Epilogue:
    """Elementwise work that a kernel does on its result, before it writes it."""

    def __init__(
        self,
        shape: Shape,
        attach: Callable[[Operand], Operand] = lambda y: y,
        result: Value | None = None,
    ) -> None:
        """`result` is the graph's value for what it gives."""
        self._value = result
        self.shape = shape
        """The shape of the result. The kernel may work in a reshape of it."""
        self.attach = attach
        self._slot = Slot(shape)
        self._result = attach(self._slot)
        self.is_empty = self._result is self._slot
        self._parts = _without_limits(self._result)

    @property
    def limit(self) -> float:
        """The largest magnitude that it can give. It is finite if the activation saturates."""
        return math.inf if self._value is None else magnitude_of(self._value)

    def apply(self, shader: KernelShader, layout: Layout, vector: Coordinates, value: Expr) -> Expr:
        shader.memo[self._slot] = value
        points = points_of(layout, vector)
        inner, is_rectified, high = self._parts
        if not shader.keeps_form and not (is_rectified and 1e-12 < high < 1e12):
            return self._result.reshape(layout.shape).read(shader, points)
        value = inner.reshape(layout.shape).read(shader, points)
        if not shader.keeps_form:
            # A test against the limit itself would be compiled to min(), which swallows a NaN.
            below = float(np.nextafter(np.float32(high), np.float32(0)))
            capped = where(value > number(below), number(high), comparing.relu_of(value))
            return shader.let("value", capped)
        # Layers with no activation, a ReLU or a ReLU6 all get the form of the last.
        bounds = (comparing.RELU_THRESHOLD, 0.0) if is_rectified else (-math.inf, 0.0)
        raised = comparing.raised_to(value, *(vec4(number(bound)) for bound in bounds))
        raised = shortcut(raised, comparing.relu_of(value), is_rectified)
        value = shader.let("value", shortcut(raised, value, not is_rectified))
        lowered = comparing.min_of(value, vec4(number(high)))
        return shader.let("value", shortcut(lowered, value, high == math.inf))


def _without_limits(result: Operand) -> tuple[Operand, bool, float]:
    """`result` as `min(relu(inner), high)`: that `inner`, whether it has the ReLU, and `high`."""

    def applies(function: str) -> bool:
        is_same = isinstance(result, Computed) and result.function == function
        return is_same and result.sources[0].shape == result.shape

    high = math.inf
    values = known_values(result.sources[1]) if applies("minimum") else None
    if values is not None and values.size == 1:
        result, high = result.sources[0], values.astype("float32").item()
    return (result.sources[0], True, high) if applies("relu") else (result, False, high)


def materialize(builder: Builder, operand: Operand, label: str) -> Stored:
    """Store `operand` in the layout in which it is cheapest to read."""
    guide = operand.guide()
    layout = builder.layout_like(guide, (guide or operand).shape)
    return builder.copy(operand, builder.blocked(layout, guide), label)
