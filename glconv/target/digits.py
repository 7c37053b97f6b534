"""Moves values between a tensor and a flat array in which each coordinate has several strides."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from glconv.arrays import Array, Shape
from glconv.errors import ArgumentError

Level = tuple[Shape, int, Shape]
"""One level of tiling: its extents, the stride of its fastest axis, and the order of its axes."""


class Digits:
    """Reads a coordinate as a number with a digit for each level: part, cell, lane and so on."""

    def __init__(self, shape: Shape, levels: Iterable[Level]) -> None:
        """The largest level comes first. Strides count values."""
        self._shape = shape
        self._axes: list[list[tuple[int, int]]] = [[] for _ in shape]
        for extents, stride, order in levels:
            for axis in reversed(order):
                self._axes[axis].append((extents[axis], stride))
                stride *= extents[axis]
        self._padded = tuple(math.prod(extent for extent, _ in digits) for digits in self._axes)

    def _view(self, flat: Array) -> Array:
        """A view of `flat` whose row-major order is that of the padded tensor."""
        digits = [digit for axis in self._axes for digit in axis if digit[0] != 1]
        strides = [stride * flat.itemsize for _, stride in digits]
        return as_strided(flat, [extent for extent, _ in digits], strides)

    def scatter(self, values: Array, flat: Array) -> None:
        """Put the tensor's values in their places in `flat`, which holds zeros."""
        if values.size != math.prod(self._shape):
            raise ArgumentError(f"cannot pack shape {values.shape} in a layout of {self._shape}")
        values = values.reshape(self._shape)
        if self._padded != self._shape:
            padded = np.zeros(self._padded, flat.dtype)
            padded[tuple(map(slice, self._shape))] = values
            values = padded
        target = self._view(flat)
        target[...] = values.reshape(target.shape)

    def gather(self, flat: Array) -> Array:
        """The tensor, as float32."""
        padded = self._view(flat).reshape(self._padded)
        return np.asarray(padded[tuple(map(slice, self._shape))], np.float32, order="C")

    def offset(self, index: Sequence[int]) -> int:
        """Where the value at `index` lies in the flat array."""
        if len(index) != len(self._shape) or not all(
            0 <= i < extent for i, extent in zip(index, self._shape, strict=True)
        ):
            raise ArgumentError(f"index {tuple(index)} is outside shape {self._shape}")
        offset = 0
        for coordinate, digits in zip(index, self._axes, strict=True):
            for extent, stride in reversed(digits):
                coordinate, digit = divmod(coordinate, extent)
                offset += digit * stride
        return offset
