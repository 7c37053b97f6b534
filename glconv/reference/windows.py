"""Sliding windows in NumPy, one tap at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from glconv.arrays import Array, Shape
from glconv.graph.nodes import Window

Selection = tuple[Any, ...]


def _taps(window: Window, large: Shape, small: Shape) -> Iterator[tuple[Selection, ...]]:
    """For each tap: its index, and the pixels of the two images that it joins."""
    for tap in np.ndindex(window.kernel):
        in_large, in_small = [], []
        for axis, step in enumerate(window.stride):
            start = tap[axis] * window.dilation[axis] - window.before[axis]
            first = max(0, -(start // step))
            count = max(0, min(small[axis], -((start - large[axis]) // step)) - first)
            in_small.append(slice(first, first + count))
            in_large.append(slice(start + first * step, start + (first + count) * step, step))
        yield (..., *tap), (..., *in_large), (..., *in_small)


def _seen(
    x: Array, window: Window, output: Shape, fill: float
) -> Iterator[tuple[Selection, Array]]:
    """For each tap: its index, and the value that it sees from each position of the output."""
    for tap, in_x, in_output in _taps(window, x.shape[-window.rank :], output):
        seen = np.full(x.shape[: -window.rank] + output, fill)
        seen[in_output] = x[in_x]
        yield tap, seen


def _by_group(x: Array, groups: int) -> Array:
    """(batch, groups, channels, pixels)."""
    return x.reshape(len(x), groups, x.shape[1] // groups, math.prod(x.shape[2:]))


def _mix(weights: Array, x: Array) -> Array:
    """Apply a (groups, outputs, inputs) matrix to the channels of each pixel."""
    grouped = _by_group(x, len(weights))
    mixed = weights * grouped if weights.shape[2] == 1 else weights.copy() @ grouped
    result: Array = mixed.reshape(len(x), math.prod(weights.shape[:2]), *x.shape[2:])
    return result


def convolve(x: Array, weight: Array, window: Window, shape: Shape) -> Array:
    y = np.zeros(shape)
    if window.transposed:
        for tap, in_y, in_x in _taps(window, shape[2:], x.shape[2:]):
            y[in_y] += _mix(weight[tap], x[in_x])
    else:
        for tap, seen in _seen(x, window, shape[2:], 0.0):
            y += _mix(weight[tap], seen)
    return y


def filter_gradient(x: Array, gradient: Array, window: Window, shape: Shape) -> Array:
    result, grouped = np.zeros(shape), _by_group(gradient, shape[0])
    for tap, seen in _seen(x, window, gradient.shape[2:], 0.0):
        result[tap] = (grouped @ _by_group(seen, shape[0]).swapaxes(2, 3)).sum(axis=0)
    return result


def pool(x: Array, window: Window, shape: Shape, combine: np.ufunc, identity: float) -> Array:
    y = np.full(shape, identity)
    for _, in_x, in_y in _taps(window, x.shape[-window.rank :], shape[-window.rank :]):
        y[in_y] = combine(y[in_y], x[in_x])
    return y
