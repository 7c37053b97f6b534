"""Arithmetic."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np

from glconv.frontend.builders import integers
from glconv.frontend.builders.functions import UNARY
from glconv.frontend.registry import Call
from glconv.frontend.tensorflow.activations import add_bias
from glconv.frontend.tensorflow.registry import operator
from glconv.graph import Value, build
from glconv.graph.bounds import lies_within
from glconv.graph.build import apply
from glconv.ops.activations import clip
from glconv.ops.powers import power, raised
from glconv.ops.trigonometry import atan2


def _other_side(x: Value) -> Value:
    """The cosine of the angle whose sine is `x`."""
    return apply("sqrt", (1 - x) * (1 + x))


def _unary(function: str) -> Callable[[Value], Value]:
    return lambda x: apply(function, x)


def _binary(function: str) -> Callable[[Value, Value], Value]:
    return lambda a, b: apply(function, a, b)


_BINARY = {
    "Add": "add",
    "AddV2": "add",
    "Maximum": "maximum",
    "Minimum": "minimum",
    "Mul": "multiply",
    "Sub": "subtract",
}
_FORMULAS: dict[str, Callable[..., Value]] = {
    **{name: _unary(function) for name, function in UNARY.items()},
    **{name: _binary(function) for name, function in _BINARY.items()},
    "Acos": lambda x: atan2(_other_side(x), x),
    "AddN": lambda *terms: functools.reduce(Value.__add__, terms),
    "Asin": lambda x: atan2(x, _other_side(x)),
    "Atan": lambda x: atan2(x, build.constant(1.0)),
    "Atan2": atan2,
    "ClipByValue": clip,
    "Cosh": lambda x: (apply("exp", x) + apply("exp", -x)) * 0.5,
    "Log1p": lambda x: apply("log", x + 1),
    "Reciprocal": lambda x: 1 / x,
    "Rsqrt": lambda x: power(x, -0.5),
    "Sinh": lambda x: (apply("expm1", x) - apply("expm1", -x)) * 0.5,
    "Square": lambda x: x * x,
    "SquaredDifference": lambda a, b: power(a - b, 2),
    "Tan": lambda x: apply("sin", x) / apply("cos", x),
}


def promote(call: Call) -> None:
    """TensorFlow.js lets whole numbers meet floats, which gives floats."""
    call.dtype = next((dtype for dtype in call.dtypes if dtype.kind == "f"), call.dtype)


@operator(*_FORMULAS)
def formula(call: Call, *operands: Value) -> Value:
    promote(call)
    return integers.wrap(_FORMULAS[call.operator](*operands), call.dtype)


@operator("Div", "RealDiv")
def divide(call: Call, a: Value, b: Value) -> Value:
    """TensorFlow.js rounds a quotient of whole numbers down, where TensorFlow truncates."""
    promote(call)
    return floor_divide(call, a, b) if call.is_integer else a / b


@operator("DivNoNan")
def divide_or_zero(call: Call, a: Value, b: Value) -> Value:
    return apply("where", b, divide(call, a, apply("where", b, b, 1)), 0)


@operator("FloorDiv")
def floor_divide(call: Call, a: Value, b: Value) -> Value:
    promote(call)
    quotient = integers.divide(a, b) if call.is_integer else integers.whole_quotient(a, b)
    if lies_within(a * b, 0, math.inf):
        return quotient
    return quotient - apply("less", (a - quotient * b) * apply("sign", b), 0)


@operator("FloorMod", "Mod")
def modulo(call: Call, a: Value, b: Value) -> Value:
    """In TensorFlow.js, both give the divisor's sign."""
    promote(call)
    remainder = integers.whole_remainder if call.is_integer else integers.remainder
    return remainder(a, b, floored=True)


@operator("Pow")
def pow_(call: Call, x: Value, y: Value) -> Value:
    promote(call)
    return integers.whole_power(x, y, raised(x, y)) if call.is_integer else raised(x, y)


@operator("BiasAdd")
def bias_add(call: Call, x: Value, bias: Value) -> Value:
    return add_bias(call, x, bias)


@operator("Cast", note="a cast to float16 keeps float32's precision")
def cast(call: Call, x: Value) -> Value:
    source, call.dtype = call.dtype, np.dtype(call["DstT"])
    return integers.cast(x, source, call.dtype)
