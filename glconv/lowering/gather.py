"""Index maps: slices, pads, nearest neighbours and joins."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glconv.arrays import Array, Shape
from glconv.graph import build, nodes, remaps
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import (
    Coordinates,
    Points,
)
from glconv.lowering.elementwise import Epilogue, materialize
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.operands import Operand, Stored
from glconv.lowering.packed import packed
from glconv.lowering.uploads import Constant, table
from glconv.shader import Condition, Expr, Index, InexactIndex
from glconv.shader.expressions import (
    ZEROS,
    number,
    splat,
    where,
)
from glconv.shader.index import EXACT
from glconv.sizes import greatest, high_of, least, low_of
from glconv.sizes.extents import (
    extent_of,
    size_of,
)
from glconv.sizes.formulas import follows_sizes, tabulated
from glconv.target.layout import Layout

Mapping = Callable[[KernelShader, Coordinates], tuple[Coordinates, Condition]]
"""Takes a position to where its value is in the source, and says whether it is there at all."""
LookUp = Callable[[KernelShader, Index], tuple[Index, Condition]]
"""A `Mapping` along one axis."""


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


def _along(
    sources: Sequence[Operand], axis: int, length: int, look_up: LookUp, fill: float
) -> Operand:
    def mapping(shader: KernelShader, point: Coordinates) -> tuple[Coordinates, Condition]:
        source, inside = look_up(shader, point[axis])
        return (*point[:axis], source, *point[axis + 1 :]), inside

    shape = sources[0].shape
    return Remapped(sources, (*shape[:axis], length, *shape[axis + 1 :]), mapping, fill)


def gather(builder: Builder, x: Operand, axis: int, indices: Array, fill: float) -> Operand:
    """Take `indices` along an axis."""
    tables, look_up = _listed(builder, x.shape[axis], indices)
    return _along([x, *tables], axis, indices.size, look_up, fill)


def _listed(builder: Builder, extent: int, indices: Array) -> tuple[list[Operand], LookUp]:
    """Finds `indices` by arithmetic where they form a line, and else in a table."""
    found = (indices >= 0) & (indices < extent)
    line = _as_line(indices, found)
    first, count = int(found.argmax()), int(found.sum())
    if line is None and extent > EXACT:
        raise InexactIndex(f"a table would index an axis of {extent:,}")
    listed = None if line else Constant(builder, build.constant(np.where(found, indices, -1)))

    def look_up(shader: KernelShader, position: Index) -> tuple[Index, Condition]:
        if listed is None:
            step, offset, repeats = line or (0, 0, 1)
            start = first if first else None
            stop = first + count if first + count < found.size else None
            inside = shader.within(position, start, stop) if count else False
            return shader.divide(position * step + offset, repeats)[0], inside
        low, high = (min(max(bound, 0), found.size - 1) for bound in (position.low, position.high))
        reachable = listed.array[low : high + 1]
        entry = listed.read(shader, ((position,),) * 4).lanes("x")
        source = shader.index("source", entry, int(reachable.min()), int(reachable.max()))
        return source, shader.within(source, 0, None)

    return [listed] if listed else [], look_up


def _by_formula(
    builder: Builder, extent: int, places: Any, length: int
) -> tuple[list[Operand], LookUp]:
    """As `_listed`, for a formula. What it finds may still lie outside the axis."""
    if not follows_sizes(places):
        return _listed(builder, extent, tabulated(places, length).astype(np.int64))
    if line := remaps.as_line(places):
        start, step = line
        return [], lambda shader, position: (position * step + shader.size(start), True)
    if extent > EXACT:
        raise InexactIndex(f"a table would index an axis of {extent:,}")
    listed = table(builder, least(greatest(places, -1), size_of(extent)), length)

    def look_up(shader: KernelShader, position: Index) -> tuple[Index, Condition]:
        entry = listed.read(shader, ((position,),) * 4).lanes("x")
        return shader.index("source", entry, -1, int(extent)), True

    return [listed], look_up


def remap(builder: Builder, x: Operand, op: nodes.Remap, length: int) -> Operand:
    """Take a formula's places along an axis."""
    extent = x.shape[op.axis]
    stays_inside = remaps.stays_inside(op.places, size_of(length), size_of(extent))
    places = op.places if stays_inside else remaps.bordered(op.places, size_of(extent), op.border)
    tables, find = _by_formula(builder, extent, places, length)

    def look_up(shader: KernelShader, position: Index) -> tuple[Index, Condition]:
        source, is_found = find(shader, position)
        if stays_inside or op.border != "constant":
            return source, True
        return source, shader.all([is_found, shader.within(source, 0, extent)])

    return _along([x, *tables], op.axis, length, look_up, op.fill)


def take(builder: Builder, x: Operand, axis: int, indices: Operand, epilogue: Epilogue) -> Stored:
    """Take `indices` along an axis. Negative ones count from its end."""
    extent = x.shape[axis]
    if indices.shape[0] <= extent:  # the look-up then unpacks no more than the table holds
        x = packed(builder, x, axis) or x

    def look_up(shader: KernelShader, position: Index) -> tuple[Index, Condition]:
        given = shader.let("given", indices.read(shader, ((position,),) * 4).lanes("x"))
        size = number(size_of(extent))
        wrapped = shader.let("wrapped", where(given < 0.0, given + size, given))
        is_valid = (wrapped >= 0.0) & (wrapped < size)
        source = shader.index("source", where(is_valid, wrapped, -1.0), -1, extent - 1)
        return source, shader.within(source, 0, None)

    taken = _along([x, indices], axis, indices.shape[0], look_up, math.nan)
    return materialize(builder, epilogue.attach(taken), "take")


class Joined(Operand):
    def __init__(self, parts: Sequence[Operand], axis: int) -> None:
        shape = list(parts[0].shape)
        shape[axis] = extent_of(sum(size_of(part.shape[axis]) for part in parts))
        super().__init__(tuple(shape), parts)
        self._axis = axis

    def guide(self) -> Layout | None:
        guides = (_resized(part, self.shape) for part in self.sources)
        return next((guide for guide in guides if guide and max(guide.lanes) > 1), None)

    def _read(self, shader: KernelShader, points: Points) -> Expr:
        axis, start, value = self._axis, 0, None
        for part in self.sources:
            stop = start + size_of(part.shape[axis])
            if any(p[axis].low < high_of(stop) and p[axis].high >= low_of(start) for p in points):
                first = shader.size(start)
                shifted = tuple((*p[:axis], p[axis] - first, *p[axis + 1 :]) for p in points)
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
