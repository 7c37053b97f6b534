"""Sizes that depend on the data, such as the number of boxes that suppression keeps.

While a graph is built, a count is a size like any other open one. But only the device learns it,
so `at_capacity` then gives each such axis a fixed room, and masks the spare entries wherever they
could reach a real one.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from glconv.arrays import Shape
from glconv.boxes import matching_axes
from glconv.errors import ArgumentError, UnsupportedError
from glconv.graph import build, nodes, remaps
from glconv.graph.bounds import assume
from glconv.graph.build import apply
from glconv.graph.checks import checked
from glconv.graph.graph import Graph
from glconv.graph.sizing import inherit, resized
from glconv.graph.value import Value
from glconv.sizes import POSITION, high_of, low_of
from glconv.sizes.dims import Symbol, cannot_fix, is_counted, symbols_of
from glconv.sizes.formulas import Replay

# A count that can have more values than this goes without a table of them.
_MOST_LISTED = 2**16


def count(number: Value, low: int, high: int) -> Any:
    """The size that `number` holds, which is a whole number from `low` to `high`."""
    if low == high:
        return low
    values = range(low, high + 1) if high - low < _MOST_LISTED else (low, high)
    return Symbol("count", values, build.wide(build.reshape(number, ()), number))


def counts_in(value: Value) -> list[Symbol]:
    """The counts that a node's own shape and operation depend on."""
    sizes = (*value.shape, *nodes.sizes_in(value.op))
    return [x for size in sizes for x in symbols_of(size) if x.source is not None]


def real_part(output: Value) -> tuple[int, Value] | None:
    """An output's counted axis and its real size, if it has one."""
    return (output.op.axis, output.inputs[1]) if isinstance(output.op, nodes.Counted) else None


def at_capacity(graph: Graph) -> Graph:
    """The same graph with no count in its shapes. An output that had one is a `Counted` node.

    A graph whose inputs have counts is about to join the trace that made them, and stays as it is.
    """
    if not any(map(counts_in, graph.values)):
        return graph
    if given := {count for x in graph.inputs for count in counts_in(x)}:
        if any(count not in given for x in graph.values for count in counts_in(x)):
            raise UnsupportedError(
                "a model whose own sizes depend on the data cannot take an input whose size does"
            )
        return graph
    masked = _AtCapacity(graph.inputs)
    return Graph(graph.inputs, {name: masked.output(name, y) for name, y in graph.outputs.items()})


def _capacity(size: Any) -> Any:
    return high_of(size) if is_counted(size) else size


def _function(name: str, *arguments: Any) -> Value:
    """One step of a `Dim`, on the device."""
    if name == "quotient":  # half a step keeps a shader's division from falling short
        a, b = arguments
        return apply("floor", (a + apply("sign", b) * 0.5) / b)
    return arguments[0] if name == "float32" else apply(name, *arguments)


class _AtCapacity:
    def __init__(self, inputs: Sequence[Value]) -> None:
        self._new: dict[Value, Value] = {x: x for x in inputs}
        self._numbers: dict[Symbol, Value] = {}
        self._scalars = Replay(self._symbol, _function)

    def output(self, name: str, value: Value) -> Value:
        result = self._of(value)
        axes = [axis for axis, size in enumerate(value.shape) if is_counted(size)]
        if axes[1:]:
            raise UnsupportedError(f"several sizes of output {name!r} depend on the data")
        if axes:
            size = self._real(value.shape[axes[0]])
            result = Value(nodes.Counted(axes[0]), [result, size], result.shape, dtype=value.dtype)
        return result

    def _of(self, root: Value) -> Value:
        for value in Graph([], {"": root}).values:
            if value not in self._new:
                made = self._node(value, [self._new[x] for x in value.inputs])
                self._new[value] = inherit(made, value)
        return self._new[root]

    def _symbol(self, symbol: Symbol) -> Value:
        if symbol.source is None:
            return build.number(symbol)
        if symbol not in self._numbers:
            self._numbers[symbol] = number = self._of(symbol.source)
            for condition, place in symbol.checks:
                message = f"{place} does not take the sizes that this run's data gives it"
                holds = Replay(self._symbol, _function)(condition)
                number = checked(number, 1, 1, ArgumentError, message, holds)
            self._numbers[symbol] = number
        return self._numbers[symbol]

    def _real(self, size: Any) -> Value:
        """A size as a scalar."""
        if not is_counted(size):
            return build.number(size)
        return assume(self._kept_exact(self._scalars(size)), low_of(size), high_of(size))

    def _kept_exact(self, value: Value) -> Value:
        return build.wide(value, *self._numbers.values())

    def _table(self, formula: Any, shape: Shape, axis: int) -> Value:
        """A formula of the position along one axis, which broadcasts to `shape`."""
        positions = build.positions(shape, axis)
        replay = Replay(lambda x: positions if x is POSITION else self._symbol(x), _function)
        values = replay(formula) if symbols_of(formula) else build.number(formula)
        return self._kept_exact(build.broadcast(values, positions.shape))

    def _filled(self, source: Value, axes: Sequence[int], fill: float) -> Value:
        """What `source` has become, with `fill` in the spare entries along `axes`."""
        x = self._new[source]
        for axis in axes:
            if is_counted(size := source.shape[axis]):
                x = apply("where", self._table(size > POSITION, x.shape, axis), x, fill)
        return x

    def _node(self, value: Value, inputs: list[Value]) -> Value:
        op, sources, shape = value.op, value.inputs, tuple(map(_capacity, value.shape))
        if not any(map(counts_in, (value, *sources))):
            return value if tuple(inputs) == sources else Value(op, inputs, shape)
        match op:
            case nodes.Size(size):
                return self._real(size)
            case nodes.Table(formula):
                return self._table(formula, shape, 0)
            case nodes.Remap():
                return self._remapped(value, op, shape[op.axis])
            case nodes.Reshape():
                return self._reshaped(value, shape)
            case nodes.Concat(axis):
                return self._joined(value, axis, shape)
            case nodes.Map():
                inputs = [_fitted(x, y.shape, shape) for x, y in zip(inputs, sources, strict=True)]
            case nodes.Take(axis) if is_counted(length := sources[0].shape[axis]):
                index = inputs[1]
                inputs[1] = build.wide(
                    apply("if_negative", index, index + self._real(length)), index
                )
            case nodes.Reduce(combine):
                axes = [axis for axis, size in enumerate(value.shape) if size == 1]
                inputs = [self._filled(sources[0], axes, nodes.IDENTITY[combine])]
            case nodes.MatMul():
                a, b = (self._filled(x, [x.ndim - 1 - at], 0) for at, x in enumerate(sources))
                inputs = [a, remaps.first(b, b.ndim - 2, a.shape[-1])]
            case nodes.Conv(window) | nodes.Pool(window) if not any(map(is_counted, window.before)):
                fill = nodes.IDENTITY[op.combine] if isinstance(op, nodes.Pool) else 0.0
                inputs[0] = self._filled(sources[0], range(-window.rank, 0), fill)
            case nodes.Transpose() | nodes.Gather() | nodes.Take() | nodes.Checked():
                pass
            case _:
                raise cannot_fix(next(x for y in (value, *sources) for x in counts_in(y)))
        return resized(value, inputs, _capacity)

    def _remapped(self, value: Value, op: nodes.Remap, capacity: int) -> Value:
        (source,), axis = value.inputs, op.axis
        x, size = self._new[source], source.shape[axis]
        is_inside = remaps.stays_inside(op.places, value.shape[axis], size)
        if not is_counted(op.places) and (op.border == "constant" or not is_counted(size)):
            x = x if is_inside else self._filled(source, [axis], op.fill)
            return remaps.remap(x, axis, op.places, capacity, op.border, op.fill)
        places = remaps.bordered(op.places, size, op.border)
        y = _taken(x, axis, self._table(places, (capacity,), 0))
        if is_inside or op.border != "constant":
            return y
        return apply(
            "where", self._table((places >= 0) * (places < size), y.shape, axis), y, op.fill
        )

    def _joined(self, value: Value, axis: int, shape: Shape) -> Value:
        """Each part's real entries follow those of the one before."""
        room = (*shape[:axis], 1, *shape[axis + 1 :])
        parts = [_fitted(self._new[x], x.shape, room) for x in value.inputs]
        start, gaps = 0, 0
        for source, part in zip(value.inputs[:-1], parts, strict=False):
            start += source.shape[axis]
            gaps += (start <= POSITION) * (part.shape[axis] - source.shape[axis])
        whole = build.concat(parts, axis)
        if gaps == 0:
            return remaps.first(whole, axis, shape[axis])
        return _taken(whole, axis, self._table(POSITION + gaps, (shape[axis],), 0))

    def _reshaped(self, value: Value, shape: Shape) -> Value:
        (source,) = value.inputs
        x = self._new[source]
        keeps_order = math.prod(x.shape) == math.prod(shape) and not any(
            is_counted(
                math.prod([*(source.shape[a] for a in old[1:]), *(value.shape[a] for a in new[1:])])
            )
            for old, new in matching_axes(source.shape, value.shape)
        )
        if keeps_order:
            return build.reshape(x, shape)
        # Each entry finds its number among the real ones, and from that its place in the room.
        rest = build.number(0)
        for axis, size in enumerate(value.shape):
            rest = rest * self._real(size) + build.positions(shape, axis)
        place = build.number(0)
        for axis in reversed(range(x.ndim)):
            base = apply("maximum", self._real(source.shape[axis]), 1)
            outer = _function("quotient", rest, base)
            place, rest = place + (rest - outer * base) * math.prod(x.shape[axis + 1 :]), outer
        flat = build.reshape(x, [math.prod(x.shape)])
        return _taken(flat, 0, self._kept_exact(build.broadcast(place, shape)))


def _taken(x: Value, axis: int, places: Value) -> Value:
    """`x` at `places`. Those of spare entries may lie outside it."""
    inside = apply("minimum", apply("maximum", places, 0), x.shape[axis] - 1)
    return build.take(x, axis, build.wide(inside, places))


def _fitted(x: Value, sizes: Shape, room: Shape) -> Value:
    """`x` in the room of another tensor, where a run checks that their counts are equal."""
    for axis in range(-x.ndim, 0):
        if sizes[axis] != 1 and room[axis] != 1:
            x = remaps.first(x, axis + x.ndim, room[axis])
    return x
