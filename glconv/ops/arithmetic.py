"""Broadcasting arithmetic, reductions and matrix products."""

from __future__ import annotations

from glconv.errors import ArgumentError
from glconv.graph import Value, build
from glconv.ops.arguments import Ints, axis_of, integers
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


def _axes(x: Value, dim: Ints | None) -> list[int]:
    dims = range(x.ndim) if dim is None else integers("dim", dim)
    axes = sorted({axis_of("dim", axis, x.shape) for axis in dims})
    if len(axes) < len(dims):
        raise ArgumentError(f"dim names an axis twice: {dim}")
    return axes


@op
def sum(x: Value, dim: Ints | None = None, *, keepdim: bool = False) -> Value:
    """The sum along the axes `dim`, or of everything."""
    total = build.reduce(x, _axes(x, dim), "sum")
    return total if keepdim else build.drop_axes(total, _axes(x, dim))


@op
def mean(x: Value, dim: Ints | None = None, *, keepdim: bool = False) -> Value:
    """The mean along the axes `dim`, or of everything."""
    average = build.mean(x, _axes(x, dim))
    return average if keepdim else build.drop_axes(average, _axes(x, dim))
