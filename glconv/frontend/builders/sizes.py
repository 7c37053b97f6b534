"""Tensors that are made from shapes and counts."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from glconv.arrays import Array
from glconv.graph import Value, build, counts
from glconv.limits import check_shape


def shape_of(x: Value, axes: Sequence[int]) -> Value:
    """A vector of the sizes of `axes`. It is a constant, unless one of them is counted."""
    if x.count is None or x.count.axis not in axes:
        return build.constant(np.array([x.shape[axis] for axis in axes], np.int64))
    return build.concat([build.reshape(counts.real_size(x, axis), [1]) for axis in axes], 0)


def size_of(x: Value) -> Value:
    if x.count is None:
        return build.constant(np.int64(math.prod(x.shape)))
    return counts.real_size(x, x.count.axis) * (math.prod(x.shape) // x.shape[x.count.axis])


def arange(start: Array, limit: Array, delta: Array) -> Value:
    """As `np.arange`, in the type of `start`."""
    first, end, step = start.item(), limit.item(), delta.item()
    check_shape((count := max(math.ceil((end - first) / step), 0),), "the output")
    return build.constant((first + np.arange(count) * step).astype(start.dtype))
