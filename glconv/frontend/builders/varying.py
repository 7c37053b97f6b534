"""Operators whose sizes depend on the data, as they do after suppression.

Detectors cut, sort and pad their lists of boxes with sizes that they compute from a list's length.
Such a size is a function of one count, so evaluating it for every count shows what it means.
"""

from __future__ import annotations

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from glconv.arrays import Array
from glconv.errors import UnsupportedError
from glconv.frontend.builders.reductions import running_sum
from glconv.graph import Value, build, counts, nodes
from glconv.graph.bounds import assume, bounds_of
from glconv.graph.build import apply
from glconv.limits import MAX_INTEGER, check_shape
from glconv.reference import interpreter

_UNKNOWN = "its sizes depend on the data in a way that glconv cannot follow"


class Table(NamedTuple):
    """The values of a tensor for each count, from 0 to the capacity, along a new first axis."""

    number: Value
    rows: Array


def table_of(x: Value) -> Table | None:
    """None unless `x` is computed from one count and constants."""
    rows: dict[Value, Array] = {}
    sizes: dict[Value, int] = {}
    pending = [x]
    while pending:
        value = pending[-1]
        if isinstance(value.op, nodes.Size):
            sizes[value.inputs[0]] = value.op.capacity
            rows[value] = np.arange(value.op.capacity + 1)
        elif (array := build.array_of(value)) is not None:
            rows[value] = array[None]
        elif len(sizes) > 1 or (sources := _sources(value)) is None:
            return None
        elif missing := [source for source in sources if source not in rows]:
            pending += missing
            continue
        else:
            rows[value] = _for_each_count(value, [rows[source] for source in sources])
        pending.pop()
    if len(sizes) != 1:
        return None
    ((count, capacity),) = sizes.items()
    return Table(count, np.broadcast_to(rows[x], (capacity + 1, *x.shape)).astype(np.int64))


def _sources(value: Value) -> tuple[Value, ...] | None:
    if isinstance(value.op, nodes.Checked):
        return value.inputs[:1]
    is_simple = isinstance(value.op, nodes.Map | nodes.Reshape | nodes.Gather | nodes.Concat)
    return value.inputs if is_simple else None


def _for_each_count(value: Value, inputs: list[Array]) -> Array:
    op, length = value.op, max(map(len, inputs))
    if isinstance(op, nodes.Checked):
        return inputs[0]
    if isinstance(op, nodes.Gather | nodes.Concat):
        op = dataclasses.replace(op, axis=op.axis + 1)
    if isinstance(op, nodes.Map):
        inputs = [x.reshape(-1, *[1] * (value.ndim + 1 - x.ndim), *x.shape[1:]) for x in inputs]
    inputs = [np.broadcast_to(x, (length, *x.shape[1:])) for x in inputs]
    return interpreter.compute(Value(op, (), (length, *value.shape)), inputs)


def along_count(x: Value, sizes: Value) -> tuple[int, Array]:
    """The counted axis of `x`, and the values of `sizes` for each length of that axis."""
    table = table_of(sizes)
    if x.count is None or table is None or table.number is not x.count.number:
        raise UnsupportedError(_UNKNOWN)
    return x.count.axis, table.rows


def require(condition: object) -> None:
    """Refuse sizes that mean something else than the caller can build."""
    if not np.all(np.asarray(condition)):
        raise UnsupportedError(_UNKNOWN)


class Length(NamedTuple):
    """The size of an axis."""

    capacity: int
    number: Value | None
    """It is None if the size is always the capacity."""

    @classmethod
    def of(cls, size: Value) -> Length:
        size = build.reshape(size, ())
        if (table := table_of(size)) is None:
            least, most = bounds_of(size)
            require(most <= MAX_INTEGER)
            return cls(max(int(most), 0), None if least == most else size)
        capacity = max(int(table.rows.max()), 0)
        if (table.rows == capacity).all():
            return cls(capacity, None)
        # Tensors can meet only if they share the very same count.
        is_same = np.array_equal(table.rows, np.arange(capacity + 1))
        return cls(capacity, table.number if is_same else size)

    def mark(self, x: Value, axis: int) -> Value:
        """`x`, whose `axis` has the capacity, with this as the length of that axis."""
        check_shape(x.shape, "the output")
        return x if self.number is None else counts.counted(x, axis, self.number)


def concat(a: Value, b: Value, axis: int) -> Value:
    """Join two tensors along an axis that is counted in either or both."""
    first, room = counts.real_size(a, axis), a.shape[axis]
    # The second count itself, as it may be a function of the first.
    second = b.count.number if b.count and b.count.capacity == b.shape[axis] else None
    if second is None or table_of(second) is None:
        second = counts.real_size(b, axis)
    length = Length.of(build.wide(first + second, first, second))
    whole = build.concat([counts.at_capacity(a), counts.at_capacity(b)], axis)
    places = build.constant(np.arange(length.capacity))
    sources = apply("where", apply("less", places, first), places, places + room - first)
    sources = build.wide(apply("minimum", sources, whole.shape[axis] - 1), first)
    return length.mark(build.take(whole, axis, sources), axis)


def coordinates_of_true(mask: Value) -> Value:
    """As `np.argwhere`."""
    if (known := build.array_of(mask)) is not None:
        return build.constant(np.argwhere(known))
    if not (size := math.prod(mask.shape)):
        return build.constant(np.zeros((0, mask.ndim)))
    flags = build.reshape(counts.filled(1 - apply("equal", mask, 0), 0), [size])
    totals = build.wide(running_sum(flags, 0, reverse=False, exclusive=False), mask)
    # Entry `n` lies after all the positions whose total is at most `n`. A search counts those.
    places, found = build.constant(np.arange(size)), build.constant(np.zeros(size))
    for step in reversed([2**bit for bit in range(size.bit_length())]):
        probe = apply("minimum", found + step, size)
        is_before = apply("less_equal", build.take(totals, 0, probe - 1), places)
        found = apply("where", is_before, probe, found)
    rest, columns = assume(apply("minimum", found, size - 1), 0, size - 1), []
    for axis in range(mask.ndim):
        stride = math.prod(mask.shape[axis + 1 :])
        column = rest if stride == 1 else apply("floor", (rest + 0.5) / stride)
        columns.append(build.reshape(assume(column, 0, mask.shape[axis] - 1), (size, 1)))
        rest = rest - column * stride
    number = assume(build.wide(build.gather(totals, 0, size - 1), totals), 0, size)
    return counts.counted(build.wide(build.concat(columns, 1), totals), 0, number)
