"""Slices, pads and repeats an axis, whose size may be open.

Each says where every position of its result comes from. Where all sizes are fixed, the positions
are an array. Otherwise they are `POSITION`, and the same arithmetic gives a formula.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from glconv.boxes import ceil_div
from glconv.errors import ArgumentError
from glconv.graph import build, nodes
from glconv.graph.value import Value
from glconv.limits import check_shape
from glconv.sizes import POSITION, Dim, greatest, high_of, holds, is_open, least, low_of, select
from glconv.sizes.formulas import at_position, follows_sizes, tabulated

BORDERS = ("constant", "reflect", "symmetric", "edge", "wrap")
"""They mean what they mean in `numpy.pad`."""

# Formats write "to the end" as the largest integer, which a float would round.
_FAR = 2**40


def counter(x: Value, axis: int, length: int, *others: Any) -> Any:
    """The positions along `axis` once it has `length` of them. Refuses too large a result.

    `others` are the numbers, beside the old and the new size, that the caller will compute with.
    """
    if not holds(length >= 0):
        raise ArgumentError(f"axis {axis} of shape {x.shape} would get the size {length}")
    check_shape((*x.shape[:axis], length, *x.shape[axis + 1 :]), "the output")
    check_shape((length,), "an axis of the output")
    return POSITION if is_open(x.shape[axis], length, *others) else np.arange(length)


def bordered(places: Any, size: int, border: str) -> Any:
    """The positions inside an axis that stand for `places`. A constant border has none."""
    if border == "edge":
        return np.minimum(np.maximum(places, 0), size - 1)
    if border == "wrap":
        return places % greatest(size, 1)
    if border == "symmetric":
        return np.minimum(places % (2 * size), (-1 - places) % (2 * size))
    if border == "reflect":
        return size - 1 - abs(places % greatest(2 * size - 2, 1) - (size - 1))
    return places


def as_line(places: Any) -> tuple[Any, int] | None:
    """The start and the step of a formula whose places are evenly spaced."""
    start = at_position(places, 0)
    step = at_position(places, 1) - start
    is_line = isinstance(step, int) and places - POSITION * step == start
    return (start, step) if is_line else None


def shift_of(view: Value) -> Any:
    """Where in its input a view starts, if it only crops an axis or pads it with a constant."""
    if isinstance(view.op, nodes.Remap):
        line = as_line(view.op.places)
        return line[0] if line and line[1] == 1 and view.op.border == "constant" else None
    assert isinstance(view.op, nodes.Gather)
    indices, size = view.op.indices, high_of(view.inputs[0].shape[view.op.axis])
    inside = np.flatnonzero((indices >= 0) & (indices < size))
    if not inside.size:
        return None
    start = int(indices[inside[0]] - inside[0])
    wanted = np.arange(max(start, 0), min(start + indices.size, size))
    is_shifted = np.array_equal(indices[inside], wanted) and np.array_equal(inside + start, wanted)
    return start if is_shifted else None


def stays_inside(places: Any, length: int, size: int) -> bool:
    """Whether it is sure that none of the first `length` places is outside an axis of `size`."""
    if follows_sizes(places):
        if as_line(places) is None:
            return False
    elif (np.diff(tabulated(places, high_of(length))) < 0).any() and as_line(places) is None:
        return False
    ends = [at_position(places, 0), at_position(places, length - 1)]
    return all(low_of(select(length > 0, (end >= 0) * (end < size), 1)) for end in ends)


def remap(
    x: Value, axis: int, places: Any, length: int, border: str = "constant", fill: float = 0.0
) -> Value:
    """`x` at `places` along an axis: an array, or a formula that is taken at `length` positions."""
    size = x.shape[axis]
    if not isinstance(places, np.ndarray) and not (is_open(size, length) or follows_sizes(places)):
        places = tabulated(places, length)
    if isinstance(places, np.ndarray):
        return build.gather(x, axis, bordered(places, size, border), fill)
    if places is POSITION and length == size:
        return x
    shape = (*x.shape[:axis], length, *x.shape[axis + 1 :])
    return Value(nodes.Remap(axis, places, border, fill), [x], shape)


def first(x: Value, axis: int, length: int, fill: float = 0.0) -> Value:
    """The first `length` entries along an axis. Those that `x` lacks are `fill`."""
    return remap(x, axis, counter(x, axis, length), length, fill=fill)


def slice_ends(size: int, start: Any, stop: Any, step: int) -> tuple[Any, Any]:
    """As `slice.indices`: the first position of a slice, and the one at which it stops."""
    low, high = (0, size) if step > 0 else (-1, size - 1)

    def end(given: Any, default: Any) -> Any:
        if given is None:
            return default
        given = given if isinstance(given, Dim) else min(max(given, -_FAR), _FAR)
        return least(greatest(select(given < 0, given + size, given), low), high)

    return end(start, low if step > 0 else high), end(stop, high if step > 0 else low)


def sliced(x: Value, axis: int, start: Any, stop: Any, step: int = 1) -> Value:
    """As Python's `x[start:stop:step]` along an axis."""
    if (step := int(step)) == 0:
        raise ArgumentError("the step of a slice cannot be 0")
    begin, end = slice_ends(x.shape[axis], start, stop, step)
    length = greatest(ceil_div(end - begin, step), 0)
    if is_open(start) and stop is not None and step > 0 and low_of(stop - start) >= 0:
        length = least(length, ceil_div(stop - start, step))  # a window at a computed start
    return remap(x, axis, begin + counter(x, axis, length, begin) * step, length)


def repeated(x: Value, axis: int, times: int) -> Value:
    """Each entry along an axis, so many times in a row."""
    length = x.shape[axis] * times
    return remap(x, axis, counter(x, axis, length, times) // times, length)
