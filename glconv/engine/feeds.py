"""Checks what a caller feeds a model, and gives outputs the types that the model declares."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from glconv.arrays import Array, Shape, as_array
from glconv.engine.ranges import is_single
from glconv.engine.tensors import Argument, Tensor, as_argument
from glconv.errors import ArgumentError, ArgumentTypeError, LimitError
from glconv.frontend.networks import TensorInfo, by_own_names
from glconv.graph import Graph, Value, build
from glconv.limits import MAX_OPEN_VALUES, check_shape
from glconv.ops.arguments import integer

Feeds = dict[str, Argument]
"""The inputs of one call, by name."""


def checked_feeds(infos: Sequence[TensorInfo], inputs: Sequence[Any]) -> Feeds:
    """A call's inputs, given in order or as one mapping, checked and by name."""
    names = [info.name for info in infos]
    if len(inputs) == 1 and isinstance(inputs[0], Mapping):
        given = by_own_names(infos, inputs[0])
        if given.keys() != set(names):
            raise ArgumentError(f"the model's inputs are {names}, but the feed has {[*given]}")
    elif len(inputs) == len(names):
        given = dict(zip(names, inputs, strict=True))
    else:
        raise ArgumentTypeError(f"the model takes the inputs {names}, but got {len(inputs)}")
    feeds: Feeds = {}
    is_traced = Value in map(type, given.values())
    for info in infos:
        feed = given[info.name]
        if info.is_static or not isinstance(feed, Value):  # a Value means a call inside a trace
            feed = (as_array if info.is_static else as_argument)(feed, repr(info.name))
        if not (info.has_ranges and is_single(feed.shape)):
            info.check(for_one_image(info, feed.shape) if is_traced else feed.shape)
        # A Tensor holds floats, whatever it was made from.
        if np.dtype(info.dtype).kind != "f" and not isinstance(feed, Tensor | Value):
            info.check_values(feed)
        feeds[info.name] = feed
    return feeds


def for_one_image(info: TensorInfo, shape: Shape) -> Shape:
    """A fed shape without its batch, if the input was saved for one image. Otherwise all of it."""
    if info.is_static or not info.shape or not isinstance(first := info.shape[0], int):
        return shape
    if first == 1:
        return (1, *shape[1:]) if len(shape) == len(info.shape) else shape
    return shape[1:] if len(shape) == len(info.shape) + 1 else shape


def check_indices(graph: Graph, feeds: Mapping[str, Argument]) -> None:
    """Refuse a fed index that lies outside the axis that it picks from."""
    for name, size in graph.index_inputs:
        indices = np.asarray(feeds[name])
        if (outside := indices[(indices < -size) | (indices >= size)]).size:
            raise ArgumentError(
                f"input {name!r} has the index {outside[0]}, outside an axis of {size}"
            )


def in_own_type(info: TensorInfo, value: Value, floats: Array) -> Array:
    """An output in its declared type. A constant one, such as a shape, keeps its exact values."""
    if (known := build.array_of(value)) is not None:
        return known.astype(info.dtype)
    with np.errstate(over="ignore"):
        return floats.astype(info.dtype)


def as_inputs(sample: Any) -> Sequence[Any]:
    """The arguments of the call that a sample (an array, a tuple or a mapping) stands for."""
    return sample if isinstance(sample, tuple) else (sample,)


def with_shape(info: TensorInfo, shape: Sequence[Any] | None) -> TensorInfo:
    """`info` with the sizes and ranges of `shape`. None, -1 or a name leaves one as it is."""
    if shape is None:
        return info
    declared = [None] * len(shape) if info.shape is None else info.shape
    if len(shape) != len(declared):
        info.check(tuple(shape))
    sizes = [_size(f"the shape of input {info.name!r}", size) for size in shape]
    merged = [old if new is None else new for old, new in zip(declared, sizes, strict=True)]
    rooms = (x[-1] if isinstance(x, range) else x if isinstance(x, int) else 1 for x in merged)
    check_shape(tuple(rooms), f"input {info.name!r}")
    return dataclasses.replace(info, shape=merged)


def _size(what: str, size: Any) -> int | range | None:
    if size is None or isinstance(size, str):
        return None
    if not isinstance(size, range):
        return None if (number := integer(what, size, least=-1)) < 0 else number
    if not size or size.step < 0 or size.start < 1:
        raise ArgumentError(f"a range in {what} must rise from 1 or more, unlike {size}")
    if (size[-1] - size[0]) // size.step >= MAX_OPEN_VALUES:
        raise LimitError(
            f"{size} in {what} has more than {MAX_OPEN_VALUES:,} sizes: give it a step"
        )
    return size if len(size) > 1 else size[0]
