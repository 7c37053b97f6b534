"""Index maps: slices, pads, nearest neighbours and joins."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from glconv.arrays import Array, Shape
from glconv.graph import build
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import (
    Coordinates,
    Points,
)
from glconv.lowering.elementwise import Epilogue, materialize
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.operands import Operand, Stored
from glconv.lowering.packed import packed
from glconv.lowering.uploads import Constant
from glconv.shader import Condition, Expr, Index, InexactIndex
from glconv.shader.expressions import (
    ZEROS,
    number,
    splat,
    where,
)
from glconv.shader.index import EXACT
from glconv.target.layout import Layout

Mapping = Callable[[KernelShader, Coordinates], tuple[Coordinates, Condition]]
"""Takes a position to where its value is in the source, and says whether it is there at all."""


class Remapped(Operand):
    """A view through any mapping of coordinates. Where that finds nothing, it reads `fill`."""

    def __init__(
        self, sources: Sequence[Operand], shape: Shape, mapping: Mapping, fill: float = 0.0
    ) -> None:
        """The first source has the values. Any others are tables that `mapping` reads."""
        super().__init__(shape, sources)
        self._mapping = mapping
        self._fill = fill

    def guide(self) -> Layout | None:
        return _resized(self.sources[0], self.shape)

    def _read(self, shader: KernelShader, points: Points) -> Expr:
        mapped = {point: self._mapping(shader, point) for point in dict.fromkeys(points)}
        value = self.sources[0].read(shader, tuple(mapped[point][0] for point in points))
        found = [mapped[point][1] for point in points]
        return shader.select_lanes(found, value, splat(self._fill))


def _resized(source: Operand, shape: Shape) -> Layout | None:
    guide = source.guide()
    if guide is None or guide.shape != source.shape or len(shape) != len(guide.shape):
        return None
    if any(lanes > 1 and extent == 1 for lanes, extent in zip(guide.lanes, shape, strict=True)):
        return None
    return guide.retiled(shape, guide.lanes, order=guide.order)


def _as_line(indices: Array, found: Array) -> tuple[int, int, int] | None:
    """(a, b, c) such that `indices[i] == (a * i + b) // c` wherever `found`, if there are any."""
    positions = np.flatnonzero(found)
    if not positions.size:
        return 0, 0, 1
    if positions[-1] - positions[0] + 1 != positions.size:
        return None
    values = indices[positions]
    changes = np.flatnonzero(np.diff(values))
    repeats = int(np.diff(changes[:2]).max(initial=0)) or 1
    step = int(values[changes[0] + 1] - values[0]) if changes.size else 0
    offset = int((values * repeats - positions * step).max())
    fits = np.array_equal((positions * step + offset) // repeats, values)
    return (step, offset, repeats) if fits else None


def gather(builder: Builder, x: Operand, axis: int, indices: Array, fill: float) -> Operand:
    """Take `indices` along an axis: by arithmetic where they form a line, else from a table."""
    extent = x.shape[axis]
    found = (indices >= 0) & (indices < extent)
    line = _as_line(indices, found)
    first, count = int(found.argmax()), int(found.sum())
    if line is None and extent > EXACT:
        raise InexactIndex(f"a table would index an axis of {extent:,}")
    table = None if line else Constant(builder, build.constant(np.where(found, indices, -1)))

    def look_up(shader: KernelShader, position: Index) -> tuple[Index, Condition]:
        if table is None:
            step, offset, repeats = line or (0, 0, 1)
            start = first if first else None
            stop = first + count if first + count < found.size else None
            inside = shader.within(position, start, stop) if count else False
            return shader.divide(position * step + offset, repeats)[0], inside
        low, high = (min(max(bound, 0), found.size - 1) for bound in (position.low, position.high))
        reachable = table.array[low : high + 1]
        entry = table.read(shader, ((position,),) * 4).lanes("x")
        source = shader.index("source", entry, int(reachable.min()), int(reachable.max()))
        return source, shader.within(source, 0, None)

    def mapping(shader: KernelShader, point: Coordinates) -> tuple[Coordinates, Condition]:
        source, inside = look_up(shader, point[axis])
        return (*point[:axis], source, *point[axis + 1 :]), inside

    shape = (*x.shape[:axis], indices.size, *x.shape[axis + 1 :])
    return Remapped([x, table] if table else [x], shape, mapping, fill)


def take(builder: Builder, x: Operand, axis: int, indices: Operand, epilogue: Epilogue) -> Stored:
    """Take `indices` along an axis. Negative ones count from its end."""
    extent = x.shape[axis]
    if indices.shape[0] <= extent:  # the look-up then unpacks no more than the table holds
        x = packed(builder, x, axis) or x

    def mapping(shader: KernelShader, point: Coordinates) -> tuple[Coordinates, Condition]:
        given = shader.let("given", indices.read(shader, ((point[axis],),) * 4).lanes("x"))
        size = number(extent)
        wrapped = shader.let("wrapped", where(given < 0.0, given + size, given))
        is_valid = (wrapped >= 0.0) & (wrapped < size)
        source = shader.index("source", where(is_valid, wrapped, -1.0), -1, extent - 1)
        return (*point[:axis], source, *point[axis + 1 :]), shader.within(source, 0, None)

    shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
    taken = Remapped([x, indices], shape, mapping, math.nan)
    return materialize(builder, epilogue.attach(taken), "take")


class Joined(Operand):
    def __init__(self, parts: Sequence[Operand], axis: int) -> None:
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        super().__init__(tuple(shape), parts)
        self._axis = axis

    def guide(self) -> Layout | None:
        guides = (_resized(part, self.shape) for part in self.sources)
        return next((guide for guide in guides if guide and max(guide.lanes) > 1), None)

    def _read(self, shader: KernelShader, points: Points) -> Expr:
        axis, start, value = self._axis, 0, None
        for part in self.sources:
            stop = start + part.shape[axis]
            if any(point[axis].low < stop and point[axis].high >= start for point in points):
                shifted = tuple((*p[:axis], p[axis] - start, *p[axis + 1 :]) for p in points)
                own = part.read(shader, shifted)
                reached = [shader.within(point[axis], start, None) for point in points]
                value = shader.select_lanes(reached, own, value) if value else own
            start = stop
        return value or ZEROS


def concat(
    builder: Builder, parts: Sequence[Operand], axis: int, epilogue: Epilogue | None = None
) -> Stored:
    """Join tensors. A thread reads all of them, so many are joined a few at a time."""
    most = builder.profile.max_inputs // 2
    while True:
        groups: list[list[Operand]] = [[]]
        for part in parts:
            if len(groups[-1]) > 1 and sum(max(p.bindings, 1) for p in (*groups[-1], part)) > most:
                groups.append([])
            groups[-1].append(part)
        if len(groups) == 1:
            joined = Joined(parts, axis)
            return materialize(builder, epilogue.attach(joined) if epilogue else joined, "concat")
        parts = [concat(builder, group, axis) if group[1:] else group[0] for group in groups]
