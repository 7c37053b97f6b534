"""Ops that sum up an axis: sums, means and the largest values."""

from __future__ import annotations

from typing import Generic, NamedTuple, TypeVar

import numpy as np

from glconv.errors import ArgumentError
from glconv.graph import Value, build, nodes
from glconv.ops.arguments import Ints, axis_of, flag, integers, size
from glconv.ops.ranking import top_k
from glconv.ops.registry import op

T = TypeVar("T")


class TopK(NamedTuple, Generic[T]):
    """The result of `topk`."""

    values: T
    indices: T


def _axes(x: Value, dim: Ints | None) -> list[int]:
    dims = range(x.ndim) if dim is None else integers("dim", dim)
    axes = sorted({axis_of("dim", axis, x.shape) for axis in dims})
    if len(axes) < len(dims):
        raise ArgumentError(f"dim names an axis twice: {dim}")
    return axes


def _reduced(x: Value, dim: Ints | None, keepdim: bool, combine: nodes.Combine) -> Value:
    result = build.reduce(x, _axes(x, dim), combine)
    if result is x and x.dtype.kind != "f":  # the result is floats, however short the axes are
        result = build.apply("copy", x)
    return result if flag("keepdim", keepdim) else build.drop_axes(result, _axes(x, dim))


@op
def sum(x: Value, dim: Ints | None = None, keepdim: bool = False) -> Value:
    """The sum along the axes `dim`, or of everything."""
    return _reduced(x, dim, keepdim, "sum")


@op
def amax(x: Value, dim: Ints | None = None, keepdim: bool = False) -> Value:
    """The largest value along the axes `dim`, or of everything."""
    return _reduced(x, dim, keepdim, "max")


@op
def amin(x: Value, dim: Ints | None = None, keepdim: bool = False) -> Value:
    """The smallest value along the axes `dim`, or of everything."""
    return _reduced(x, dim, keepdim, "min")


@op
def mean(x: Value, dim: Ints | None = None, keepdim: bool = False) -> Value:
    """The mean along the axes `dim`, or of everything."""
    average = build.mean(x, _axes(x, dim))
    return average if flag("keepdim", keepdim) else build.drop_axes(average, _axes(x, dim))


@op
def topk(x: Value, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> TopK[Value]:
    """The `k` largest or smallest values along `dim`, and their positions.

    They always come in order, whatever `sorted` says. Of equal values the earlier comes first.
    """
    axis = axis_of("dim", dim, x.shape)
    values, indices = top_k(x, size("k", k), axis, flag("largest", largest))
    indices.dtype = np.dtype(np.int64)
    return TopK(values, indices)
