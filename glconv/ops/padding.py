"""Pads and crops the axes of a tensor."""

from __future__ import annotations

from collections.abc import Iterable

from glconv.errors import ArgumentError
from glconv.graph import Value, build, remaps
from glconv.graph.build import apply
from glconv.ops.arguments import choice
from glconv.sizes import greatest, holds, least


def _padded_axis(x: Value, axis: int, before: int, after: int, mode: str, fill: float) -> Value:
    length = before + x.shape[axis] + after
    places = remaps.counter(x, axis, length, before) - before
    if mode == "constant" or length == 0:
        return remaps.remap(x, axis, places, length, fill=fill)
    # Negative pads crop first, so the other modes see only what is left.
    cut = greatest(-before, 0)
    if not holds((kept := x.shape[axis] - cut + least(after, 0)) >= 1):
        raise ArgumentError(f"mode {mode!r} cannot pad axis {axis}, which is left empty")
    x = remaps.remap(x, axis, remaps.counter(x, axis, kept, cut) + cut, kept)
    return remaps.remap(x, axis, places - cut, length, mode)


def padded(
    x: Value,
    pads: Iterable[tuple[int, int, int]],
    mode: str = "constant",
    fill: Value | float = 0.0,
) -> Value:
    """Pad `x` by an (axis, before, after) for each axis that changes. A negative pad crops."""
    choice("mode", mode, remaps.BORDERS)
    known = build.scalar_of(fill) if isinstance(fill, Value) else fill
    for axis, before, after in pads:
        size, x = x.shape[axis], _padded_axis(x, axis, before, after, mode, known or 0.0)
        is_filled = mode == "constant" and greatest(before, after, 0) != 0
        if isinstance(fill, Value) and known is None and is_filled:
            places = remaps.counter(x, axis, x.shape[axis], before, size) - before
            is_inside = build.along(x, axis, (places >= 0) * (places < size))
            x = apply("where", is_inside, x, build.reshape(fill, ()))
    return x
