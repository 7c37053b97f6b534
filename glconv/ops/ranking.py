"""Finds the largest values along an axis, with comparisons and sums alone."""

from __future__ import annotations

import functools
import math

import numpy as np

from glconv.boxes import ceil_div, inverse
from glconv.errors import ArgumentError, LimitError
from glconv.graph import Value, build, remaps
from glconv.graph.bounds import assume
from glconv.graph.build import apply
from glconv.limits import MAX_ELEMENTS
from glconv.ops.lookups import gather_elements
from glconv.sizes import high_of, holds, is_open

# The draws and programs of one more round cost about as much as this many comparisons.
_ROUND_COST = 2_000_000


def top_k(x: Value, k: int, axis: int, largest: bool = True) -> tuple[Value, Value]:
    """The `k` largest or smallest values along an axis, in order, and their positions.

    Of equal values the earlier comes first. A NaN counts as infinitely large.
    """
    size = x.shape[axis]
    if not holds((k >= 0) * (k <= size)):
        raise ArgumentError(f"k is {k}, but axis {axis} of shape {x.shape} has {size} values")
    if is_open(size, k):  # what fills the axis up comes last, as it is no better and later
        filled = build.filled_up(x, axis, -math.inf if largest else math.inf)
        found = top_k(filled, min(high_of(k), high_of(size)), axis, largest)
        values, positions = (build.wide(remaps.first(y, axis, k), y) for y in found)
        return values, positions
    order = [*(a for a in range(x.ndim) if a != axis), axis]
    outer = [x.shape[a] for a in order[:-1]]
    rows = build.reshape(build.transpose(x, order), (math.prod(outer), size))
    if k and rows.shape[0] != 0:
        keys = apply("where", apply("less", rows, math.inf), rows, math.inf)
        best = _best_positions(keys if largest else -keys, k)
    else:
        best = build.full((rows.shape[0], k), 0.0)
    positions = build.transpose(build.reshape(best, (*outer, k)), inverse(order))
    assume(positions, 0, size - 1)
    return build.wide(gather_elements(x, positions, axis), x), positions


def _best_positions(keys: Value, k: int) -> Value:
    """The `k` best values of a row lie in the `k` groups that have the best maxima."""
    rows, size = keys.shape
    group = _group_size(high_of(rows), size, k)[1]
    if group == 1:
        return _rank(keys, build.positions(keys.shape, 1), k)
    groups = ceil_div(size, group)
    padded = build.gather(keys, 1, np.arange(groups * group), -math.inf)
    grouped = build.reshape(padded, (rows, groups, group))
    maxima = build.drop_axes(build.reduce(grouped, [2], "max"), [2])
    starts = build.reshape(_best_positions(maxima, k), (rows, k, 1)) * group
    members = build.reshape(starts + build.constant(np.arange(group)), (rows, k * group))
    assume(members, 0, groups * group - 1)
    return _rank(gather_elements(padded, members, 1), members, k)


@functools.lru_cache(maxsize=4096)
def _group_size(rows: int, size: int, k: int) -> tuple[int, int]:
    """The least cost of a selection, and the size of group that gives it. 1 stands for none."""
    options = [(rows * size**2, 1)]
    group = 2
    while group * k < size:
        inner = _group_size(rows, ceil_div(size, group), k)[0]
        options.append((inner + rows * (group * k) ** 2 + _ROUND_COST, group))
        group *= 2
    return min(options)


def _rank(keys: Value, labels: Value, k: int) -> Value:
    """The labels of the `k` best keys in each row. Of equal keys, the lower label wins."""
    rows, size = high_of(keys.shape[0]), keys.shape[1]
    if rows * size**2 > MAX_ELEMENTS:
        raise LimitError(
            f"sorting the best {k:,} values in each of {rows:,} rows takes {rows * size**2:,} "
            f"comparisons, and the limit is {MAX_ELEMENTS:,}"
        )

    def down(x: Value) -> Value:
        return build.reshape(x, (x.shape[0], size, 1))

    def across(x: Value) -> Value:
        return build.reshape(x, (x.shape[0], 1, size))

    # Each node spans all pairs and reads the keys, so all fuse into the sum and none is stored.
    own, rival = across(keys), down(keys)
    tied_label = apply("where", apply("equal", own, rival), down(labels), math.inf)
    is_ahead = apply("less", own, rival) + apply("less", tied_label, across(labels))
    ranks = build.reduce(is_ahead, [1], "sum")
    has_rank = apply("equal", down(ranks), build.constant(np.arange(k)))
    return build.drop_axes(build.reduce(has_rank * down(labels), [1], "sum"), [1])
