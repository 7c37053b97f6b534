"""Adds nodes to a graph.

Callers pass axes that are not negative, and shapes that fit, unless a function says that it checks.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glconv.arrays import Array, Shape
from glconv.boxes import on_axis
from glconv.errors import ArgumentError
from glconv.graph import facts, nodes
from glconv.graph.value import FLOAT, Value
from glconv.limits import check_shape
from glconv.sizes import POSITION, Dim, agree, high_of, holds, is_open, low_of
from glconv.sizes.formulas import follows_sizes, tabulated


def placeholder(name: str, shape: Sequence[int], dtype: np.dtype[Any] = FLOAT) -> Value:
    return Value(nodes.Input(), (), shape, name, dtype)


def constant(values: ArrayLike) -> Value:
    """A constant that keeps `values` itself, so nobody may change them afterwards."""
    array = np.asarray(values)
    return Value(nodes.Constant(array), (), array.shape)


def number(x: Any) -> Value:
    """A scalar from a number, which may follow the open sizes."""
    return Value(nodes.Size(x), (), ()) if isinstance(x, Dim) else constant(float(x))


def table(formula: Any, length: int) -> Value:
    """A vector from an array, or from a formula of `POSITION`."""
    if isinstance(formula, np.ndarray):
        return constant(formula)
    if is_open(length) or follows_sizes(formula):
        return wide(Value(nodes.Table(formula), (), (length,)))
    return constant(tabulated(formula, length))


def along(x: Value, axis: int, formula: Any) -> Value:
    """A `table` with a value for each position along an axis of `x`, shaped to broadcast to it."""
    shape = (x.shape[axis], *[1] * (x.ndim - axis - 1))
    if isinstance(formula, np.ndarray):
        return constant(formula.reshape(shape))
    return reshape(table(formula, shape[0]), shape)


def positions(shape: Shape, axis: int) -> Value:
    """Counts along one axis, and broadcasts to `shape`."""
    column = on_axis(len(shape), axis, shape[axis])
    if is_open(shape[axis]):
        return reshape(table(POSITION, shape[axis]), column)
    return constant(np.arange(shape[axis]).reshape(column))


def full(shape: Shape, value: ArrayLike) -> Value:
    """One number, which keeps its type, at every position of `shape`."""
    if is_open(*shape):
        return broadcast(constant(value), shape)
    check_shape(shape, "the output")
    return constant(np.broadcast_to(value, shape))


def wide(result: Value, *sources: Value) -> Value:
    """Keep `result`, and every node between `sources` and it, out of half floats."""
    pending, seen = [result], set(sources)
    while pending:
        if (value := pending.pop()) not in seen:
            seen.add(value)
            facts.WIDE.add(value)
            pending += value.inputs
    return result


def array_of(value: Value) -> Array | None:
    return value.op.array if isinstance(value.op, nodes.Constant) else None


def scalar_of(value: Value) -> float | None:
    """The number that `value` is, if it is a single known one."""
    array = array_of(value)
    return float(array.item()) if array is not None and array.size == 1 else None


def apply(function: str, *operands: Value | float) -> Value:
    """An elementwise function, named as in NumPy, of operands that may broadcast."""
    values = [x if isinstance(x, Value) else number(x) for x in operands]
    return Value(nodes.Map(function), values, broadcast_shape(function, *(x.shape for x in values)))


def broadcast_shape(what: str, *shapes: Shape) -> Shape:
    if len(distinct := set(shapes) - {()}) == 1:
        return distinct.pop()
    rank = max(map(len, shapes))
    padded = [(1,) * (rank - len(shape)) + shape for shape in shapes]
    result = []
    for column in zip(*padded, strict=True):
        # An open size never counts as 1, so it must be the size of the others.
        first, *others = sorted((size for size in column if size != 1), key=is_open) or [1]
        if not agree([first] * len(others), others):
            listed = " and ".join(map(str, shapes))
            raise ArgumentError(f"{what}: shapes {listed} do not broadcast")
        result.append(first)
    return tuple(result)


def broadcast(x: Value, shape: Shape) -> Value:
    shape = broadcast_shape("broadcast", x.shape, shape)
    return x if shape == x.shape else Value(nodes.Map("copy"), [x], shape)


def reshape(x: Value, shape: Sequence[int]) -> Value:
    """As `np.reshape`, with every size given. Raises if the numbers of values differ."""
    fits = all(holds(size >= 0) for size in shape)
    if not fits or not agree([math.prod(x.shape)], [math.prod(shape)]):
        raise ArgumentError(f"cannot reshape {x.shape} to {tuple(shape)}")
    return x if tuple(shape) == x.shape else Value(nodes.Reshape(), [x], shape)


def transpose(x: Value, permutation: Sequence[int]) -> Value:
    """As `np.transpose`. Raises if `permutation` does not list each axis once."""
    if sorted(permutation) != list(range(x.ndim)):
        raise ArgumentError(f"{tuple(permutation)} does not permute the axes of shape {x.shape}")
    if list(permutation) == sorted(permutation):
        return x
    return Value(nodes.Transpose(tuple(permutation)), [x], [x.shape[a] for a in permutation])


def gather(x: Value, axis: int, indices: ArrayLike, fill: float = 0.0) -> Value:
    """As `np.take`, but an index outside the axis, negative ones too, gives `fill`."""
    listed = np.asarray(indices, np.int64)
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    if listed.max(initial=-1) >= low_of(x.shape[axis]):
        x = filled_up(x, axis, fill)
    if listed.size != x.shape[axis] or (listed.ravel() != np.arange(listed.size)).any():
        x = Value(nodes.Gather(axis, listed.ravel(), fill), [x], (*before, listed.size, *after))
    return reshape(x, (*before, *listed.shape, *after))


def filled_up(x: Value, axis: int, fill: float) -> Value:
    """`x` with a fixed size along `axis`: an open one is filled up to its largest."""
    if not is_open(x.shape[axis]):
        return x
    shape = (*x.shape[:axis], high_of(x.shape[axis]), *x.shape[axis + 1 :])
    return Value(nodes.Remap(axis, POSITION, fill=fill), [x], shape)


def take(x: Value, axis: int, indices: Value) -> Value:
    """As `np.take`, for indices that come only at run time. `lookups` checks them first."""
    before, after, count = x.shape[:axis], x.shape[axis + 1 :], math.prod(indices.shape)
    taken = Value(nodes.Take(axis), [x, reshape(indices, [count])], (*before, count, *after))
    return reshape(taken, (*before, *indices.shape, *after))


def concat(parts: Sequence[Value], axis: int) -> Value:
    """Joins tensors along an axis. Raises if their other axes differ."""
    first, *others = ((*x.shape[:axis], *x.shape[axis + 1 :]) for x in parts)
    if len({part.ndim for part in parts}) != 1 or not all(agree(first, x) for x in others):
        shapes = ", ".join(str(part.shape) for part in parts)
        raise ArgumentError(f"cannot concatenate shapes {shapes} along axis {axis}")
    parts = [part for part in parts if part.shape[axis] != 0] or parts[:1]
    shape = list(parts[0].shape)
    shape[axis] = sum(part.shape[axis] for part in parts)
    return Value(nodes.Concat(axis), parts, shape) if parts[1:] else parts[0]


def reduce(x: Value, axes: Sequence[int], combine: nodes.Combine) -> Value:
    """Combines the values along `axes`, which stay with size 1.

    Drop those axes only after any arithmetic on the result, so that it fuses with the reduction.
    """
    shape = tuple(1 if axis in axes else extent for axis, extent in enumerate(x.shape))
    return x if shape == x.shape else Value(nodes.Reduce(combine), [x], shape)


def mean(x: Value, axes: Sequence[int]) -> Value:
    return apply("divide", reduce(x, axes, "sum"), math.prod(x.shape[axis] for axis in axes))


def product(x: Value, axes: Sequence[int]) -> Value:
    """The product along `axes`, which stay with size 1.

    No kernel multiplies along an axis, so this keeps multiplying one half by the other.
    """
    for axis in axes:
        x = filled_up(x, axis, 1)
        while x.shape[axis] != 1:
            half = np.arange(max((x.shape[axis] + 1) // 2, 1))
            x = gather(x, axis, half, 1) * gather(x, axis, half + half.size, 1)
    return x


def drop_axes(x: Value, axes: Sequence[int]) -> Value:
    return reshape(x, [extent for axis, extent in enumerate(x.shape) if axis not in axes])


def matmul(a: Value, b: Value) -> Value:
    """As `np.matmul`. Raises if the shapes do not fit."""
    if not a.ndim or not b.ndim or not agree(a.shape[-1:], [b.shape[-min(b.ndim, 2)]]):
        raise ArgumentError(f"matmul: shapes {a.shape} and {b.shape} have no shared dimension")
    left = (1, *a.shape) if a.ndim == 1 else a.shape
    right = (*b.shape, 1) if b.ndim == 1 else b.shape
    batch = broadcast_shape("matmul", left[:-2], right[:-2])
    operands = [
        reshape(x, (1,) * (len(batch) + 2 - len(shape)) + shape)
        for x, shape in ((a, left), (b, right))
    ]
    product = Value(nodes.MatMul(), operands, (*batch, left[-2], right[-1]))
    return drop_axes(product, [len(batch) + at for at, x in enumerate((a, b)) if x.ndim == 1])
