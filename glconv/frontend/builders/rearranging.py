"""Operators that only pick or move values."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from glconv.errors import ArgumentError
from glconv.graph import Value, build, remaps
from glconv.sizes import agree, holds


def split(x: Value, axis: int, sizes: Sequence[int]) -> list[Value]:
    if not agree([sum(sizes)], [x.shape[axis]]) or not all(holds(n >= 0) for n in sizes):
        raise ArgumentError(
            f"cannot split an axis of {x.shape[axis]} into {len(sizes)} parts of sizes {sizes}"
        )
    bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return [remaps.sliced(x, axis, start, end) for start, end in bounds]


def tile(x: Value, repeats: Sequence[int]) -> Value:
    for axis, (size, count) in enumerate(zip(x.shape, repeats, strict=True)):
        length = size * count
        x = remaps.remap(x, axis, remaps.counter(x, axis, length), length, "wrap")
    return x


def depth_to_space(x: Value, size: int, blocks_first: bool) -> Value:
    """Spread the channels of an NCHW image over blocks of `size` by `size` pixels.

    With `blocks_first`, the channels that one pixel gets are neighbours, as in TensorFlow.
    """
    batch, channels, height, width = x.shape
    depth = channels // size**2
    if blocks_first:
        parts, order = (size, size, depth), (0, 3, 4, 1, 5, 2)
    else:
        parts, order = (depth, size, size), (0, 1, 4, 2, 5, 3)
    blocks = build.transpose(build.reshape(x, (batch, *parts, height, width)), order)
    return build.reshape(blocks, (batch, depth, height * size, width * size))


def space_to_depth(x: Value, size: int, blocks_first: bool) -> Value:
    """The inverse of `depth_to_space`."""
    batch, channels, height, width = x.shape
    rows, columns = height // size, width // size
    order = (0, 3, 5, 1, 2, 4) if blocks_first else (0, 1, 3, 5, 2, 4)
    blocks = build.transpose(build.reshape(x, (batch, channels, rows, size, columns, size)), order)
    return build.reshape(blocks, (batch, channels * size**2, rows, columns))
