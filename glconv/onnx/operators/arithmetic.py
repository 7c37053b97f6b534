"""Arithmetic."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.onnx.registry import Call, operator
from glconv.ops.activations import clip

_UNARY = {
    "Abs": "abs",
    "Ceil": "ceil",
    "Cos": "cos",
    "Erf": "erf",
    "Exp": "exp",
    "Expm1": "expm1",
    "Floor": "floor",
    "Log": "log",
    "Neg": "negative",
    "Round": "rint",
    "Sign": "sign",
    "Sin": "sin",
    "Sqrt": "sqrt",
}
_BINARY = {"Add": "add", "Sub": "subtract", "Mul": "multiply"}
_VARIADIC = {"Max": "maximum", "Min": "minimum", "Sum": "add", "Mean": "add"}
# These are quicker and closer than pow().
_POWERS: dict[float, Callable[[Value], Value]] = {
    1: lambda x: x,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    0.5: lambda x: apply("sqrt", x),
    -0.5: lambda x: 1 / apply("sqrt", x),
    -1: lambda x: 1 / x,
}


def scalar_of(value: Value) -> float | None:
    """The number that `value` is, if it is a single known one."""
    array = build.array_of(value)
    return float(array.item()) if array is not None and array.size == 1 else None


def truncate(x: Value) -> Value:
    return apply("where", apply("less", x, 0), apply("ceil", x), apply("floor", x))


def whole_quotient(a: Value, b: Value | float) -> Value:
    """Rounded toward zero. A shader's division may fall short, so a product checks it."""
    size, divisor = apply("abs", a), apply("abs", b)
    nearest = apply("rint", size / divisor)
    return (nearest - apply("less", size, nearest * divisor)) * apply("sign", a * b)


def wrap(call: Call, x: Value) -> Value:
    """Whole numbers as they overflow the result's type, if it is a narrow one."""
    if not call.is_integer or call.dtype.itemsize > 2:
        return x
    least, span = np.iinfo(call.dtype).min, 1 << 8 * call.dtype.itemsize
    return x - apply("floor", (x - least) * (1 / span)) * span


def power(x: Value, exponent: float) -> Value:
    return _POWERS[exponent](x) if exponent in _POWERS else apply("power", x, exponent)


def aligned(call: Call, a: Value, b: Value) -> Value:
    """Before opset 7, an attribute says at which axis of `a` the shape of `b` starts."""
    if not call.get("broadcast") or call.get("axis") is None:
        return b
    return build.reshape(b, b.shape + (1,) * (a.ndim - call.axis(a.shape) - b.ndim))


@operator(*_UNARY)
def unary(call: Call, x: Value) -> Value:
    return wrap(call, apply(_UNARY[call.operator], x))


@operator("Reciprocal")
def reciprocal(call: Call, x: Value) -> Value:
    return 1 / x


@operator("Tan")
def tan(call: Call, x: Value) -> Value:
    return apply("sin", x) / apply("cos", x)


@operator(*_BINARY)
def binary(call: Call, a: Value, b: Value) -> Value:
    return wrap(call, apply(_BINARY[call.operator], a, aligned(call, a, b)))


@operator("Div")
def divide(call: Call, a: Value, b: Value) -> Value:
    b = aligned(call, a, b)
    return whole_quotient(a, b) if call.is_integer else a / b


@operator("Mod")
def modulo(call: Call, a: Value, b: Value) -> Value:
    is_small = apply("less", apply("abs", a), apply("abs", b))  # b may be infinite
    rest = apply("where", is_small, a, a - whole_quotient(a, b) * b)
    return rest if call["fmod"] else apply("where", apply("less", rest * b, 0), rest + b, rest)


def _whole_power(x: Value, y: Value, estimate: Value) -> Value:
    """By squaring, as pow() is not exact. Five bits of exponent reach past what a float counts."""
    product, left = build.constant(1.0), apply("floor", apply("abs", y))
    for _ in range(5):
        half = apply("floor", left * 0.5)
        product, x, left = apply("where", left - half * 2, product * x, product), x * x, half
    is_covered = apply("equal", y, clip(apply("floor", y), 0, 31))
    return apply("where", is_covered, product, truncate(estimate * (1 + 1e-6)))


@operator("Pow")
def pow_(call: Call, x: Value, y: Value) -> Value:
    y = aligned(call, x, y)
    exponent = scalar_of(y)
    result = apply("power", x, y) if exponent is None else power(x, exponent)
    return build.broadcast(_whole_power(x, y, result) if call.is_integer else result, y.shape)


@operator(*_VARIADIC)
def variadic(call: Call, *operands: Value) -> Value:
    result = functools.reduce(functools.partial(apply, _VARIADIC[call.operator]), operands)
    return result / len(operands) if call.operator == "Mean" else result
