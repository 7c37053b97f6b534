"""The packings that users ask for by name."""

from __future__ import annotations

import math
from collections.abc import Callable

from glconv.arrays import Shape
from glconv.boxes import on_axis
from glconv.errors import ArgumentError
from glconv.sizes.extents import (
    product,
)

_MAX_PLAIN_ROW = 2**21


def default_lanes(shape: Shape) -> Shape:
    """A vector holds four channels or, where there are none, four values of the last long axis."""
    long_axes = [axis for axis, extent in enumerate(shape) if extent > 1]
    return on_axis(len(shape), 1 if 1 in long_axes else max(long_axes, default=0), 4)


def _runs(shape: Shape) -> tuple[Shape, Shape]:
    image = math.prod(shape[2:])
    flattened = (*shape[:2], image) if len(shape) > 2 else shape
    return flattened, on_axis(len(flattened), -1, math.gcd(4, *flattened[-1:]))


PACKINGS: dict[str, Callable[[Shape], tuple[Shape, Shape]]] = {
    "channels": lambda shape: (shape, default_lanes(shape)),
    "rows": lambda shape: (shape, on_axis(len(shape), -1, 4)),
    "packed2x2": lambda shape: (shape, (1,) * (len(shape) - 2) + (2, 2)[: len(shape)]),
    "runs": _runs,
    "unpacked": lambda shape: (shape, (1,) * len(shape)),
}
"""For each name, a function that gives the shape as it is stored, and its lanes."""


def named_packing(name: str, shape: Shape) -> tuple[Shape, Shape]:
    if not isinstance(name, str) or name not in PACKINGS:
        raise ArgumentError(
            f"layout must be a Layout or one of {', '.join(PACKINGS)}, not {name!r}"
        )
    return PACKINGS[name](shape)


def plain_packing(shape: Shape) -> tuple[Shape, Shape]:
    """Values in row-major order, so that packing is a copy. Only very long rows are padded."""
    first = next(a for a in range(len(shape) + 1) if math.prod(shape[a:]) <= _MAX_PLAIN_ROW)
    first = min(first, max(len(shape) - 1, 0))
    return (product(shape[:first]), product(shape[first:])), (1, 4)
