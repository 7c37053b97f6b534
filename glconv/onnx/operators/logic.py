"""Comparisons and logic."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from glconv.frontend.builders.comparisons import COMPARISONS
from glconv.graph import Value
from glconv.graph.build import apply
from glconv.onnx.operators.arithmetic import aligned
from glconv.onnx.registry import Call, operator

_TESTS: dict[str, Callable[[Value, Value], Value]] = {
    "Equal": COMPARISONS["=="],
    "Less": COMPARISONS["<"],
    "LessOrEqual": COMPARISONS["<="],
    "Greater": COMPARISONS[">"],
    "GreaterOrEqual": COMPARISONS[">="],
    "And": COMPARISONS["and"],
    "Or": COMPARISONS["or"],
    "Xor": lambda a, b: apply("abs", a - b),
}


@operator(*_TESTS)
def compare(call: Call, a: Value, b: Value) -> Value:
    call.dtype = np.dtype(bool)
    return _TESTS[call.operator](a, aligned(call, a, b))


@operator("Not")
def negate(call: Call, x: Value) -> Value:
    return 1 - x


@operator("IsNaN")
def is_nan(call: Call, x: Value) -> Value:
    call.dtype = np.dtype(bool)
    return apply("isnan", x)


@operator("IsInf")
def is_inf(call: Call, x: Value) -> Value:
    call.dtype = np.dtype(bool)
    above = apply("equal", x, math.inf) * int(call["detect_positive"])
    return above + apply("equal", x, -math.inf) * int(call["detect_negative"])


@operator("Where")
def where(call: Call, condition: Value, a: Value, b: Value) -> Value:
    call.dtype = call.dtypes[1]
    return apply("where", condition, a, b)
