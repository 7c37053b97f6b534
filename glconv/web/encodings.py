"""Finds the smallest type in which an array of weights can be stored with no loss."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from glconv.arrays import Array

_GLANCE = 256


def _as(dtype: str) -> Callable[[Array], Array | None]:
    def encode(values: Array) -> Array | None:
        narrow = values.astype(dtype)
        return narrow if np.array_equal(narrow, values, equal_nan=True) else None

    return encode


def _as_bfloat16(values: Array) -> Array | None:
    halves = values.view("<u2")
    return None if halves[::2].any() else halves[1::2]


def _as_nibbles(least: int) -> Callable[[Array], Array | None]:
    """Two values a byte, the first in the low bits, each counted from `least`."""

    def encode(values: Array) -> Array | None:
        counts = np.rint(values).clip(least, least + 15)
        if not (counts == values).all():
            return None
        pairs = np.pad(counts - least, (0, values.size % 2)).astype("u1")
        return np.asarray(pairs[::2] + 16 * pairs[1::2], "u1")

    return encode


_ENCODERS = {
    "int4": _as_nibbles(-8),
    "uint4": _as_nibbles(0),
    "int8": _as("i1"),
    "uint8": _as("u1"),
    "float16": _as("<f2"),
    "bfloat16": _as_bfloat16,
    "int16": _as("<i2"),
    "uint16": _as("<u2"),
}


def narrowest(array: Array) -> tuple[str, Array]:
    """The name of a type that holds the values as float32 does, and the flat array in that type."""
    with np.errstate(all="ignore"):
        values = np.ascontiguousarray(array, "<f4").ravel()
        for name, encode in _ENCODERS.items():
            if encode(values[:_GLANCE]) is not None and (narrow := encode(values)) is not None:
                return name, narrow
    return "float32", values
