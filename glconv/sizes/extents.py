"""An open size as layouts and kernels see it: the room that it needs, which is a plain number."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

from glconv.sizes.dims import Dim, greatest, high_of, least


class Extent(int):
    """The room for `size`. Memory and schedules go by that, and its arithmetic gives plain ints.

    Whatever must follow the size in a run asks for it with `size_of`: addresses, checks of bounds,
    the lengths of loops and the number of threads. `size` is a `Dim`, or in the plan for one run,
    a number.
    """

    size: Any

    def __new__(cls, size: Any, room: int) -> Self:
        extent = super().__new__(cls, room)
        extent.size = size
        return extent

    def __eq__(self, other: object) -> bool:
        """A height must not pass for a width, or for a fixed size, that has the same room."""
        return isinstance(other, Extent) and int(self) == int(other) and self.size == other.size

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = int.__hash__

    def __mod__(self, divisor: int) -> int:
        """It is zero only if `divisor` divides the room and every size."""
        return int(self) % divisor or int(high_of(self.size % divisor))


def in_room(size: Any, room: int) -> int:
    """An `Extent`, unless `size` fills its room. A room of 1 counts as full."""
    return int(room) if room < 2 or size == int(room) else Extent(size, room)


def extent_of(size: Any) -> int:
    """A size of the graph. An open one gets a room of at least 2, as an axis of 1 broadcasts."""
    return Extent(size, max(size.high, 2)) if isinstance(size, Dim) else int(size)


def extents_of(shape: Iterable[int]) -> tuple[int, ...]:
    return tuple(map(extent_of, shape))


def size_of(extent: Any) -> Any:
    """What an extent is in a run: a `Dim`, or a number."""
    return extent.size if isinstance(extent, Extent) else extent


def sizes_of(extents: Iterable[int]) -> tuple[Any, ...]:
    return tuple(map(size_of, extents))


def has_open(extents: Iterable[Any]) -> bool:
    return any(isinstance(extent, Extent | Dim) for extent in extents)


def derived(function: Callable[..., int], *extents: int) -> int:
    """`function` of the sizes, in the room that it gives for their rooms. It must never fall."""
    room = function(*map(int, extents))
    return in_room(function(*sizes_of(extents)), room) if has_open(extents) else room


def steps_over(extent: int, step: int) -> int:
    """How many steps cover an extent."""
    room = -(-extent // step)
    return in_room(-(-extent.size // int(step)), room) if isinstance(extent, Extent) else room


def covering(extents: Sequence[int], steps: Sequence[int]) -> tuple[int, ...]:
    """As `boxes.cover`, but the counts follow open sizes."""
    return tuple([steps_over(*pair) for pair in zip(extents, steps, strict=True)])


def product(extents: Iterable[int]) -> int:
    return derived(lambda *sizes: math.prod(sizes), *extents)


def needed_of(span: range, extent: int) -> int:
    """How many of some rows or workgroups a pass needs. It is a plain number once that is known."""
    size = part_in(span, extent)
    return in_room(size, len(span)) if isinstance(size, Dim) else int(size)


def part_in(span: range, extent: int) -> Any:
    """How many positions of `span` lie inside an axis."""
    return least(greatest(size_of(extent) - span.start, 0), len(span))
