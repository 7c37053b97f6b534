"""Comparisons and logic. A boolean is 0.0 or 1.0."""

from __future__ import annotations

from collections.abc import Callable

from glconv.graph import Value
from glconv.graph.build import apply

COMPARISONS: dict[str, Callable[[Value, Value], Value]] = {
    "==": lambda a, b: apply("equal", a, b),
    "!=": lambda a, b: 1 - apply("equal", a, b),
    "<": lambda a, b: apply("less", a, b),
    "<=": lambda a, b: apply("less_equal", a, b),
    ">": lambda a, b: apply("less", b, a),
    ">=": lambda a, b: apply("less_equal", b, a),
    "and": lambda a, b: a * b,
    "or": lambda a, b: apply("maximum", a, b),
}
