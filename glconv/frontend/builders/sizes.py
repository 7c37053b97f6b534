"""Tensors that are made from shapes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from glconv.arrays import Array
from glconv.frontend.shape_arithmetic import as_value
from glconv.graph import Value, build
from glconv.limits import check_shape
from glconv.sizes import POSITION, greatest, is_open


def shape_of(x: Value, axes: Sequence[int]) -> Value:
    return as_value(np.array([x.shape[axis] for axis in axes], object), np.dtype(np.int64))


def size_of(x: Value) -> Value:
    return as_value(np.array(math.prod(x.shape), object), np.dtype(np.int64))


def arange(start: Array, limit: Array, delta: Array, dtype: np.dtype[Any]) -> Value:
    """As `np.arange`."""
    first, end, step = start.item(), limit.item(), delta.item()
    steps = -((first - end) // step) if dtype.kind in "iu" else math.ceil((end - first) / step)
    check_shape((count := greatest(steps, 0),), "the output")
    if is_open(first, count, step):
        return build.table(first + POSITION * step, count)
    return build.constant((first + np.arange(count) * step).astype(dtype))
