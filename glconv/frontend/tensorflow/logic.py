"""Comparisons and logic."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from glconv.frontend.builders.comparisons import COMPARISONS
from glconv.frontend.registry import Call
from glconv.frontend.tensorflow.registry import operator
from glconv.graph import Value, build
from glconv.graph.build import apply

_TESTS: dict[str, Callable[..., Value]] = {
    "Equal": COMPARISONS["=="],
    "Greater": COMPARISONS[">"],
    "GreaterEqual": COMPARISONS[">="],
    "IsFinite": lambda x: apply("less", apply("abs", x), math.inf),
    "IsInf": lambda x: apply("equal", apply("abs", x), math.inf),
    "IsNan": lambda x: COMPARISONS["!="](x, x),
    "Less": COMPARISONS["<"],
    "LessEqual": COMPARISONS["<="],
    "LogicalAnd": COMPARISONS["and"],
    "LogicalNot": lambda x: 1 - x,
    "LogicalOr": COMPARISONS["or"],
    "NotEqual": COMPARISONS["!="],
}


@operator(*_TESTS)
def test(call: Call, *operands: Value) -> Value:
    call.dtype = np.dtype(bool)
    return _TESTS[call.operator](*operands)


@operator("Select", "SelectV2")
def select(call: Call, condition: Value, a: Value, b: Value) -> Value:
    call.dtype = call.dtypes[1]
    if call.operator == "Select" and condition.shape == a.shape[:1]:  # it picks whole rows
        condition = build.reshape(condition, condition.shape + (1,) * (a.ndim - 1))
    return apply("where", condition, a, b)
