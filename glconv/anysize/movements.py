"""Pads, crops and resizes of an axis whose real size is known only at run time."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from glconv.anysize.extents import Extents, along
from glconv.anysize.formulas import Number
from glconv.arrays import Array
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.ops.resampling import Axis, Method, resample

# Each gives the position that stands for `i` on an axis of size `n`. `f` calls a function by name,
# so that the same rule is tested on arrays and then added to the graph.
_BORDERS: dict[str, Callable[[Callable[..., Any], Any, Any], Any]] = {
    "fill": lambda f, i, n: i,
    "edge": lambda f, i, n: f("minimum", f("maximum", i, 0), n - 1),
    "reflect": lambda f, i, n: (n - 1) - f("abs", (n - 1) - f("abs", i)),
    "symmetric": lambda f, i, n: (n - 0.5) - f("abs", n - f("abs", i + 0.5)),
    "wrap": lambda f, i, n: i + n * f("less", i, 0) - n * f("less", n - 1, i),
}
_CENTRES: dict[str, Callable[[Value, Value, Value], Value]] = {
    "half_pixel": lambda i, old, new: (i + 0.5) / (new / old) - 0.5,
    "pytorch_half_pixel": lambda i, old, new: apply(
        "where", new - 1, (i + 0.5) / (new / old) - 0.5, 0
    ),
    "asymmetric": lambda i, old, new: i / (new / old),
    "align_corners": lambda i, old, new: i * (old - 1) / apply("maximum", new - 1, 1),
}
"""Where in the input each output lies, for the ways of resizing that may have any ratio."""


def _in_numpy(name: str, *arguments: Any) -> Any:
    return getattr(np, name)(*arguments)


def gathered(
    extents: Extents,
    x: Value,
    axis: int,
    old: Number,
    room: int,
    tables: Sequence[Array],
    fill: float,
) -> Value | None:
    """A gather that has these `tables` in the probes, or None if they follow no known rule.

    The rules move one table by an offset, and then bring it back inside the axis as a pad does.
    """
    sizes = extents.in_probes(old)
    tables = [np.where((t >= 0) & (t < n), t, -1) for t, n in zip(tables, sizes, strict=True)]
    for (base, offset), border in itertools.product(_moved_tables(extents, tables), _BORDERS):
        probes = zip(tables, extents.in_probes(offset), sizes, strict=True)
        if all(_gives(table, base[: table.size] + by, n, border) for table, by, n in probes):
            stays_inside = all(table.min(initial=0) >= 0 for table in tables)
            if border == "fill" and not stays_inside:
                return shifted(extents, x, axis, old, base[:room], offset, fill)
            if border == "fill" and isinstance(offset, int):
                return build.gather(x, axis, base[:room] + offset, fill)
            places = build.constant(base[:room]) + extents.scalar(offset)
            return extents.taken_at(x, axis, _BORDERS[border](apply, places, extents.scalar(old)))
    return None


def _moved_tables(extents: Extents, tables: Sequence[Array]) -> Iterator[tuple[Array, Number]]:
    """Tables to try, each with its offset. The last probe is the largest."""
    longest = tables[-1]
    yield longest, 0
    middle = longest.size // 2
    step = int(longest[middle] - longest[middle - 1]) if longest.size > 1 else 1
    if all(table.size for table in tables):
        offsets = [int(table[table.size // 2]) - step * (table.size // 2) for table in tables]
        if (offset := extents.fit(offsets)) is not None:
            yield np.arange(max(table.size for table in tables)) * step, offset


def _gives(table: Array, places: Array, size: int, border: str) -> bool:
    found = _BORDERS[border](_in_numpy, places, size)
    is_inside = (found >= 0) & (found < size)
    if border != "fill" and not is_inside.all():
        return False
    return np.array_equal(table, np.where(is_inside, found, -1))


def shifted(
    extents: Extents, x: Value, axis: int, old: Number, base: Array, offset: Number, fill: float
) -> Value:
    """`x` at the positions `base + offset`, and `fill` where those are outside its real extent."""
    if isinstance(offset, int):
        return build.gather(extents.masked(x, {axis: old}, fill), axis, base + offset, fill)
    places = build.wide(build.constant(base) + extents.scalar(offset))
    is_inside = apply("less_equal", 0, places) * apply("less", places, extents.scalar(old))
    return apply("where", along(is_inside, x, axis), extents.taken_at(x, axis, places), fill)


def resized(
    extents: Extents,
    x: Value,
    axis: int,
    old: Number,
    new: Number,
    seen: Sequence[Axis],
    method: Method,
) -> Value | None:
    """A resize of one axis, which is `seen` in the probes, or None if it is of no known kind."""
    room, scales = extents.range_of(new)[1], {float(each.scale) for each in seen}
    if len(set(seen)) == 1:
        return resample(x, {axis: seen[0]}, method)
    if method.coordinates not in _CENTRES or method.exclude_outside:
        return None
    is_special = method.coordinates == "pytorch_half_pixel" and extents.range_of(new)[0] == 1
    if (
        len(scales) == 1
        and not is_special
        and (method.coordinates != "align_corners" or scales == {1})
    ):
        # Each output reads the same inputs at every size, but for the edge, which is repeated.
        is_copy = (method.mode, method.coordinates, method.rounding) == (
            "nearest",
            "asymmetric",
            "floor",
        )
        if not is_copy and scales != {1}:
            places = build.constant(np.arange(x.shape[axis]))
            x = extents.taken_at(x, axis, apply("minimum", places, extents.scalar(old) - 1))
        return resample(x, {axis: Axis(x.shape[axis], room, seen[0].scale)}, method)
    is_to_size = method.coordinates == "align_corners" or all(
        each == Axis.to_size(each.size, each.new_size) for each in seen
    )
    if method.mode != "linear" or method.antialias or not is_to_size:
        return None
    size = extents.scalar(old)

    def centres() -> Value:  # each reader computes its own, which saves storing them
        found = _CENTRES[method.coordinates](
            build.constant(np.arange(room)), size, extents.scalar(new)
        )
        return _BORDERS["edge"](apply, found, size)  # type: ignore[no-any-return]

    def neighbour(step: int) -> Value:
        return extents.taken_at(
            x, axis, apply("minimum", apply("floor", centres()) + step, size - 1)
        )

    centre = centres()
    share = along(build.wide(centre - apply("floor", centre)), x, axis)
    return neighbour(0) * (1 - share) + neighbour(1) * share
