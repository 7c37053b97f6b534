"""Tells the JavaScript runtime where a tensor's values lie, in terms that name no layout."""

from __future__ import annotations

import math

import numpy as np

from glconv.arrays import Array, Shape
from glconv.target.layout import Layout
from glconv.webgl.formats import FLOAT32

Run = tuple[int, int, int]
"""A run is (count, distance, shift). It places the next `count` values: each lies `shift` floats
further on than the value that comes `distance` places before it in row-major order."""

_MOST_COMPARED = 2**20


def position_runs(layout: Layout) -> list[Run]:
    """Where each value, in row-major order, lies among the floats of the packed tensor."""
    if not math.prod(layout.shape):
        return []
    if layout.is_in_order:
        return [(1, 0, 0), (math.prod(layout.shape) - 1, 1, 1)]
    # Unpacking only moves bits, so it can move each lane's own number.
    numbers = np.arange(math.prod(layout.packed_shape), dtype=np.int32).reshape(layout.packed_shape)
    positions = layout.unpack(numbers.view(FLOAT32.dtype)).view(np.int32).ravel()
    distances = _likely_periods(layout.shape)
    runs, done = [(1, 0, int(positions[0]))], 1
    while done < positions.size:
        runs.append(_longest_run(positions, done, distances[distances <= done]))
        done += runs[-1][0]
    return runs


def _likely_periods(shape: Shape) -> Array:
    """The distances to try. Along each axis, layouts repeat at small multiples of powers of two."""
    return np.unique(
        [
            math.prod(shape[axis + 1 :]) * odd << power
            for axis, extent in enumerate(shape)
            for odd in (1, 3, 5, 7)
            for power in range((extent // odd).bit_length())
        ]
    )


def _longest_run(positions: Array, start: int, distances: Array) -> Run:
    """The run from `start` that places the most values, of those with one of `distances`."""
    shifts = positions[start] - positions[start - distances]
    end, step = start, 16
    while True:
        ahead = np.arange(end, min(end + step, positions.size))
        holds = positions[ahead] - positions[ahead - distances[:, None]] == shifts[:, None]
        lasting = holds.all(axis=1)
        counts = np.where(lasting, ahead.size, holds.argmin(axis=1))
        best = counts.argmax()
        end += int(counts[best])
        if end == positions.size or not lasting.any():
            return end - start, int(distances[best]), int(shifts[best])
        distances, shifts = distances[lasting], shifts[lasting]
        step = min(4 * step, _MOST_COMPARED // distances.size)
