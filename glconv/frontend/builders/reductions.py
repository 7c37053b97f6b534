"""Reductions that are built from sums, maxima and minima."""

from __future__ import annotations

from collections.abc import Sequence

from glconv.errors import ArgumentError
from glconv.graph import Value, build, remaps
from glconv.graph.build import apply
from glconv.graph.nodes import Combine
from glconv.sizes import high_of, holds


def moments(x: Value, axes: Sequence[int]) -> tuple[Value, Value]:
    """The mean and the variance. Each reader subtracts for itself, so no square is ever stored."""
    mean = build.mean(x, axes)
    centred = x - mean
    return mean, build.mean(centred * centred, axes)


def position_of(x: Value, axis: int, extreme: Combine, last: bool = False) -> Value:
    """The first or the `last` position of the "max" or the "min". The axis stays, with size 1."""
    if not holds((size := x.shape[axis]) > 0):
        raise ArgumentError(f"axis {axis} of shape {x.shape} is empty")
    if extreme == "max":
        is_beaten = apply("less", x, build.reduce(x, [axis], "max"))
    else:
        is_beaten = apply("less", build.reduce(x, [axis], "min"), x)
    positions = build.positions(x.shape, axis)
    if last:
        y = build.reduce(apply("where", is_beaten, 0, positions), [axis], "max")
    else:
        y = build.reduce(apply("where", is_beaten, size - 1, positions), [axis], "min")
    return y


def running_sum(x: Value, axis: int, reverse: bool, exclusive: bool) -> Value:
    """The sum of the values up to each position. `exclusive` leaves that position out."""
    size, step = x.shape[axis], 1 if reverse else -1
    positions = remaps.counter(x, axis, size)
    if exclusive:
        x = remaps.remap(x, axis, positions + step, size)
    while abs(step) < high_of(size):
        x, step = x + remaps.remap(x, axis, positions + step, size), 2 * step
    return x
