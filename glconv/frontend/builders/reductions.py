"""Reductions that are built from sums, maxima and minima."""

from __future__ import annotations

from collections.abc import Sequence

from glconv.graph import Value, build, remaps
from glconv.sizes import high_of


def moments(x: Value, axes: Sequence[int]) -> tuple[Value, Value]:
    """The mean and the variance. Each reader subtracts for itself, so no square is ever stored."""
    mean = build.mean(x, axes)
    centred = x - mean
    return mean, build.mean(centred * centred, axes)


def running_sum(x: Value, axis: int, reverse: bool, exclusive: bool) -> Value:
    """The sum of the values up to each position. `exclusive` leaves that position out."""
    size, step = x.shape[axis], 1 if reverse else -1
    positions = remaps.counter(x, axis, size)
    if exclusive:
        x = remaps.remap(x, axis, positions + step, size)
    while abs(step) < high_of(size):
        x, step = x + remaps.remap(x, axis, positions + step, size), 2 * step
    return x
