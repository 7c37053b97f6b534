"""Checks of the options that several ops share."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from glconv.arrays import Shape
from glconv.errors import ArgumentError, ArgumentTypeError
from glconv.graph import Value, build
from glconv.sizes import Dim, holds

Ints = int | Sequence[int]

_CHANNELS_FIRST = ("NCHW", "NCW", "NCL", "NCDHW")
_CHANNELS_LAST = ("NHWC", "NWC", "NLC", "NDHWC")


def is_sequence(value: object) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def integer(name: str, value: Any, least: int | None = None) -> int:
    if isinstance(value, Dim) and value.is_whole:
        value = int(value)
    if not isinstance(value, numbers.Integral) or isinstance(value, bool):
        raise ArgumentTypeError(f"{name} takes whole numbers, not {value!r}")
    if least is not None and int(value) < least:
        raise ArgumentError(f"{name} must be at least {least}, not {value}")
    return int(value)


def integers(name: str, value: Any, count: int | None = None, least: int | None = None) -> Shape:
    """A tuple of whole numbers. A single one stands for `count` of them."""
    return tuple(integer(name, item, least) for item in _listed(name, value, count))


def _listed(name: str, value: Any, count: int | None) -> tuple[Any, ...]:
    values = tuple(value) if is_sequence(value) else (value,) * (count or 1)
    if count is not None and len(values) != count:
        raise ArgumentError(f"{name} takes one number or {count}, not {value!r}")
    return values


def size(name: str, value: Any, least: int | None = None) -> int:
    """As `integer`, for an option that may follow the open sizes."""
    if not isinstance(value, Dim) or not value.is_whole:
        return integer(name, value, least)
    if least is not None and not holds(value >= least):
        raise ArgumentError(f"{name} must be at least {least}, not {value}")
    return value


def sizes(name: str, value: Any, count: int | None = None, least: int | None = None) -> Shape:
    """As `integers`, for an option that may follow the open sizes."""
    return tuple(size(name, item, least) for item in _listed(name, value, count))


def real(name: str, value: Any) -> float:
    value = float(value) if isinstance(value, Dim) else value
    if not isinstance(value, numbers.Real) or not np.isfinite(float(value)):
        raise ArgumentTypeError(f"{name} must be a finite number, not {value!r}")
    return float(value)


def choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ArgumentError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value


def axis_of(name: str, value: Any, shape: Shape) -> int:
    if not -len(shape) <= (axis := integer(name, value)) < len(shape):
        raise ArgumentError(f"{name} is {axis}, which is no axis of shape {shape}")
    return axis % len(shape)


class DataFormat:
    """Converts between the user's order of axes and the graph's, which has the channels second."""

    def __init__(self, name: str) -> None:
        self.name = choice("data_format", name, _CHANNELS_FIRST + _CHANNELS_LAST)
        self.channels_last = name in _CHANNELS_LAST

    def to_graph(self, x: Value, name: str, image_rank: int) -> Value:
        self.shape_to_graph(x.shape, name, image_rank)
        last = x.ndim - 1
        return build.transpose(x, (0, last, *range(1, last))) if self.channels_last else x

    def from_graph(self, y: Value) -> Value:
        return build.transpose(y, (0, *range(2, y.ndim), 1)) if self.channels_last else y

    def shape_to_graph(self, shape: Shape, name: str, image_rank: int) -> Shape:
        if len(shape) != image_rank + 2:
            raise ArgumentError(
                f"{name} must have {image_rank + 2} dimensions (a batch, channels and "
                f"{image_rank} of the image), but has shape {shape}"
            )
        return (shape[0], shape[-1], *shape[1:-1]) if self.channels_last else shape

    def shape_from_graph(self, shape: Shape) -> Shape:
        return (shape[0], *shape[2:], shape[1]) if self.channels_last else shape


def per_channel(x: Value, rank: int) -> Value:
    """A scalar or a vector, shaped to broadcast along the second of `rank` axes."""
    return build.reshape(x, (*x.shape, *[1] * (rank - 2))) if x.ndim else x


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, int | np.bool_) or value not in (0, 1):
        raise ArgumentTypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def batch_optional(image_rank: int) -> Callable[[Callable[..., Value]], Callable[..., Value]]:
    """Let an op take an `x` with no batch axis. Its `add_to` and its result then have none."""

    def decorate(function: Callable[..., Value]) -> Callable[..., Value]:
        @functools.wraps(function)
        def call(x: Value, **options: Any) -> Value:
            if x.ndim != image_rank + 1:
                return function(x, **options)
            if (add_to := options.get("add_to")) is not None:
                options["add_to"] = build.reshape(add_to, (1, *add_to.shape))
            return build.drop_axes(function(build.reshape(x, (1, *x.shape)), **options), [0])

        return call

    return decorate
