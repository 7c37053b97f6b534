"""The layout of a tensor, and its NumPy half: packing and unpacking."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from glconv.arrays import Array, Shape
from glconv.boxes import ceil_div, cover, format_shape, inverse, largest_box, matching_axes
from glconv.displayable import Displayable
from glconv.errors import ArgumentError
from glconv.webgl.formats import Format

# llvmpipe gives each thread a 64-pixel tile, so a narrower sheet would leave all but one idle.
_SHEET_WIDTH = 128
_MAX_POSITIONS = 2**23  # so that they are exact in a float
_MAX_TEXELS = 2**25  # 512 MiB: drivers refuse much larger textures


class Place(NamedTuple):
    """Where one value of a tensor lies."""

    part: int
    layer: int
    row: int
    column: int
    lane: int


@dataclass(frozen=True, repr=False)
class Layout(Displayable):
    """How a tensor lies in textures.

    Values are grouped into *texels* of up to four lanes, and texels into *cells*: what one fragment
    writes, a texel to each layer of an array texture. The cells, in `order`, fill a *sheet* strip
    by strip, and each strip of a few rows column by column. A tensor too large for one sheet is
    split into *parts*, a texture each. Lanes and layers past the tensor's edge hold zeros.
    """

    shape: Shape
    lanes: Shape
    """Values a texel, along each axis."""
    block: Shape
    """Texels a cell, along each axis."""
    order: Shape
    """The axes, slowest first. It orders cells, layers and lanes alike."""
    format: Format
    max_size: int
    """The longest side of a texture."""
    strip: int
    """Rows a strip. With two, the four pixels that a GPU shades together are consecutive cells."""
    is_stacked: bool
    """Whether a cell's texels follow each other in the sheet, rather than lie in layers."""

    @classmethod
    def of(
        cls,
        shape: Sequence[int],
        lanes: Sequence[int],
        format: Format,
        max_size: int,
        *,
        block: Sequence[int] | None = None,
        order: Sequence[int] | None = None,
        strip: int = 2,
        is_stacked: bool = False,
    ) -> Layout:
        """A layout in normal form, so that equal packings compare equal."""
        axes = range(len(shape))
        lanes = tuple(lanes[a] if shape[a] > 1 else 1 for a in axes)
        block = tuple(block[a] if block and shape[a] > lanes[a] else 1 for a in axes)
        order = sorted(axes, key=lambda a: lanes[a] > 1) if order is None else order
        order = (*(a for a in axes if shape[a] == 1), *(a for a in order if shape[a] != 1))
        is_stacked = is_stacked and math.prod(block) > 1
        return cls(tuple(shape), lanes, block, order, format, max_size, strip, is_stacked)

    @cached_property
    def _hash(self) -> int:
        return hash((self.shape, self.lanes, self.block, self.order))

    def __hash__(self) -> int:
        return self._hash  # every call of an op looks its plan up by layouts

    def in_order(self, per_axis: Sequence[int]) -> Shape:
        return tuple(per_axis[axis] for axis in self.order)

    @cached_property
    def texels(self) -> Shape:
        return cover(self.shape, self.lanes)

    @cached_property
    def cells(self) -> Shape:
        return cover(self.texels, self.block)

    @cached_property
    def stack(self) -> int:
        """Positions in the sheet that a cell takes."""
        return math.prod(self.block) if self.is_stacked else 1

    @property
    def block_order(self) -> Shape:
        """Of the texels in a cell. In a stack, neighbouring fragments read adjacent ones."""
        return self.order[::-1] if self.is_stacked else self.order

    @cached_property
    def layers(self) -> int:
        return math.prod(self.block) // self.stack

    @cached_property
    def _max_width(self) -> int:
        # A draw's viewport is twice its size, and may be no larger than a texture.
        return 1 << ((self.max_size // (2 * self.format.spread)).bit_length() - 1)

    @cached_property
    def part_cells(self) -> Shape:
        """Cells in one part, along each axis."""
        sheet = self._max_width * (self.max_size - self.max_size % self.strip)
        limit = min(_MAX_POSITIONS, _MAX_TEXELS // self.layers, sheet)
        steps = largest_box(self.in_order(self.cells), limit // self.stack)
        return tuple(steps[place] for place in inverse(self.order))

    @cached_property
    def part_grid(self) -> Shape:
        return cover(self.cells, self.part_cells)

    @cached_property
    def parts(self) -> int:
        return math.prod(self.part_grid)

    @cached_property
    def width(self) -> int:
        """Texels in a row of the texture."""
        width = min(_SHEET_WIDTH, self._max_width)
        while self._rows(width) > self.max_size and width < self._max_width:
            width *= 2
        return width

    def _rows(self, columns: int) -> int:
        return ceil_div(math.prod(self.part_cells) * self.stack, columns * self.strip) * self.strip

    @cached_property
    def columns(self) -> int:
        """Those of `width` that the sheet takes: so few that its last strip is nearly full."""
        if self.strip == 1:
            return self.width
        needed = ceil_div(math.prod(self.part_cells) * self.stack, self._rows(self.width))
        return min(needed + -needed % max(8, self.stack // self.strip), self.width)

    @cached_property
    def margin(self) -> int:
        """Unused columns on either side, so that two threads get equal shares of a small sheet."""
        return (self.width - self.columns) // 2

    @cached_property
    def height(self) -> int:
        rows = self._rows(self.columns)
        # llvmpipe compiles a program again for a texture whose height is a power of two.
        while rows > 2 and rows.bit_count() == 1 and rows + self.strip <= self.max_size:
            rows += self.strip
        return rows

    @property
    def texture_size(self) -> tuple[int, int, int]:
        """The width and height in pixels, and the layers, of the texture that holds a part."""
        return self.width * self.format.spread, self.height, self.layers

    @cached_property
    def nbytes(self) -> int:
        return self.parts * self.layers * self.height * self.width * self.format.texel_bytes

    @cached_property
    def is_row_major(self) -> bool:
        """Whether packing keeps the values in order, and so is as fast as a copy."""
        long_axes = [axis for axis in self.order if self.shape[axis] > 1]
        in_order = long_axes == sorted(long_axes) and math.prod(self.block) == self.strip == 1
        return in_order and all(self.lanes[axis] == 4 for axis in long_axes[-1:])

    def part_origin(self, part: int) -> Shape:
        """The first cell of a part."""
        place = np.unravel_index(part, self.in_order(self.part_grid))
        return tuple(int(place[p]) * self.part_cells[a] for a, p in enumerate(inverse(self.order)))

    def positions_in(self, part: int) -> int:
        """How many positions of a part's sheet are in use. They come first."""
        spans = zip(self.part_origin(part), self.part_cells, self.cells, strict=True)
        return self.stack * math.prod(min(step, extent - start) for start, step, extent in spans)

    def with_format(self, format: Format) -> Layout:
        return dataclasses.replace(self, format=format)

    def _relabelled(
        self, shape: Sequence[int], lanes: Sequence[int], block: Sequence[int], order: Sequence[int]
    ) -> Layout:
        return Layout.of(
            shape,
            lanes,
            self.format,
            self.max_size,
            block=block,
            order=order,
            strip=self.strip,
            is_stacked=self.is_stacked,
        )

    def transposed(self, permutation: Sequence[int]) -> Layout:
        """The same texels, seen as `tensor.transpose(permutation)`."""
        shape, lanes, block = (
            [values[a] for a in permutation] for values in (self.shape, self.lanes, self.block)
        )
        order = [inverse(permutation)[axis] for axis in self.order]
        return self._relabelled(shape, lanes, block, order)

    def reshaped(self, shape: Shape) -> Layout | None:
        """The same texels, seen as `tensor.reshape(shape)`, or None if values must move."""
        if not self.parts:
            return Layout.of(shape, [1] * len(shape), self.format, self.max_size)
        lanes, block, runs = [1] * len(shape), [1] * len(shape), {}
        for old, new in matching_axes(self.shape, shape):
            start, unit = self.order.index(old[0]), self.lanes[old[-1]] * self.block[old[-1]]
            if len(old) + len(new) > 2 and (
                self.parts > 1
                or list(self.order[start : start + len(old)]) != old
                or any(self.lanes[axis] * self.block[axis] > 1 for axis in old[:-1])
                or self.shape[old[-1]] % unit
                or shape[new[-1]] % unit
            ):
                return None
            lanes[new[-1]], block[new[-1]] = self.lanes[old[-1]], self.block[old[-1]]
            runs[start] = new
        order = [axis for start in sorted(runs) for axis in runs[start]]
        return self._relabelled(shape, lanes, block, order)

    @cached_property
    def _digits(self) -> list[list[tuple[int, int]]]:
        """For each axis, the (extent, stride in values) of its part, cell, layer and lane.

        The strides are those of a sheet with no margins and strips of one row.
        """
        sheet = self.height * self.columns * 4
        digits: list[list[tuple[int, int]]] = [[] for _ in self.shape]
        levels = (self.part_grid, self.part_cells, self.block, self.lanes)
        strides = (sheet * self.layers, 4 * self.stack, 4 if self.is_stacked else sheet, 1)
        orders = (self.order, self.order, self.block_order, self.order)
        for extents, stride, order in zip(levels, strides, orders, strict=True):
            for axis in reversed(order):
                digits[axis].append((extents[axis], stride))
                stride *= extents[axis]
        return digits

    @cached_property
    def _padded_shape(self) -> Shape:
        return tuple(math.prod(extent for extent, _ in digits) for digits in self._digits)

    @property
    def packed_shape(self) -> Shape:
        return (self.parts, self.layers, self.height, self.width, 4)

    def _by_digit(self, packed: Array) -> Array:
        """A view of `packed` whose row-major order is that of the padded tensor."""
        digits = [digit for axis in self._digits for digit in axis if digit[0] != 1]
        strides = [stride * packed.itemsize for _, stride in digits]
        return as_strided(packed, [extent for extent, _ in digits], strides)

    def pack(self, values: Array) -> Array:
        """The textures' contents, as (part, layer, row, column, lane)."""
        if values.size != math.prod(self.shape):
            raise ArgumentError(f"cannot pack shape {values.shape} in a layout of {self.shape}")
        packed = np.zeros((*self.packed_shape[:3], self.columns, 4), self.format.dtype)
        values = values.reshape(self.shape)
        if self._padded_shape != self.shape:
            padded = np.zeros(self._padded_shape, packed.dtype)
            padded[tuple(map(slice, self.shape))] = values
            values = padded
        target = self._by_digit(packed)
        target[...] = values.reshape(target.shape)
        if self.strip == 1:
            return packed
        texture = np.zeros(self.packed_shape, packed.dtype)
        strips = self._strips(texture)
        strips[...] = packed.view(strips.dtype).reshape(strips.shape)
        return texture

    def _strips(self, packed: Array) -> Array:
        """A view of the texels without the margins, as (strip, column, row)."""
        texels = packed.view(f"V{4 * packed.itemsize}").reshape(-1, self.strip, self.width)
        return texels[..., self.margin : self.margin + self.columns].swapaxes(1, 2)

    def unpack(self, packed: Array) -> Array:
        """The inverse of `pack`, as float32. The result may share memory with `packed`."""
        if packed.shape != self.packed_shape:
            raise ArgumentError(f"expected texels of shape {self.packed_shape}, not {packed.shape}")
        in_line = np.ascontiguousarray(self._strips(np.ascontiguousarray(packed))).view(
            packed.dtype
        )
        padded = self._by_digit(in_line).reshape(self._padded_shape)
        return np.asarray(padded[tuple(map(slice, self.shape))], np.float32, order="C")

    def locate(self, index: Sequence[int]) -> Place:
        """Where the value at `index` lies."""
        if len(index) != len(self.shape) or not all(
            0 <= i < extent for i, extent in zip(index, self.shape, strict=True)
        ):
            raise ArgumentError(f"index {tuple(index)} is outside shape {self.shape}")
        offset = 0
        for coordinate, digits in zip(index, self._digits, strict=True):
            for extent, stride in reversed(digits):
                coordinate, digit = divmod(coordinate, extent)
                offset += digit * stride
        in_line = (self.parts, self.layers, self.height // self.strip, self.columns, self.strip, 4)
        part, layer, strip, column, row, lane = map(int, np.unravel_index(offset, in_line))
        return Place(part, layer, strip * self.strip + row, self.margin + column, lane)

    def __repr__(self) -> str:
        sheet = format_shape(self.texture_size)
        return (
            f"Layout({format_shape(self.shape)}, lanes {format_shape(self.lanes)}, "
            f"block {format_shape(self.block)}, {self.parts} {self.format.name} of {sheet})"
        )
