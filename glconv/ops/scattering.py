"""Writes into a copy of a tensor, at positions that another tensor holds.

A shader cannot choose where it writes, so each position of the result looks for its own updates.
Where several updates replace one value, the last one counts.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from glconv.arrays import Array
from glconv.boxes import on_axis
from glconv.errors import ArgumentError, LimitError
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.limits import MAX_ELEMENTS, MAX_INTEGER
from glconv.ops.lookups import element_coordinates, flat_index, listed_coordinates

REDUCTIONS = ("none", "add", "mul", "max", "min")
"""How an update combines with the value that is there. With "none" it replaces it."""

_FUNCTIONS = {"add": "add", "mul": "multiply", "max": "maximum", "min": "minimum"}
_NEUTRAL = {"add": 0.0, "mul": 1.0, "max": -math.inf, "min": math.inf}


def scatter_nd(x: Value, indices: Value, updates: Value, reduction: str = "none") -> Value:
    """Writes `updates` where `gather_nd` would read."""
    return _scatter(x, listed_coordinates(x, indices), updates, reduction)


def scatter_elements(
    x: Value, indices: Value, updates: Value, axis: int, reduction: str = "none"
) -> Value:
    """Writes `updates` where `gather_elements` would read."""
    return _scatter(x, element_coordinates(x, indices, axis), updates, reduction)


def _scatter(x: Value, coordinates: Sequence[Value], updates: Value, reduction: str) -> Value:
    leading, rest = x.shape[: len(coordinates)], x.shape[len(coordinates) :]
    targets = flat_index(coordinates, leading)
    if updates.shape != (wanted := (*targets.shape, *rest)):
        raise ArgumentError(f"the updates have shape {updates.shape}, but must have {wanted}")
    if 0 in updates.shape:
        return x
    table = build.array_of(targets)
    if table is not None and (box := _as_box(table.ravel(), leading)) is not None:
        return _write_box(x, box, build.reshape(updates, (*map(len, box), *rest)), reduction)
    rows = build.reshape(x, (math.prod(leading), math.prod(rest)))
    updates = build.reshape(updates, (math.prod(targets.shape), math.prod(rest)))
    if table is None:
        result = _write_searched(rows, targets, updates, reduction)
    else:
        result = _write_listed(rows, table.ravel(), updates, reduction)
    return build.reshape(result, x.shape)


def _as_box(targets: Array, extents: Sequence[int]) -> list[Array] | None:
    """The positions on each axis, if `targets` are all their combinations, as a slice's are."""
    box = [np.unique(column) for column in np.unravel_index(targets, extents)]
    if math.prod(map(len, box)) != targets.size or (np.diff(targets) <= 0).any():
        return None
    return box


def _write_box(x: Value, box: Sequence[Array], updates: Value, reduction: str) -> Value:
    masks = []
    for axis, positions in enumerate(box):
        sources = np.full(x.shape[axis], -1)
        sources[positions] = np.arange(positions.size)
        updates = build.gather(updates, axis, sources)
        if positions.size < sources.size:
            masks.append((sources >= 0).reshape(on_axis(x.ndim, axis, sources.size)))
    result = updates if reduction == "none" else apply(_FUNCTIONS[reduction], x, updates)
    for mask in masks:
        result = apply("where", build.constant(mask), result, x)
    return result


def _write_listed(rows: Value, targets: Array, updates: Value, reduction: str) -> Value:
    """Each row gathers its own updates, from a table with as many columns as any row needs."""
    order = np.argsort(targets, kind="stable")
    ordered = targets[order]
    turns = np.arange(targets.size) - np.searchsorted(ordered, ordered)
    if reduction == "none":
        sources = np.arange(rows.shape[0])
        is_last = np.append(ordered[1:] != ordered[:-1], True)
        sources[ordered[is_last]] = rows.shape[0] + order[is_last]
        return build.gather(build.concat([rows, updates], 0), 0, sources)
    _check_pairs(rows, most := int(turns.max()) + 1, rows.shape[1])
    table = np.full((rows.shape[0], most), -1)
    table[ordered, turns] = order
    return _combined(rows, build.gather(updates, 0, table, _NEUTRAL[reduction]), reduction)


def _write_searched(rows: Value, targets: Value, updates: Value, reduction: str) -> Value:
    """Each row compares its own number with every target."""
    (count, width), writes = rows.shape, updates.shape[0]
    _check_pairs(rows, writes, 1 if reduction == "none" else width)
    if reduction != "none":
        spread = build.broadcast(build.reshape(targets, (writes, 1)), (count, writes, width))
        is_own = apply("equal", build.positions((count, 1, 1), 0), spread)
        return _combined(rows, apply("where", is_own, updates, _NEUTRAL[reduction]), reduction)
    is_own = apply("equal", build.positions((count, 1), 0), build.reshape(targets, (1, writes)))
    numbers = apply("where", is_own, build.positions((1, writes), 1), -1)
    last = build.wide(build.reduce(numbers, [1], "max"), targets)
    return apply("where", apply("less", last, 0), rows, build.take(updates, 0, last.reshape(count)))


def _combined(rows: Value, terms: Value, reduction: str) -> Value:
    """`terms` holds each row's updates along its second axis."""
    if reduction == "mul":
        total = build.product(terms, [1])
    elif reduction == "add":
        total = build.reduce(terms, [1], "sum")
    else:
        total = build.reduce(terms, [1], "max" if reduction == "max" else "min")
    return apply(_FUNCTIONS[reduction], rows, build.drop_axes(total, [1]))


def _check_pairs(rows: Value, writes: int, width: int) -> None:
    if rows.shape[0] * writes * width > MAX_ELEMENTS or max(rows.shape[0], writes) > MAX_INTEGER:
        raise LimitError(
            f"each of {rows.shape[0] * width:,} positions would search {writes:,} updates, "
            f"and the limit is {MAX_ELEMENTS:,} pairs"
        )
