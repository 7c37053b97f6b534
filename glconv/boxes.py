"""Whole-number geometry that layouts and kernels share."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator, Sequence

from glconv.arrays import Shape
from glconv.sizes import high_of
from glconv.sizes.extents import sizes_of


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def cover(extents: Sequence[int], steps: Sequence[int]) -> Shape:
    """How many boxes of size `steps` cover `extents`, along each axis."""
    return tuple(ceil_div(extent, step) for extent, step in zip(extents, steps, strict=True))


@functools.cache
def divisors(number: int) -> tuple[int, ...]:
    return tuple(n for n in range(1, number + 1) if number % n == 0)


def largest_box(extents: Sequence[int], limit: int) -> Shape:
    """A box of at most `limit` cells that tiles `extents` evenly, keeping inner axes whole."""
    steps: list[int] = []
    for extent in reversed(extents):
        pieces = ceil_div(extent, limit)
        steps.append(ceil_div(extent, pieces) if extent else 1)
        limit = limit // steps[-1] if pieces <= 1 else 1
    return tuple(reversed(steps))


def boxes(extents: Sequence[int], steps: Sequence[int]) -> Iterator[tuple[range, ...]]:
    """The boxes of size `steps` that cover `extents`, in row-major order."""
    return itertools.product(
        *(
            [range(start, min(start + step, extent)) for start in range(0, extent, step)]
            for extent, step in zip(extents, steps, strict=True)
        )
    )


def on_axis(rank: int, axis: int, value: int) -> Shape:
    """All ones, but for `value` at `axis`."""
    return tuple(value if a == axis % rank else 1 for a in range(rank))


def inverse(permutation: Sequence[int]) -> Shape:
    return tuple(sorted(range(len(permutation)), key=permutation.__getitem__))


def matching_axes(old: Shape, new: Shape) -> list[tuple[list[int], list[int]]]:
    """Pair the shortest runs of axes that a reshape maps to each other. Axes of 1 are left out."""
    old, new = sizes_of(old), sizes_of(new)
    sources = [axis for axis, extent in enumerate(old) if extent != 1]
    targets = [axis for axis, extent in enumerate(new) if extent != 1]
    groups = []
    while sources and targets:
        left, right = [sources.pop(0)], [targets.pop(0)]
        while sources or targets:
            before, after = math.prod(old[a] for a in left), math.prod(new[a] for a in right)
            if before == after:
                break
            if sources and (not targets or high_of(before) <= high_of(after)):
                left.append(sources.pop(0))
            else:
                right.append(targets.pop(0))
        groups.append((left, right))
    return groups


def format_shape(shape: Sequence[object]) -> str:
    return "x".join(map(str, shape)) or "scalar"
