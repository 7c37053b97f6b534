"""Trigonometric functions. The inverse one is built from arithmetic."""

from __future__ import annotations

import math

from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.ops.registry import op

_SERIES_TERMS = 5


@op
def sin(x: Value) -> Value:
    """The sine of an angle in radians."""
    return apply("sin", x)


@op
def cos(x: Value) -> Value:
    """The cosine of an angle in radians."""
    return apply("cos", x)


@op
def atan2(y: Value, x: Value) -> Value:
    """The angle of the point (x, y), from -pi to pi."""
    height, width = apply("abs", y), apply("abs", x)
    longer = apply("maximum", height, width)
    tangent = apply("minimum", height, width) / apply("where", longer, longer, 1)
    tangent = apply(
        "where", apply("equal", height, math.inf) * apply("equal", width, math.inf), 1, tangent
    )
    # A quarter of the angle has a tangent below 0.2, where a short series is exact in float32.
    for _ in range(2):
        tangent = tangent / (1 + apply("sqrt", 1 + tangent * tangent))
    square, series = tangent * tangent, build.constant(0.0)
    for term in reversed(range(_SERIES_TERMS)):
        series = 4 / (2 * term + 1) - square * series
    angle = tangent * series
    angle = apply("where", apply("less", width, height), math.pi / 2 - angle, angle)
    angle = apply("where", apply("less", x, 0), math.pi - angle, angle)
    return apply("where", apply("less", y, 0), -angle, angle)
