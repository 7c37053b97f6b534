"""Finds the spare entries of a graph at capacity whose values nothing uses.

It works back from the outputs that are trimmed and from the masks of `counts.at_capacity`, so it is
right whatever the rewrites have done. Threads that have only such entries to compute leave early.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from glconv.arrays import Array, Shape
from glconv.graph import build, counts, nodes
from glconv.graph.graph import Graph
from glconv.graph.status import Trim
from glconv.graph.value import Value
from glconv.sizes import is_open

_SIZE = "\0size of "
"""It starts the names of outputs that are there only while compiling. No file has such a name."""


@dataclass(frozen=True)
class Spare:
    """Of a tensor seen as (outer, capacity, the rest), only `count` along the middle are used.

    That is the same for each reshape of the tensor.
    """

    count: Value
    outer: int
    capacity: int

    def axis_in(self, shape: Shape) -> int | None:
        """The axis of `shape` that starts with the counted one. Its spare entries come last."""
        for axis, size in enumerate(shape):
            if is_open(size):
                break
            if math.prod(shape[:axis]) == self.outer and size % self.capacity == 0:
                return axis
        return None

    def mask(self, shape: Shape, count: int) -> Array:
        """Which entries of a tensor of `shape` are spare in a run with this count."""
        rest = math.prod(shape) // (self.outer * self.capacity)
        is_spare = np.arange(self.capacity)[:, None] >= count
        return np.broadcast_to(is_spare, (self.outer, self.capacity, rest)).reshape(shape)


def spare_along(x: Value, axis: int, count: Value, capacity: int) -> Spare | None:
    while isinstance(count.op, nodes.Reshape):
        (count,) = count.inputs
    if is_open(*x.shape[: axis + 1]) or capacity < 2 or x.shape[axis] % capacity:
        return None
    return Spare(count, math.prod(x.shape[:axis]), capacity)


def with_counts(graph: Graph) -> Graph:
    """`graph` with each trimmed output's size as a further output, so that rewrites keep it."""
    parts = {name: counts.real_part(y) for name, y in graph.outputs.items()}
    sizes = {_SIZE + name: part[1] for name, part in parts.items() if part}
    return Graph(graph.inputs, {**sizes, **graph.outputs}) if sizes else graph


def find_spares(graph: Graph, trims: Iterable[Trim]) -> tuple[Graph, dict[Value, Spare]]:
    """Undoes `with_counts`, and finds what is spare in each value whose readers agree on that."""
    outputs, trimmed = dict(graph.outputs), {}
    for name, axis in trims:
        y = outputs[name]
        trimmed[name] = spare_along(y, axis, outputs.pop(_SIZE + name), y.shape[axis])
    graph = Graph(graph.inputs, outputs) if trimmed else graph
    return graph, _spread(graph, trimmed)


def with_counts_first(graph: Graph, spares: Mapping[Value, Spare]) -> Graph:
    """`graph` in an order that stores each count before the layers that may skip by it."""
    used = {spare.count for spare in spares.values()}
    first = {f"{_SIZE}{number}": x for number, x in enumerate(graph.values) if x in used}
    return Graph(graph.inputs, {**first, **graph.outputs}) if first else graph


def _spread(graph: Graph, of_outputs: Mapping[str, Spare | None]) -> dict[Value, Spare]:
    wishes: dict[Value, set[Spare | None]] = {value: set() for value in graph.values}
    for name, value in graph.outputs.items():
        wishes[value].add(of_outputs.get(name))
    found = {}
    for value in reversed(graph.values):
        if spare := wishes[value].pop() if len(wishes[value]) == 1 else None:
            found[value] = spare
        for number, source in enumerate(value.inputs):
            own = spare or (_masked(value) if number == 1 else None)
            wishes[source].add(own and _in_input(value, number, own))
    return found


def _masked(value: Value) -> Spare | None:
    """What `where(positions < count, x, fill)` leaves unused of `x`."""
    if value.op != nodes.Map("where") or value.inputs[0].op != nodes.Map("less"):
        return None
    positions, count = value.inputs[0].inputs
    array = build.array_of(positions)
    if array is None or count.shape or array.size not in array.shape:
        return None
    if not np.array_equal(array.ravel(), np.arange(array.size)):
        return None
    return spare_along(
        value, value.ndim - array.ndim + array.shape.index(array.size), count, array.size
    )


def _in_input(value: Value, number: int, spare: Spare) -> Spare | None:
    source = value.inputs[number]
    if isinstance(value.op, nodes.Reshape):
        return spare
    if isinstance(value.op, nodes.Map) and source.shape == value.shape:
        return spare
    if (axis := spare.axis_in(value.shape)) is None:
        return None
    own = _same_axis(value, number, axis)
    if own is None or own < 0 or source.shape[own] != value.shape[axis]:
        return None
    return spare_along(source, own, spare.count, spare.capacity)


def _same_axis(value: Value, number: int, axis: int) -> int | None:
    """The axis of an input along which each entry of `value` reads only at its own position."""
    match value.op:
        case nodes.Map():
            return axis - value.ndim + value.inputs[number].ndim
        case nodes.Transpose(permutation):
            return permutation[axis]
        case nodes.Reduce():
            return axis
        case nodes.Conv() if axis == number == 0:
            return axis
        case nodes.Pool(window) if axis < value.ndim - window.rank:
            return axis
        case nodes.MatMul() if axis != value.ndim - 1 - number:
            return axis
        case nodes.Gather(along) | nodes.Remap(along) | nodes.Concat(along) if axis != along:
            return axis
        case nodes.Take(along) if (axis == along) == (number == 1):
            return 0 if number else axis
    return None
