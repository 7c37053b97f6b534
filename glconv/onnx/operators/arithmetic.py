"""Arithmetic."""

from __future__ import annotations

import functools

from glconv.frontend.builders import integers
from glconv.frontend.builders.functions import UNARY
from glconv.frontend.builders.integers import wrap
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.onnx.registry import Call, operator
from glconv.ops.powers import raised

_BINARY = {"Add": "add", "Sub": "subtract", "Mul": "multiply"}
_VARIADIC = {"Max": "maximum", "Min": "minimum", "Sum": "add", "Mean": "add"}


def aligned(call: Call, a: Value, b: Value) -> Value:
    """Before opset 7, an attribute says at which axis of `a` the shape of `b` starts."""
    if not call.get("broadcast") or call.get("axis") is None:
        return b
    return build.reshape(b, b.shape + (1,) * (a.ndim - call.axis(a.shape) - b.ndim))


@operator(*UNARY)
def unary(call: Call, x: Value) -> Value:
    return wrap(apply(UNARY[call.operator], x), call.dtype)


@operator("Reciprocal")
def reciprocal(call: Call, x: Value) -> Value:
    return 1 / x


@operator("Tan")
def tan(call: Call, x: Value) -> Value:
    return apply("sin", x) / apply("cos", x)


@operator(*_BINARY)
def binary(call: Call, a: Value, b: Value) -> Value:
    return wrap(apply(_BINARY[call.operator], a, aligned(call, a, b)), call.dtype)


@operator("Div")
def divide(call: Call, a: Value, b: Value) -> Value:
    b = aligned(call, a, b)
    if not call.is_integer:
        return a / b
    return wrap(integers.divide(a, b), call.dtype)


@operator("Mod")
def modulo(call: Call, a: Value, b: Value) -> Value:
    remainder = integers.whole_remainder if call.is_integer else integers.remainder
    return remainder(a, b, floored=not call["fmod"])


@operator("Pow")
def pow_(call: Call, x: Value, y: Value) -> Value:
    y = aligned(call, x, y)
    if not call.is_integer:
        return raised(x, y)
    return wrap(integers.whole_power(x, y, raised(x, y)), call.dtype)


@operator(*_VARIADIC)
def variadic(call: Call, *operands: Value) -> Value:
    result = functools.reduce(functools.partial(apply, _VARIADIC[call.operator]), operands)
    return result / len(operands) if call.operator == "Mean" else result
