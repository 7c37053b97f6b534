"""Moves values between a tensor and a flat array in which each coordinate has several strides."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from glconv.arrays import Array, Shape
from glconv.errors import ArgumentError
from glconv.sizes.extents import (
    sizes_of,
)

Level = tuple[Shape, int, Shape]
"""One level of tiling: its extents, the stride of its fastest axis, and the order of its axes."""


class Move(NamedTuple):
    """Copies values from one flat array into another, of `size` zeros."""

    size: int
    loops: list[tuple[int, int, int]]
    """Each nested loop has its extent, its stride in the target, and its stride in the source."""
    start: int = 0
    """Where the first value goes."""


def row_major_strides(shape: Sequence[int]) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


class Digits:
    """Reads a coordinate as a number with a digit for each level: part, cell, lane and so on."""

    def __init__(self, shape: Shape, levels: Iterable[Level]) -> None:
        """The largest level comes first. Strides count values."""
        self._shape = sizes_of(shape)
        self.axes: list[list[tuple[int, int]]] = [[] for _ in shape]
        """For each axis, the extent and the stride of each digit, from the largest."""
        for rooms, stride, order in levels:
            extents = sizes_of(rooms)
            for axis in reversed(order):
                self.axes[axis].append((extents[axis], stride))
                stride *= extents[axis]
        self._padded = tuple(math.prod(extent for extent, _ in digits) for digits in self.axes)

    def _view(self, flat: Array) -> Array:
        """A view of `flat` whose row-major order is that of the padded tensor."""
        digits = [digit for axis in self.axes for digit in axis if digit[0] != 1]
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

    def moves(self, size: int) -> list[Move]:
        """What `scatter` does to a flat array of `size` values, as data."""
        extents, strides = zip(
            (1, 0), *(digit for axis in self.axes for digit in axis), strict=True
        )
        spread = Move(size, [*zip(extents, strides, row_major_strides(extents), strict=True)])
        if self._padded == self._shape:
            return [spread]
        both = map(row_major_strides, (self._padded, self._shape))
        return [Move(math.prod(self._padded), [*zip(self._shape, *both, strict=True)]), spread]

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
        for coordinate, digits in zip(index, self.axes, strict=True):
            for extent, stride in reversed(digits):
                coordinate, digit = divmod(coordinate, extent)
                offset += digit * stride
        return offset
