"""Activations. Those built of several nodes still fuse into one shader."""

from __future__ import annotations

import math

from glconv.errors import ArgumentError
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.ops.arguments import axis_of, choice, per_channel, real
from glconv.ops.registry import op


def clip(x: Value, low: Value | float, high: Value | float) -> Value:
    return apply("minimum", apply("maximum", x, low), high)


def below_zero(x: Value, negative: Value) -> Value:
    """`negative` where `x` is below zero, and `x` elsewhere."""
    return apply("if_negative", x, negative)


def leak(x: Value, slopes: Value | float) -> Value:
    return below_zero(x, x * slopes)


@op
def relu(x: Value) -> Value:
    """`max(x, 0)`."""
    return apply("relu", x)


@op
def relu6(x: Value) -> Value:
    """`min(max(x, 0), 6)`."""
    return apply("minimum", relu(x), 6)


@op
def leaky_relu(x: Value, negative_slope: float = 0.01) -> Value:
    """`x`, times `negative_slope` where it is negative."""
    return leak(x, real("negative_slope", negative_slope))


@op
def prelu(x: Value, weight: Value) -> Value:
    """`leaky_relu` with one slope, or with one for each channel of the second axis."""
    if weight.shape not in ((), (1,), x.shape[1:2]):
        raise ArgumentError(
            f"weight has shape {weight.shape}; for x {x.shape} it must be a scalar, "
            f"or have shape (1,) or {x.shape[1:2]}"
        )
    return leak(x, per_channel(weight, x.ndim) if x.ndim else weight.reshape(()))


@op
def elu(x: Value, alpha: float = 1.0) -> Value:
    """`x`, or `alpha * (exp(x) - 1)` where it is negative."""
    return below_zero(x, apply("expm1", x) * real("alpha", alpha))


@op
def sigmoid(x: Value) -> Value:
    """`1 / (1 + exp(-x))`."""
    return apply("sigmoid", x)


@op
def tanh(x: Value) -> Value:
    """The hyperbolic tangent."""
    return apply("tanh", x)


@op
def silu(x: Value) -> Value:
    """`x * sigmoid(x)`."""
    return x * sigmoid(x)


@op
def hard_swish(x: Value) -> Value:
    """`x * relu6(x + 3) / 6`."""
    return x * (relu6(x + 3) * (1 / 6))


@op
def gelu(x: Value, approximate: str = "none") -> Value:
    """`x` times its normal distribution function, exactly or by the `"tanh"` formula."""
    if choice("approximate", approximate, ("none", "tanh")) == "tanh":
        return x * sigmoid(x * (x * x * 0.044715 + 1) * math.sqrt(8 / math.pi))
    return x * (apply("erf", x * math.sqrt(0.5)) * 0.5 + 0.5)


def _shifted(x: Value, dim: int) -> tuple[Value, Value]:
    """`x` less its largest value along `dim`, and the sum of the exponentials of that."""
    axes = [axis_of("dim", dim, x.shape)]
    largest = build.reduce(x, axes, "max")
    # Each pass subtracts for itself, which is cheaper than storing the difference.
    return x - largest, build.reduce(apply("exp", x - largest), axes, "sum")


@op
def softmax(x: Value, dim: int = -1) -> Value:
    """`exp(x)`, scaled to sum to 1 along `dim`."""
    shifted, total = _shifted(x, dim)
    return apply("exp", shifted) / total


@op
def log_softmax(x: Value, dim: int = -1) -> Value:
    """The logarithm of `softmax`, without its underflow."""
    shifted, total = _shifted(x, dim)
    return shifted - apply("log", total)
