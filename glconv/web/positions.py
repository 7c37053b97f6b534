"""Tells the JavaScript runtime where a tensor's values lie, in terms that name no layout."""

from __future__ import annotations

import math

import numpy as np

from glconv.arrays import Array
from glconv.formats import FLOAT32
from glconv.layout import Layout

_LONGEST_RUN = 4096


def position_tables(layout: Layout) -> list[list[int]]:
    """Short tables whose sums, one entry from each, place the values among the packed texels.

    The sums count in row-major order: the last table is the fastest.
    """
    if not math.prod(layout.shape):
        return [[]]
    # Unpacking only moves bits, so it can move each texel lane's own number.
    numbers = np.arange(math.prod(layout.packed_shape), dtype=np.int32).reshape(layout.packed_shape)
    positions = layout.unpack(numbers.view(FLOAT32.dtype)).view(np.int32).ravel()
    tables: list[list[int]] = []
    while length := _shortest_run(positions):
        tables.insert(0, (positions[:length] - positions[0]).tolist())
        positions = positions[::length]
    return [positions.tolist(), *tables]


def _shortest_run(positions: Array) -> int | None:
    """The length of a pattern that repeats all along `positions`, from different starts."""
    for length in range(2, min(positions.size // 2, _LONGEST_RUN) + 1):
        if positions.size % length == 0:
            runs = positions.reshape(-1, length)
            # The first few runs rule most lengths out.
            if all(
                (some - some[:, :1] == runs[0] - runs[0, 0]).all() for some in (runs[:64], runs)
            ):
                return length
    return None
