"""Evaluates a file's arithmetic on shapes, where a size is open or depends on the data.

Converters build the same nodes for it as for any tensor. Those few nodes are then evaluated on
arrays of `Dim`s, so that a shape which they give can shape another node.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from glconv.arrays import Array
from glconv.graph import Value, build, counts, nodes
from glconv.graph.bounds import bounds_of
from glconv.limits import MAX_INTEGER
from glconv.sizes import float32, holds, is_open, select
from glconv.sizes.dims import NUMPY, cast, each

# No list of sizes, pads or scales is longer.
_MOST_VALUES = 64

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **NUMPY,
    "abs": abs,
    "copy": lambda x: x,
    "relu": lambda x: NUMPY["maximum"](x, 0),
    "where": select,
    "if_negative": lambda x, negative: select(x < 0, negative, x),
    "divide_in_float32": lambda a, b: NUMPY["divide"](float32(a), b),
    "round_to_float32": float32,
}
_WHOLE_STEPS = ("add", "subtract", "multiply", "minimum", "maximum", "negative", "copy")
_COMBINE = {"sum": "add", "max": "maximum", "min": "minimum"}


def as_value(numbers: Array, dtype: np.dtype[Any]) -> Value:
    """A tensor of these numbers, of which some may be `Dim`s."""
    if not is_open(*numbers.flat):
        return build.constant(numbers.astype(dtype))
    entries = [build.reshape(build.number(x), [1]) for x in numbers.flat]
    if numbers.ndim:
        return build.reshape(build.concat(entries, 0), numbers.shape)
    return entries[0].inputs[0]


def in_type(numbers: Array, dtype: np.dtype[Any]) -> Array:
    """`numbers` as `dtype` would hold them."""
    return each(lambda x: cast(x, dtype), numbers)


def numbers_in(value: Value, counted: dict[Value, Array] | None = None) -> Array | None:
    """The numbers and `Dim`s that a small tensor holds, or None if the sizes do not settle them.

    With `counted`, the tensor holds whole numbers. Each one that it takes from the data then
    becomes a count, which `counted` remembers.
    """

    @functools.cache
    def of(value: Value, is_whole: bool) -> Array | None:
        if is_open(*value.shape) or math.prod(value.shape) > _MOST_VALUES:
            return None
        if counted is not None and value in counted:
            return counted[value]
        found = _evaluated(value, lambda x: of(x, is_whole and _keeps_whole(value, x)))
        if found is None and is_whole and counted is not None:
            found = counted[value] = _counts_in(value)
        return found

    return of(value, counted is not None)


def _keeps_whole(value: Value, source: Value) -> bool:
    """Whether a node of whole numbers was surely made from whole numbers in `source`."""
    if isinstance(value.op, nodes.Map):
        return value.op.function in _WHOLE_STEPS
    moves = isinstance(value.op, (*nodes.VIEWS, nodes.Concat))
    return moves or (isinstance(value.op, nodes.Checked) and source is value.inputs[0])


def _counts_in(value: Value) -> Array:
    low, high = (int(np.clip(end, -MAX_INTEGER, MAX_INTEGER)) for end in bounds_of(value))
    flat = build.reshape(value, [size := math.prod(value.shape)])
    found = [counts.count(build.gather(flat, 0, at), low, high) for at in range(size)]
    return np.array(found, object).reshape(value.shape)


def _exact(number: Any) -> Any:
    """Converters write their whole numbers as floats, under which a `Dim` would not stay whole."""
    return int(number) if math.isfinite(number) and number == int(number) else number


def _evaluated(value: Value, of: Callable[[Value], Array | None]) -> Array | None:
    op = value.op
    if isinstance(op, nodes.Constant):
        return each(_exact, op.array)
    if isinstance(op, nodes.Size):
        return np.array(op.size, object)
    is_simple = isinstance(op, nodes.Reshape | nodes.Transpose | nodes.Gather | nodes.Concat)
    is_function = isinstance(op, nodes.Map) and op.function in _FUNCTIONS
    if not (is_simple or is_function or isinstance(op, nodes.Reduce | nodes.Checked)):
        return None
    inputs = []
    for source in value.inputs:
        if (numbers := of(source)) is None:
            return None
        inputs.append(numbers)
    x = inputs[0]
    match op:
        case nodes.Map(function):
            return np.broadcast_to(each(_FUNCTIONS[function], *inputs), value.shape)
        case nodes.Transpose(permutation):
            return x.transpose(permutation)
        case nodes.Concat(axis):
            return np.concatenate(inputs, axis)
        case nodes.Gather(axis, indices, fill):
            is_inside = (indices >= 0) & (indices < x.shape[axis])
            filled = np.insert(x, x.shape[axis], _exact(fill), axis)
            return filled.take(np.where(is_inside, indices, -1), axis)
        case nodes.Reduce(combine):
            merge = functools.partial(each, NUMPY[_COMBINE[combine]])
            for axis in (axis for axis, size in enumerate(value.shape) if size == 1):
                x = functools.reduce(merge, np.split(x, x.shape[axis], axis))
        case nodes.Checked(error, message) if not holds(1 - inputs[1].item()):
            raise error(message)
    return x.reshape(value.shape)
