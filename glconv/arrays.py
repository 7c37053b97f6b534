"""Accepts arrays as people have them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glconv.errors import ArgumentTypeError
from glconv.limits import check_shape

Array = NDArray[Any]
Shape = tuple[int, ...]


def as_array(value: object, name: str) -> Array:
    """`value` as an array of real numbers, without a copy where it is one already."""
    if hasattr(value, "detach"):  # torch refuses to convert a parameter that records gradients
        detached = value.detach()
        value = detached.float() if "bfloat16" in str(getattr(value, "dtype", "")) else detached
    if np.ma.is_masked(value):
        raise ArgumentTypeError(f"{name} has masked values: fill them first, with .filled()")
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ArgumentTypeError(f"{name} is not an array of numbers: {error}") from error
    if array.dtype.kind not in "fiub":
        found = f"an array of {array.dtype} with shape {array.shape}"
        found = type(value).__name__ if array.dtype.kind == "O" and not array.ndim else found
        raise ArgumentTypeError(f"{name} must hold real numbers, but is {found}")
    check_shape(array.shape, name)
    return array
