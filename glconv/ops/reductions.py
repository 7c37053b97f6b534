"""Ops that sum up an axis: sums, means and the largest values."""

from __future__ import annotations

from typing import Generic, NamedTuple, TypeVar

import numpy as np

from glconv.errors import ArgumentError
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.graph.nodes import Combine
from glconv.ops.arguments import Ints, axis_of, flag, integers, size
from glconv.ops.movement import flatten
from glconv.ops.ranking import top_k
from glconv.ops.registry import op
from glconv.sizes import holds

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


def _reduced(x: Value, dim: Ints | None, keepdim: bool, combine: Combine) -> Value:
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


def position_of(x: Value, axis: int, extreme: Combine, last: bool = False) -> Value:
    """The first or the `last` position of the "max" or the "min". The axis stays, with size 1."""
    if not holds((extent := x.shape[axis]) > 0):
        raise ArgumentError(f"axis {axis} of shape {x.shape} is empty")
    if extreme == "max":
        is_beaten = apply("less", x, build.reduce(x, [axis], "max"))
    else:
        is_beaten = apply("less", build.reduce(x, [axis], "min"), x)
    positions = build.positions(x.shape, axis)
    if last:
        y = build.reduce(apply("where", is_beaten, 0, positions), [axis], "max")
    else:
        y = build.reduce(apply("where", is_beaten, extent - 1, positions), [axis], "min")
    return y


@op
def argmax(x: Value, dim: int | None = None, keepdim: bool = False) -> Value:
    """The first position of the largest value along `dim`, or among all values in a row."""
    axis = 0 if dim is None else axis_of("dim", dim, x.shape)
    positions = position_of(flatten(x) if dim is None else x, axis, "max")
    kept = [1 if dim is None or along == axis else extent for along, extent in enumerate(x.shape)]
    result = build.reshape(positions, kept)
    if not flag("keepdim", keepdim):
        result = build.drop_axes(result, range(x.ndim) if dim is None else [axis])
    return build.wide(result, x).typed(np.int64)


@op
def topk(x: Value, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> TopK[Value]:
    """The `k` largest or smallest values along `dim`, and their positions.

    They always come in order, whatever `sorted` says. Of equal values the earlier comes first.
    """
    axis = axis_of("dim", dim, x.shape)
    values, indices = top_k(x, size("k", k), axis, flag("largest", largest))
    return TopK(values, indices.typed(np.int64))
