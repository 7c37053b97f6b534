"""Accepts arrays as people have them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from glconv.errors import ArgumentTypeError
from glconv.limits import check_shape

Array = NDArray[Any]
Shape = tuple[int, ...]


class _TorchTensor(Protocol):
    def detach(self) -> Any: ...


HostArray = Array | np.generic | float | Sequence[Any] | _TorchTensor
"""What an op takes as a tensor, beside a `Tensor` that is on a device already."""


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


def peak(array: Array, below: float = math.inf) -> float:
    """The largest magnitude under `below`, so never a NaN or an infinity."""
    ends = [abs(float(end)) for end in (array.min(initial=0), array.max(initial=0))]
    if all(end < below for end in ends):  # the usual case takes no temporary array
        return max(ends)
    sizes = np.abs(array, dtype=np.float64)
    return float(sizes.max(where=sizes < below, initial=0))


def is_whole(array: Array) -> bool:
    """Whether an array holds only whole numbers."""
    return array.dtype.kind != "f" or bool((np.rint(array) == array).all())
