"""Follows a count through the nodes that keep the counted entries apart."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from glconv.arrays import Shape
from glconv.errors import UnsupportedError
from glconv.graph import nodes

if TYPE_CHECKING:
    from glconv.graph.value import Value


class Count(NamedTuple):
    """Says that an axis has room for `capacity` entries, of which only the first few are real."""

    axis: int
    number: Value
    """A scalar: how many entries are real in this run."""
    capacity: int
    """At least 2, so that the axis cannot be mistaken for one that broadcasts. After a reshape, an
    entry may span several positions of the axis."""


def count_of(op: nodes.Op, inputs: Sequence[Value], shape: Shape) -> Count | None:
    """The count of a new node. Raises if the node would mix real entries with spare ones."""
    if isinstance(op, nodes.Counted):
        return None if op.axis is None else Count(op.axis, inputs[1], shape[op.axis])
    found = None
    for position, source in enumerate(inputs):
        if source.count is not None:
            axis = _axis_after(op, position, source.shape, source.count, shape)
            count = None if axis is None else source.count._replace(axis=axis)
            if count is None or found not in (None, count):
                raise UnsupportedError(
                    f"the size of axis {source.count.axis} depends on the data, as it counts the "
                    f"boxes that suppression keeps, and this {op.label} cannot follow that"
                )
            found = count
    return found


def _axis_after(op: nodes.Op, position: int, old: Shape, count: Count, new: Shape) -> int | None:
    axis = count.axis
    match op:
        case nodes.Map() | nodes.Checked():
            return axis + len(new) - len(old)
        case nodes.Transpose(permutation):
            return permutation.index(axis)
        case nodes.Reshape():
            return _reshaped_axis(old, count, new)
        case nodes.Take() if position == 1:
            return op.axis
        case nodes.Gather() | nodes.Take() | nodes.Concat():
            return axis if axis != op.axis else None
        case nodes.Reduce():
            return axis if new[axis] == old[axis] else None
        case nodes.MatMul():
            summed_axis = len(old) - 1 - position
            return axis if axis != summed_axis else None
        case nodes.Conv() | nodes.Pool() if position == axis == 0:
            return 0
    return None


def _reshaped_axis(old: Shape, count: Count, new: Shape) -> int | None:
    """The counted axis may merge with the axes after it, but not with those before it."""
    outer = math.prod(old[: count.axis])
    for axis, extent in enumerate(new):
        if math.prod(new[:axis]) == outer and extent % count.capacity == 0:
            return axis
    return None
