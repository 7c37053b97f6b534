"""Rounds a graph's weights to float16 or int8, before it is planned, for a smaller download."""

from __future__ import annotations

import math

import numpy as np

from glconv.arrays import Array, is_whole, peak
from glconv.graph import Graph, Value, build, nodes
from glconv.graph.origins import computed, origin_of
from glconv.graph.precision import is_product
from glconv.graph.width import is_grid
from glconv.lowering.fold_constants import fold_constants
from glconv.web.recipes import stored_bytes

WEIGHT_TYPES = ("float32", "float16", "int8")
"""The values of `export`'s `weights`. The first changes nothing."""

# Smaller constants beside the weights save too little to be worth an error.
_FEWEST_OTHER_VALUES = 4096
_MOST_COORDINATES = 4
_HALF = np.finfo(np.float16)


def with_rounded_weights(graph: Graph, kind: str) -> Graph:
    """Weights that are as small as `kind` already stay as they are."""
    plain = fold_constants(graph)

    def rule(old: Value, new: Value) -> Value | None:
        array = build.array_of(old)
        if array is None or not array.size or is_whole(array) or not np.isfinite(array).all():
            return None
        users = plain.users[old]
        axes = {_summed_axes(user, old) for user in users}
        if None in axes and (array.size < _FEWEST_OTHER_VALUES or None in users or is_grid(array)):
            return None
        summed = axes.pop() if len(axes) == 1 else None
        if _is_bias_or_positions(array, summed):
            return None
        rounded = _in_int8(array, summed) if kind == "int8" and summed else _in_float16(array)
        if stored_bytes(origin_of(rounded)) >= stored_bytes(origin_of(old)):
            return None
        rounded.name = old.name
        return rounded

    return plain.rewrite(rule)


def _is_bias_or_positions(array: Array, summed: tuple[int, ...] | None) -> bool:
    """A vector, however long, or the table of coordinates that a soft argmax multiplies by."""
    if array.size in array.shape:
        return True
    columns = array.size // math.prod(array.shape[axis] for axis in summed or ())
    return columns <= _MOST_COORDINATES and is_grid(array)


def _summed_axes(user: Value | None, weight: Value) -> tuple[int, ...] | None:
    """The axes of a weight that go into each output channel of the product that reads it."""
    if user is None or not is_product(user):
        return None
    is_second = user.inputs[1] is weight
    if isinstance(user.op, nodes.MatMul):
        return (weight.ndim - 1 - is_second,)
    return tuple(range(2, weight.ndim)) if is_second and isinstance(user.op, nodes.Conv) else None


def _scaled(steps: Array, scale: Array) -> Value:
    expression = build.constant(steps) * build.constant(scale)
    return computed(steps.astype(np.float32) * scale, expression)


def _in_int8(array: Array, axes: tuple[int, ...]) -> Value:
    largest = np.abs(array).max(axes, keepdims=True)
    scale = np.maximum(largest / 127, np.finfo(np.float32).tiny).astype(np.float32)
    return _scaled(np.rint(array / scale).astype(np.int8), scale)


def _in_float16(array: Array) -> Value:
    """Weights that lie near either end of the type's range get a power of two as a scale."""
    sizes = np.abs(array[array != 0])
    if peak(array) <= float(_HALF.max) and np.mean(sizes < _HALF.smallest_normal) < 0.01:
        return build.constant(array.astype(np.float16).astype(np.float32))
    scale = np.asarray(2 ** max(np.ceil(np.log2(peak(array))) - 15, -126), np.float32)
    return _scaled((array / scale).astype(np.float16), scale)
