"""The positions at which a mask is true, of which there are as many as the data decides."""

from __future__ import annotations

import math

import numpy as np

from glconv.errors import LimitError
from glconv.frontend.builders.reductions import running_sum
from glconv.graph import Value, build, counts, remaps
from glconv.graph.bounds import assume
from glconv.graph.build import apply
from glconv.limits import MAX_INTEGER


def coordinates_of_true(mask: Value) -> Value:
    """As `np.argwhere`."""
    if (known := build.array_of(mask)) is not None:
        return build.constant(np.argwhere(known))
    for axis in range(mask.ndim):
        mask = build.filled_up(mask, axis, 0)
    if not (size := math.prod(mask.shape)):
        return build.constant(np.zeros((0, mask.ndim)))
    if size > MAX_INTEGER:
        raise LimitError(f"it searches {size:,} positions, and the limit is {MAX_INTEGER:,}")
    flags = build.reshape(1 - apply("equal", mask, 0), [size])
    totals = build.wide(running_sum(flags, 0, reverse=False, exclusive=False), mask)
    # Entry `n` lies after all the positions whose total is at most `n`. A search counts those.
    places, found = build.constant(np.arange(size)), build.constant(np.zeros(size))
    for step in reversed([2**bit for bit in range(size.bit_length())]):
        probe = apply("minimum", found + step, size)
        is_before = apply("less_equal", build.take(totals, 0, probe - 1), places)
        found = apply("where", is_before, probe, found)
    rest, columns = assume(apply("minimum", found, size - 1), 0, size - 1), []
    for axis in range(mask.ndim):
        stride = math.prod(mask.shape[axis + 1 :])
        column = rest if stride == 1 else apply("floor", (rest + 0.5) / stride)
        columns.append(build.reshape(assume(column, 0, mask.shape[axis] - 1), (size, 1)))
        rest = rest - column * stride
    count = counts.count(build.wide(build.gather(totals, 0, size - 1), totals), 0, size)
    return build.wide(remaps.first(build.concat(columns, 1), 0, count), totals)
