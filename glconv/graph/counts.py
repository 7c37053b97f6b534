"""Tensors with one axis whose size depends on the data.

Such an axis has a fixed capacity in the plan. `Value.count` says how much of it is real, flows
through later nodes, and trims the tensor when it is read.
"""

from __future__ import annotations

import numpy as np

from glconv.graph import build, nodes
from glconv.graph.bounds import assume
from glconv.graph.value import Value

LEAST_CAPACITY = 2


def counted(x: Value, axis: int, number: Value) -> Value:
    """`x`, of which only the first `number` entries along `axis` are real."""
    if x.shape[axis] < LEAST_CAPACITY:
        x = build.gather(x, axis, np.zeros(LEAST_CAPACITY))
    return Value(nodes.Counted(axis), [x, build.reshape(number, ())], x.shape)


def at_capacity(x: Value) -> Value:
    """All of `x`, as a plain tensor. Its spare entries hold arbitrary values."""
    return x if x.count is None else Value(nodes.Counted(None), [x], x.shape)


def real_size(x: Value, axis: int) -> Value:
    """The size of an axis in this run, as a scalar."""
    if x.count is None or x.count.axis != axis:
        return build.constant(float(x.shape[axis]))
    span, number = x.shape[axis] // x.count.capacity, x.count.number
    size = number if span == 1 else build.wide(number * span, number)
    return assume(Value(nodes.Size(x.shape[axis]), [size], ()), 0, x.shape[axis])


def filled(x: Value, fill: float) -> Value:
    """All of `x`, as a plain tensor with `fill` in its spare entries."""
    if x.count is None:
        return x
    axis = x.count.axis
    is_real = build.apply("less", build.positions(x.shape, axis), real_size(x, axis))
    return build.apply("where", is_real, at_capacity(x), fill)


def first(x: Value, axis: int, limit: int) -> Value:
    """At most the first `limit` entries along an axis, whether or not that axis is counted."""
    if limit >= x.shape[axis]:
        return x
    if x.count is None or x.count.axis != axis:
        return build.gather(x, axis, np.arange(limit))
    head = build.gather(at_capacity(x), axis, np.arange(limit))
    size = real_size(x, axis)
    number = build.wide(build.apply("minimum", size, limit), size)
    return counted(head, axis, number) if limit else head
