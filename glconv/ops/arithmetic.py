"""Elementwise arithmetic and matrix products."""

from __future__ import annotations

from glconv.errors import ArgumentError
from glconv.graph import Value, build
from glconv.ops.powers import raised
from glconv.ops.registry import op


@op
def add(a: Value, b: Value) -> Value:
    """`a + b`, with NumPy's broadcasting."""
    return build.apply("add", a, b)


@op
def subtract(a: Value, b: Value) -> Value:
    """`a - b`, with NumPy's broadcasting."""
    return build.apply("subtract", a, b)


@op
def multiply(a: Value, b: Value) -> Value:
    """`a * b`, with NumPy's broadcasting."""
    return build.apply("multiply", a, b)


@op
def divide(a: Value, b: Value) -> Value:
    """`a / b`, with NumPy's broadcasting."""
    return build.apply("divide", a, b)


@op
def matmul(a: Value, b: Value) -> Value:
    """The matrix product, as `numpy.matmul`."""
    return build.matmul(a, b)


@op
def linear(x: Value, weight: Value, bias: Value | None = None) -> Value:
    """`x @ weight.T + bias`, with `weight` (outputs, inputs)."""
    if weight.ndim != 2 or x.shape[-1:] != weight.shape[1:]:
        raise ArgumentError(
            f"weight must be (outputs, inputs), with the inputs last in x: "
            f"weight has shape {weight.shape} and x {x.shape}"
        )
    if bias is not None and bias.shape not in ((), (1,), weight.shape[:1]):
        raise ArgumentError(
            f"bias has shape {bias.shape}, but weight {weight.shape} needs a vector"
        )
    y = x @ weight.transpose()
    return y if bias is None else y + bias


@op
def pow(x: Value, exponent: Value) -> Value:
    """`x ** exponent`, with NumPy's broadcasting."""
    return raised(x, exponent)


@op
def maximum(a: Value, b: Value) -> Value:
    """The larger of `a` and `b`, with NumPy's broadcasting."""
    return build.apply("maximum", a, b)


@op
def minimum(a: Value, b: Value) -> Value:
    """The smaller of `a` and `b`, with NumPy's broadcasting."""
    return build.apply("minimum", a, b)


@op
def clamp(x: Value, min: Value | None = None, max: Value | None = None) -> Value:
    """`x`, raised to `min` and then lowered to `max`. One of the two may be left out."""
    if min is None and max is None:
        raise ArgumentError("clamp needs min, max or both")
    x = x if min is None else build.apply("maximum", x, min)
    return x if max is None else build.apply("minimum", x, max)


@op
def exp(x: Value) -> Value:
    """The exponential function."""
    return build.apply("exp", x)


@op
def log(x: Value) -> Value:
    """The natural logarithm."""
    return build.apply("log", x)


@op
def sqrt(x: Value) -> Value:
    """The square root."""
    return build.apply("sqrt", x)


@op
def abs(x: Value) -> Value:
    """The absolute value."""
    return build.apply("abs", x)


@op
def floor(x: Value) -> Value:
    """The largest whole number that is not above `x`."""
    return build.apply("floor", x)
