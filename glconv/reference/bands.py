"""Evaluates a graph as the interpreter does, in far less memory where its tensors are large.

A large tensor is computed in float64 one band at a time, and kept in float32. That rounding is a
thousand times finer than any tolerance.
"""

from __future__ import annotations

import dataclasses
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np

from glconv.arrays import Array
from glconv.boxes import ceil_div
from glconv.graph import Graph, Value, nodes
from glconv.reference import interpreter

BAND = 2**20
"""About how many values are in float64 at one time."""

T = TypeVar("T")


def walk(graph: Graph, step: Callable[[Value, list[T]], T]) -> Iterator[tuple[Value, T]]:
    """What `step` makes of each value, given its inputs' results.

    A result is dropped after its last use, or as soon as that last step clears its list.
    """
    waiting = Counter(source for value in graph.values for source in value.inputs)
    known: dict[Value, T] = {}
    for value in graph.values:
        waiting.subtract(value.inputs)
        inputs = [known[source] for source in value.inputs]
        for source in value.inputs:
            if not waiting[source]:
                known.pop(source, None)
        known[value] = step(value, inputs)
        inputs.clear()
        yield value, known[value] if waiting[value] else known.pop(value)


def evaluate(graph: Graph, feeds: Mapping[str, Array]) -> Iterator[tuple[Value, Array]]:
    """Every value of the graph, in order."""
    return walk(graph, lambda value, inputs: compute(value, inputs, feeds))


def compute(value: Value, inputs: Sequence[Array], feeds: Mapping[str, Array]) -> Array:
    """One node, from the arrays of its inputs."""
    if isinstance(value.op, nodes.Input):
        return feeds[value.name]
    largest = max(math.prod(x.shape) for x in (value, *value.inputs))
    axis = _axis_to_cut(value) if largest > BAND else None
    if axis is None:
        return interpreter.compute(value, inputs)
    result, extent = np.empty(value.shape, np.float32), value.shape[axis]
    height = ceil_div(extent, ceil_div(largest, BAND))
    with np.errstate(over="ignore"):
        for start in range(0, extent, height):
            rows = range(start, min(start + height, extent))
            _cut(result, axis, rows)[...] = _band(value, inputs, axis, rows)
    return result


def _axis_to_cut(value: Value) -> int | None:
    """The axis along which bands of a node can be computed apart, counted from the end."""
    axes = list(range(-value.ndim, 0))
    match value.op:
        case nodes.Conv(window) | nodes.Pool(window):
            axes = axes[-window.rank :]
        case nodes.Gather(axis):
            del axes[axis]
        case nodes.Map() | nodes.Reduce():
            pass
        case _:
            return None
    long = [axis for axis in axes if value.shape[axis] > 1]
    enough = (axis for axis in long if value.shape[axis] >= 256)  # outer axes are read fastest
    return next(enough, max(long, key=lambda axis: value.shape[axis], default=None))


def _cut(array: Array, axis: int, rows: range) -> Array:
    return array[(slice(None),) * (array.ndim + axis) + (slice(rows.start, rows.stop),)]


def _band(value: Value, inputs: Sequence[Array], axis: int, rows: range) -> Array:
    op, shape = value.op, list(value.shape)
    shape[axis] = len(rows)
    if isinstance(op, nodes.Conv | nodes.Pool):
        window, read = _window_over(op.window, axis, rows, inputs[0].shape[axis])
        op = dataclasses.replace(op, window=window)
        parts = [_cut(inputs[0], axis, read), *inputs[1:]]
    else:
        parts = [
            _cut(x, axis, rows) if x.ndim >= -axis and x.shape[axis] > 1 else x for x in inputs
        ]
    return interpreter.compute(Value(op, (), shape), parts)


def _window_over(
    window: nodes.Window, axis: int, rows: range, extent: int
) -> tuple[nodes.Window, range]:
    """The window that gives `rows` of the output from a band of the input, and that band."""
    stride, before = window.stride[axis], window.before[axis]
    reach = (window.kernel[axis] - 1) * window.dilation[axis]
    if window.transposed:
        first, last = (rows[0] + before - reach) // stride, (rows[-1] + before) // stride
    else:
        first, last = rows[0] * stride - before, rows[-1] * stride - before + reach
    read = range(min(max(first, 0), extent), min(max(last + 1, 0), extent))
    befores = list(window.before)
    if window.transposed:
        befores[axis] += rows.start - read.start * stride
    else:
        befores[axis] += read.start - rows.start * stride
    return dataclasses.replace(window, before=tuple(befores)), read
