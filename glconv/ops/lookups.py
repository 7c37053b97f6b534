"""Reads a tensor at positions that another tensor holds.

A negative index counts from the end of its axis, and one outside the axis is an error: while
compiling if the indices are constant, and otherwise in the run that meets it.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from glconv.arrays import Array
from glconv.errors import ArgumentError, LimitError
from glconv.graph import Value, build, nodes, remaps
from glconv.graph.bounds import assume, lies_within
from glconv.graph.build import apply
from glconv.graph.checks import checked
from glconv.limits import MAX_INTEGER
from glconv.sizes import POSITION, agree, high_of, holds, is_open, select


def look_up(x: Value, axis: int, indices: Value) -> Value:
    """As `np.take`."""
    return take_valid(x, axis, _inside(indices, x, axis))


def gather_elements(x: Value, indices: Value, axis: int) -> Value:
    """As `torch.gather`: the result has the shape of `indices`, which replace one coordinate."""
    return _at(x, element_coordinates(x, indices, axis))


def gather_nd(x: Value, indices: Value, batch_axes: int = 0) -> Value:
    """The last axis of `indices` holds coordinates in `x`, after the axes that both share."""
    return _at(x, listed_coordinates(x, indices, batch_axes))


def element_coordinates(x: Value, indices: Value, axis: int) -> list[Value]:
    """The coordinates, on each axis of `x`, that `gather_elements` reads."""
    pairs = enumerate(zip(indices.shape, x.shape, strict=False))
    if indices.ndim != x.ndim or not all(
        a == axis or holds(own <= size) for a, (own, size) in pairs
    ):
        raise ArgumentError(f"indices of shape {indices.shape} do not fit a tensor of {x.shape}")
    return [
        _from_start(indices, x, axis) if a == axis else build.positions(indices.shape, a)
        for a in range(x.ndim)
    ]


def listed_coordinates(x: Value, indices: Value, batch_axes: int = 0) -> list[Value]:
    """The coordinates, on the leading axes of `x`, that `gather_nd` reads."""
    if (
        not 0 <= batch_axes < indices.ndim
        or not 1 <= indices.shape[-1] <= x.ndim - batch_axes
        or not agree(indices.shape[:batch_axes], x.shape[:batch_axes])
    ):
        raise ArgumentError(f"indices of shape {indices.shape} do not fit a tensor of {x.shape}")
    table, last = build.array_of(indices), indices.ndim - 1
    columns = [
        build.gather(indices, last, i) if table is None else build.constant(table[..., i])
        for i in range(indices.shape[-1])
    ]
    return [
        *(build.positions(indices.shape[:-1], axis) for axis in range(batch_axes)),
        *(_from_start(column, x, batch_axes + i) for i, column in enumerate(columns)),
    ]


def flat_index(coordinates: Sequence[Value], extents: Sequence[int]) -> Value:
    """Row-major positions from valid coordinates, which broadcast. It is constant if they are."""
    terms = [
        (coordinate, math.prod(extents[axis + 1 :]))
        for axis, coordinate in enumerate(coordinates)
        if coordinate.shape != (1,) * coordinate.ndim or not lies_within(coordinate, 0, 0)
    ]
    shape = build.broadcast_shape("indices", *(x.shape for x in coordinates))
    known = np.zeros((), np.int64)
    variables = []
    for coordinate, stride in terms:
        if (array := build.array_of(coordinate)) is not None and not is_open(stride):
            known = known + array.astype(np.int64) * stride
        else:
            variables.append(coordinate if stride == 1 else coordinate * stride)
    if not variables and is_open(*shape):
        return build.broadcast(build.constant(known), shape)
    if not variables:
        return build.constant(np.broadcast_to(known, shape))
    index = functools.reduce(Value.__add__, variables)
    index = build.broadcast(index + build.constant(known) if known.any() else index, shape)
    return assume(build.wide(index, *coordinates), 0, math.prod(extents) - 1)


def take_valid(x: Value, axis: int, indices: Value) -> Value:
    """As `np.take`, for indices that are known to be inside the axis."""
    size = x.shape[axis]
    table = build.array_of(indices)
    if table is not None and not is_open(size):
        return build.gather(x, axis, table.astype(np.int64) % max(size, 1))
    if table is not None and table.size > 1 and table.min() >= 0:
        return build.gather(x, axis, table)
    if (index := _one_index(indices)) is not None:
        picked = remaps.remap(x, axis, POSITION + select(index < 0, index + size, index), 1)
        return build.reshape(picked, (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]))
    if high_of(size) > MAX_INTEGER:
        raise LimitError(
            f"computed indices reach among {high_of(size):,} positions, "
            f"but a shader's floats count only to {MAX_INTEGER:,}"
        )
    return build.take(x, axis, indices)


def _one_index(indices: Value) -> int | None:
    """The position that `indices` is, if it is a single one that the sizes settle."""
    if isinstance(indices.op, nodes.Size):
        return indices.op.size
    index = build.scalar_of(indices)
    return None if index is None else int(index)


def _at(x: Value, coordinates: Sequence[Value]) -> Value:
    leading, rest = x.shape[: len(coordinates)], x.shape[len(coordinates) :]
    rows = build.reshape(x, (math.prod(leading), *rest))
    return take_valid(rows, 0, flat_index(coordinates, leading))


def _extremes(table: Array) -> list[int]:
    return [int(table.argmin()), int(table.argmax())] if table.size else []


def _inside(indices: Value, x: Value, axis: int) -> Value:
    size, where = x.shape[axis], f"outside axis {axis} of shape {x.shape}"
    table = build.array_of(indices)
    if table is not None or _one_index(indices) is not None:
        ends: Any = (
            [_one_index(indices)] if table is None else table.ravel()[_extremes(table)].tolist()
        )
        for index in ends:
            if not holds((index >= -size) * (index < size)):
                raise ArgumentError(f"index {index} is {where}")
        return indices
    return checked(indices, -size, size - 1, ArgumentError, f"an index is {where}")


def _from_start(indices: Value, x: Value, axis: int) -> Value:
    valid, size = _inside(indices, x, axis), x.shape[axis]
    if lies_within(valid, 0, size - 1):
        return valid
    if (table := build.array_of(valid)) is not None and not is_open(size):
        return build.constant(table.astype(np.int64) % size)
    return build.wide(apply("if_negative", valid, valid + size), valid)
