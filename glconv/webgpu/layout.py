"""How a tensor lies in storage buffers, and the NumPy half of that: packing and unpacking."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from glconv.arrays import Array, Shape
from glconv.boxes import ceil_div
from glconv.errors import ArgumentError
from glconv.target.digits import Digits, Move
from glconv.target.layout import Layout, Place, normal_tiling

VECTOR_BYTES = 16
_ROW = 64


@dataclass(frozen=True, repr=False)
class BufferLayout(Layout):
    """Each part is an `array<vec4f>` of the vectors in order. A cell is a single vector.

    A buffer has no rows, but it is packed and shown as rows of 64 vectors.
    """

    max_bytes: int
    """The most that one binding may hold."""

    __hash__ = Layout.__hash__

    @classmethod
    def of(
        cls,
        shape: Sequence[int],
        lanes: Sequence[int],
        max_bytes: int,
        order: Sequence[int] | None = None,
    ) -> Self:
        """By default the axes keep their order, so neighbouring threads read adjacent pixels."""
        order = range(len(shape)) if order is None else order
        return cls(*normal_tiling(shape, lanes, None, order), max_bytes)

    @property
    def _most_cells(self) -> int:
        return self.max_bytes // (VECTOR_BYTES * _ROW) * _ROW

    @cached_property
    def packed_shape(self) -> Shape:
        return (self.parts, 1, ceil_div(math.prod(self.part_cells), _ROW), _ROW, 4)

    @cached_property
    def part_bytes(self) -> int:
        return 4 * math.prod(self.packed_shape[1:])

    @property
    def nbytes(self) -> int:
        return self.parts * self.part_bytes

    @property
    def format_name(self) -> str:
        return "vec4f"

    @property
    def storage(self) -> str:
        return f"buffer of {self.part_bytes // VECTOR_BYTES} vec4f"

    @cached_property
    def is_flat(self) -> bool:
        """Whether the one buffer holds just the values, in row-major order."""
        has_no_gaps = 4 * math.prod(self.vectors) == math.prod(self.shape)
        return self.is_row_major and self.parts == 1 and has_no_gaps

    @cached_property
    def _digits(self) -> Digits:
        levels = ((self.part_grid, self.part_bytes // 4), (self.part_cells, 4), (self.lanes, 1))
        return Digits(self.shape, [(extents, stride, self.order) for extents, stride in levels])

    def pack(self, values: Array) -> Array:
        packed = np.zeros(self.packed_shape, np.float32)
        self._digits.scatter(values, packed)
        return packed

    @property
    def packing(self) -> list[Move]:
        return self._digits.moves(math.prod(self.packed_shape))

    def unpack(self, packed: Array) -> Array:
        if packed.shape != self.packed_shape:
            raise ArgumentError(f"expected an array of {self.packed_shape}, not {packed.shape}")
        return self._digits.gather(np.ascontiguousarray(packed))

    def locate(self, index: Sequence[int]) -> Place:
        return Place(*map(int, np.unravel_index(self._digits.offset(index), self.packed_shape)))


@dataclass(frozen=True, repr=False)
class PictureLayout(BufferLayout):
    """A (height, width, 4) tensor as an RGBA8 storage texture, with its top row first."""

    __hash__ = Layout.__hash__

    @classmethod
    def sized(cls, height: int, width: int) -> PictureLayout:
        return cls.of((height, width, 4), (1, 1, 4), VECTOR_BYTES * (height * width + _ROW))


def in_buffers(layout: Layout) -> BufferLayout:
    """A layout of a WebGPU plan, with its own type."""
    assert isinstance(layout, BufferLayout)
    return layout
