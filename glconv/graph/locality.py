"""Finds which rows of a tile are those of the whole image, from the graph whose sizes are open.

"Row" stands for a position along the axis that follows one open size. Every other size that
depends on that one must grow by a fixed number of rows in each period. A tile is then the real
graph with whole periods left out, and is wrong only within some margins of where it was cut.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from glconv.arrays import Array
from glconv.boxes import ceil_div
from glconv.graph import nodes
from glconv.graph.graph import Graph
from glconv.graph.value import Value
from glconv.sizes import POSITION, Dim
from glconv.sizes.dims import symbols_of
from glconv.sizes.formulas import evaluation, parts_of, tabulated

DISTANT = "a result depends on distant pixels, on where it is, or on the image's size"


class NotLocal(Exception):
    """The outputs cannot be computed a tile at a time. The message says why."""


class Rows(NamedTuple):
    """The axis of a value that follows the image's, and how many rows at each end a cut spoils."""

    axis: int
    head: int = 0
    tail: int = 0


class Locality:
    """Studies the size `name` of a graph, for tiles and images with any of these `lengths`.

    The lengths repeat with `period`, of which `self.period` is a multiple.
    """

    def __init__(self, graph: Graph, name: str, lengths: Array, period: int) -> None:
        self._name, self._lengths, self.period = name, lengths, period
        self._at = evaluation({name: lengths})
        found = (size for value in graph.values for size in self._sizes_in(value))
        for size in dict.fromkeys(found):
            self._repeat_with(size)
        rows: dict[Value, Rows | NotLocal | None] = {}
        for value in graph.values:
            try:
                rows[value] = self._rows(value, rows)
            except NotLocal as reason:
                rows[value] = reason  # it does no harm if only a check reads it
        self.inputs = {x.name: own.axis for x in graph.inputs if isinstance(own := rows[x], Rows)}
        self.outputs: dict[str, Rows] = {}
        for output, value in graph.outputs.items():
            if not isinstance(own := rows[value], Rows):
                raise own or NotLocal(f"the size of output {output!r} does not follow the image's")
            self.outputs[output] = own

    def _follows(self, size: Any) -> bool:
        return any(symbol.name == self._name for symbol in symbols_of(size))

    def _sizes_in(self, value: Value) -> list[Dim]:
        """The sizes of a node that depend on this one alone. A formula may hold some."""
        sizes: list[Any] = [*value.shape]
        for part in parts_of(own := nodes.sizes_in(value.op)):
            is_formula = POSITION in part.symbols
            sizes += part.arguments if is_formula else [part] * (part in own)
        return [size for size in sizes if self._follows(size) and len(size.symbols) == 1]

    def _gains(self, size: Dim, period: int) -> Array:
        """What one more period adds to a size, at each length."""
        values = self._at(size)
        step = int(np.searchsorted(self._lengths, self._lengths[0] + period))
        return np.unique(values[step:] - values[:-step])

    def _repeat_with(self, size: Dim) -> None:
        longest = (self._lengths[-1] - self._lengths[0]) // 2
        periods = range(self.period, min(int(longest), 1024) + 1, self.period)
        self.period = next((p for p in periods if self._gains(size, p).size == 1), self.period)

    def growth(self, size: Any) -> int:
        """How many rows a size gains in each period."""
        if not self._follows(size):
            return 0
        if len(size.symbols) > 1 or (gains := self._gains(size, self.period)).size != 1:
            raise NotLocal(DISTANT)
        return int(gains[0]) if gains[0] == int(gains[0]) else 1

    def in_one_period(self, size: Any) -> Array:
        """A size at one length of each remainder."""
        count = int(np.searchsorted(self._lengths, self._lengths[0] + self.period))
        if symbols_of(size) and not self._follows(size):
            raise NotLocal(DISTANT)
        return np.broadcast_to(self._at(size), self._lengths.shape)[:count].astype(np.int64)

    def _rows(self, value: Value, known: dict[Value, Rows | NotLocal | None]) -> Rows | None:
        """None stands for a value that is the same in every tile."""
        sources = value.inputs[:1] if isinstance(value.op, nodes.Checked) else value.inputs
        inputs: list[Rows | None] = []
        for source in sources:
            if isinstance(rows := known[source], NotLocal):
                raise rows
            inputs.append(rows)
        reason = NotLocal(f"layer {value.name!r} ({value.op.label}) may depend on the whole image")
        if any(self._follows(size) and len(symbols_of(size)) > 1 for size in value.shape):
            raise reason
        axes = [axis for axis, size in enumerate(value.shape) if self.growth(size)]
        if axes[1:] or (any(inputs) and not axes):
            raise reason
        for size in nodes.sizes_in(value.op):
            parts = (x for x in parts_of([size]) if POSITION in x.symbols)
            if any(
                POSITION not in symbols_of(x) and self.growth(x)
                for x in (size, *(a for p in parts for a in p.arguments))
            ):
                raise NotLocal(DISTANT)
        if not axes:
            return None
        if (margins := self._margins(value, axes[0], inputs)) is None:
            raise reason
        return Rows(axes[0], *margins)

    def _margins(
        self, value: Value, axis: int, inputs: Sequence[Rows | None]
    ) -> tuple[int, int] | None:
        op, followed = value.op, [rows for rows in inputs if rows]
        widest = (
            max((x.head for x in followed), default=0),
            max((x.tail for x in followed), default=0),
        )
        x = inputs[0] if inputs else None
        match op:
            case nodes.Input() | nodes.Map():
                return widest
            case nodes.Table(formula):
                self._shifted_tables(formula, value.shape[0], 0)
                return widest
            case nodes.MatMul():
                pairs = enumerate(zip(inputs, value.inputs, strict=True))
                is_summed = any(rows and rows.axis == y.ndim - 1 - at for at, (rows, y) in pairs)
                return None if is_summed else widest
            case nodes.Concat() if op.axis != axis:
                return widest
            case nodes.Concat() if len(followed) == 1:
                at, sizes = inputs.index(followed[0]), [y.shape[axis] for y in value.inputs]
                before, after = (
                    self.in_one_period(sum(n)).max() for n in (sizes[:at], sizes[at + 1 :])
                )
                return widest[0] + int(before), widest[1] + int(after)
        if x is None or followed[1:]:
            return None
        old, new = value.inputs[0].shape[x.axis], value.shape[axis]
        match op:
            case nodes.Remap() if op.axis == axis:
                return self._remapped(op, x, old, new)
            case nodes.Conv(window) | nodes.Pool(window) if axis >= value.ndim - window.rank:
                return self._windowed(window, axis - value.ndim, x, old, new)
            case nodes.Reshape():
                # Rows may be split or merged with the axes after them, as a pixel shuffle does.
                if math.prod(value.inputs[0].shape[: x.axis]) != math.prod(value.shape[:axis]):
                    return None
                more, fewer = self.growth(new), self.growth(old)
                return ceil_div(x.head * more, fewer), ceil_div(x.tail * more, fewer)
            case nodes.Custom() | nodes.Suppress() | nodes.FilterGradient():
                return None
        return widest if old == new else None

    def _windowed(
        self, window: nodes.Window, along: int, x: Rows, old: int, new: int
    ) -> tuple[int, int]:
        stride, before = window.stride[along], self.in_one_period(window.before[along])
        reach = (window.kernel[along] - 1) * window.dilation[along]
        rows, outputs = self.in_one_period(old), self.in_one_period(new)
        # The first output that no spoilt row reaches, and then the first that one does.
        if window.transposed:
            first = (x.head - 1) * stride + reach + 1 - before
            stop = (rows - x.tail) * stride - before
        else:
            first = -(-(x.head + before) // stride)
            stop = (rows - x.tail - 1 - reach + before) // stride + 1
        large, small = (new, old) if window.transposed else (old, new)
        if self.growth(large) != stride * self.growth(small):
            raise NotLocal(DISTANT)
        return max(int(first.max()), 0), max(int((outputs - stop).max()), 0)

    def _shifted_tables(self, formula: Any, length: int, gain: int) -> list[Array]:
        """A formula's values for each remainder. A period further on, each must be `gain` more."""
        if {symbol.name for symbol in symbols_of(formula)} - {POSITION.name, self._name}:
            raise NotLocal(DISTANT)
        longest, step = int(self._at(length).max()), self.growth(length)
        lengths = self._lengths[: self.in_one_period(length).size]
        tables = [
            tabulated(formula, longest, {self._name: own})
            for own in (lengths if self._follows(formula) else lengths[:1])
        ]
        if not all((table[step:] - table[:-step] == gain).all() for table in tables):
            raise NotLocal(DISTANT)
        return tables

    def _remapped(self, op: nodes.Remap, x: Rows, old: int, new: int) -> tuple[int, int]:
        tables = self._shifted_tables(op.places, new, self.growth(old))
        head = tail = 0
        sizes = zip(self.in_one_period(old), self.in_one_period(new), strict=True)
        for number, (rows, outputs) in enumerate(sizes):
            places = tables[number % len(tables)][:outputs]
            overhang = max(-places.min(initial=0), places.max(initial=0) - rows + 1)
            # At the image's own edge, a mirrored row must lie clear of the tile's other end.
            is_far = op.border == "wrap" or overhang + max(x.head, x.tail) >= rows
            if overhang > 0 and is_far and op.border not in ("constant", "edge"):
                raise NotLocal(DISTANT)
            head = max(head, np.flatnonzero(places < x.head).max(initial=-1) + 1)
            tail = max(tail, outputs - np.flatnonzero(places >= rows - x.tail).min(initial=outputs))
        return int(head), int(tail)
