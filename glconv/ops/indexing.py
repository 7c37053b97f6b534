"""`x[...]`, and look-ups at positions that another tensor holds."""

from __future__ import annotations

from typing import Any

import numpy as np

from glconv.errors import ArgumentError, ArgumentTypeError
from glconv.graph import Value, build, remaps
from glconv.graph.checks import checked
from glconv.graph.operators import POSITIONS
from glconv.ops.arguments import axis_of, integer, size
from glconv.ops.lookups import gather_elements, look_up
from glconv.ops.movement import same_type
from glconv.ops.registry import op, operator_only
from glconv.sizes import is_open


def _picked(result: Value, x: Value, *positions: Value) -> Value:
    """Positions that are picked from positions must stay out of half floats too."""
    return same_type(build.wide(result, x, *positions) if x.dtype.kind == "i" else result, x)


def _whole(index: Value) -> Value:
    """Refuse a mask at once, and fractions as soon as they are known."""
    if index.dtype.kind == "b":
        raise ArgumentTypeError("index must hold positions, but is a mask")
    message = "index must hold whole numbers"
    if (table := build.array_of(index)) is not None and (table != np.floor(table)).any():
        raise ArgumentError(message)
    if table is not None or index.dtype.kind == "i":
        return index
    return checked(index, 0, 0, ArgumentError, message, index - build.apply("floor", index))


@op
def index_select(x: Value, dim: int, index: Value) -> Value:
    """The entries of `x` at the positions `index` along `dim`, as `numpy.take`."""
    return _picked(look_up(x, axis_of("dim", dim, x.shape), _whole(index)), x, index)


@op
def gather(x: Value, dim: int, index: Value) -> Value:
    """Values of `x` in the shape of `index`, which gives each one's position along `dim`."""
    return _picked(gather_elements(x, _whole(index), axis_of("dim", dim, x.shape)), x, index)


@operator_only
def subscript(x: Value, key: tuple[Any, ...], positions: Value | None = None) -> Value:
    """`x[key]`, where `POSITIONS` in the key stands for `positions`."""
    y, axis = x, 0
    for item in _without_ellipsis(key, x):
        if item is None:
            y = build.reshape(y, (*y.shape[:axis], 1, *y.shape[axis:]))
            axis += 1
        elif isinstance(item, slice):
            y = _sliced(y, axis, item)
            axis += 1
        else:
            index = positions if item is POSITIONS else _index(size("an index", item))
            assert index is not None
            y = look_up(y, axis, index)
            axis += index.ndim
    return _picked(y, x) if positions is None else _picked(y, x, positions)


def _index(position: int) -> Value:
    return build.number(position) if is_open(position) else build.constant(position)


def _without_ellipsis(key: tuple[Any, ...], x: Value) -> tuple[Any, ...]:
    ellipses = [at for at, item in enumerate(key) if item is ...]
    skipped = x.ndim - sum(item is not None and item is not ... for item in key)
    if skipped < 0 or len(ellipses) > 1:
        raise ArgumentError(f"the index {key} does not fit shape {x.shape}")
    if not ellipses:
        return key
    return (*key[: ellipses[0]], *[slice(None)] * skipped, *key[ellipses[0] + 1 :])


def _sliced(x: Value, axis: int, part: slice) -> Value:
    start, stop = (None if end is None else size("a slice", end) for end in (part.start, part.stop))
    step = 1 if part.step is None else integer("a slice", part.step)
    return remaps.sliced(x, axis, start, stop, step)
