"""How a tensor lies in storage buffers, and the NumPy half of that: packing and unpacking."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np

from glconv.arrays import Array, Shape
from glconv.boxes import ceil_div
from glconv.errors import ArgumentError
from glconv.halves import as_halves
from glconv.shader import Type
from glconv.target.digits import Digits, Move
from glconv.target.layout import Layout, Place, normal_tiling

VECTOR_BYTES = 16
"""The size of a vector of float32s."""
_ROW = 64


class Format(NamedTuple):
    """How a buffer holds its vectors."""

    name: str
    type: Type
    dtype: str
    purpose: Literal["any", "wide", "weights"] = "any"

    @property
    def vector_bytes(self) -> int:
        return 4 * np.dtype(self.dtype).itemsize


FLOAT32 = Format("vec4f", Type.VEC4, "float32")
FLOAT16 = Format("vec4h", Type.HALF4, "float16")
WIDE = FLOAT32._replace(purpose="wide")
"""Float32s that were specially kept so, on a profile that stores half floats."""
HALF_WEIGHTS = FLOAT16._replace(purpose="weights")
"""The only half floats that the host uploads. Inputs, biases and tables keep all their bits."""


@dataclass(frozen=True, repr=False)
class BufferLayout(Layout):
    """Each part is an array of the vectors in order. A cell is a single vector.

    A buffer has no rows, but it is packed and shown as rows of 64 vectors.
    """

    max_bytes: int
    """The most that one binding may hold."""
    format: Format = FLOAT32

    __hash__ = Layout.__hash__

    @classmethod
    def of(
        cls,
        shape: Sequence[int],
        lanes: Sequence[int],
        max_bytes: int,
        order: Sequence[int] | None = None,
        format: Format = FLOAT32,
    ) -> Self:
        """By default the axes keep their order, so neighbouring threads read adjacent pixels."""
        order = range(len(shape)) if order is None else order
        return cls(*normal_tiling(shape, lanes, None, order), max_bytes, format)

    @property
    def is_half(self) -> bool:
        return self.format.type is Type.HALF4

    @property
    def is_wide(self) -> bool:
        return self.format == WIDE

    def _with_format(self, format: Format) -> Self:
        return self if format == self.format else dataclasses.replace(self, format=format)

    def with_precision_of(self, other: Layout) -> Self:
        return self._with_format(in_buffers(other).format)

    def as_uploaded(self) -> Self:
        return self._with_format(FLOAT32)

    def as_constant(self, fits_in_halves: bool) -> Self:
        return self if self.format == HALF_WEIGHTS and fits_in_halves else self.as_uploaded()

    @property
    def _most_cells(self) -> int:
        """It is the same for all formats, so that a tensor's parts do not depend on its format."""
        return self.max_bytes // (VECTOR_BYTES * _ROW) * _ROW

    @cached_property
    def packed_shape(self) -> Shape:
        return (self.parts, 1, ceil_div(math.prod(self.part_cells), _ROW), _ROW, 4)

    @cached_property
    def part_bytes(self) -> int:
        return self.format.vector_bytes * math.prod(self.packed_shape[1:-1])

    @property
    def nbytes(self) -> int:
        return self.parts * self.part_bytes

    @property
    def format_name(self) -> str:
        return self.format.name

    @property
    def storage(self) -> str:
        return f"buffer of {self.part_bytes // self.format.vector_bytes} {self.format.name}"

    @cached_property
    def is_flat(self) -> bool:
        """Whether the one buffer holds just the values, in row-major order."""
        has_no_gaps = 4 * math.prod(self.vectors) == math.prod(self.shape)
        return self.is_row_major and self.parts == 1 and has_no_gaps

    @cached_property
    def digits(self) -> Digits:
        part = math.prod(self.packed_shape[1:])
        levels = ((self.part_grid, part), (self.part_cells, 4), (self.lanes, 1))
        return Digits(self.shape, [(extents, stride, self.order) for extents, stride in levels])

    def pack(self, values: Array) -> Array:
        packed = np.zeros(self.packed_shape, np.float32)
        self.digits.scatter(values, packed)
        return as_halves(packed) if self.is_half else packed

    @property
    def packing(self) -> list[Move]:
        return self.digits.moves(math.prod(self.packed_shape))

    def unpack(self, packed: Array) -> Array:
        if packed.shape != self.packed_shape:
            raise ArgumentError(f"expected an array of {self.packed_shape}, not {packed.shape}")
        return self.digits.gather(np.ascontiguousarray(packed))

    def locate(self, index: Sequence[int]) -> Place:
        return Place(*map(int, np.unravel_index(self.digits.offset(index), self.packed_shape)))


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
