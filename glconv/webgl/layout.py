"""How a tensor lies in textures, and the NumPy half of that: packing and unpacking."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from glconv.arrays import Array, Shape
from glconv.boxes import ceil_div, format_shape
from glconv.errors import ArgumentError
from glconv.sizes.extents import (
    sizes_of,
)
from glconv.target.digits import Digits, Move
from glconv.target.layout import Layout, Place, normal_tiling
from glconv.target.packings import plain_packing
from glconv.webgl.formats import FLOAT16, FLOAT32, Format

# llvmpipe gives each thread a 64-pixel tile, so a narrower sheet would leave all but one idle.
_SHEET_WIDTH = 128
_MAX_POSITIONS = 2**23  # so that they are exact in a float
_MAX_TEXELS = 2**25  # 512 MiB: drivers refuse much larger textures


@dataclass(frozen=True, repr=False)
class TextureLayout(Layout):
    """A layout whose vectors are texels.

    A cell is what one fragment writes: one texel in each slice of an array texture. The cells of a
    part fill a *sheet* strip by strip, and each strip of a few rows column by column.
    """

    format: Format
    max_size: int
    """The longest side that a texture may have."""
    strip: int
    """The rows of a strip. With two, the four pixels that a GPU shades together are neighbours."""
    is_stacked: bool
    """Whether a cell's texels follow each other in the sheet, rather than lie in slices."""
    least_rows: int = 3
    """A sheet that needs fewer rows gets at least so many."""

    __hash__ = Layout.__hash__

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
    ) -> Self:
        """A layout in normal form, so that equal packings compare equal."""
        tiling = normal_tiling(shape, lanes, block, order)
        return cls(*tiling, format, max_size, strip, is_stacked and math.prod(tiling[2]) > 1)

    @property
    def is_half(self) -> bool:
        return self.format == FLOAT16

    @property
    def is_wide(self) -> bool:
        return self.format.is_encoded

    def with_format(self, format: Format) -> Self:
        return self if format is self.format else dataclasses.replace(self, format=format)

    def with_precision_of(self, other: Layout) -> Self:
        return self.with_format(in_textures(other).format)

    def as_uploaded(self) -> Self:
        return self.with_format(FLOAT32)

    @cached_property
    def stack(self) -> int:
        """How many positions of the sheet one cell takes."""
        return math.prod(self.block) if self.is_stacked else 1

    @property
    def block_order(self) -> Shape:
        """The order of a cell's texels. In a stack, neighbouring fragments read adjacent ones."""
        return self.order[::-1] if self.is_stacked else self.order

    @cached_property
    def layers(self) -> int:
        """The slices of its array texture, under GL's name for them. A 2-D texture has one."""
        return math.prod(self.block) // self.stack

    @cached_property
    def _max_width(self) -> int:
        # Half the limit, so that the doubled viewport of a draw can span whole rows.
        return 1 << ((self.max_size // (2 * self.format.spread)).bit_length() - 1)

    @property
    def _most_cells(self) -> int:
        sheet = self._max_width * (self.max_size - self.max_size % self.strip)
        return min(_MAX_POSITIONS, _MAX_TEXELS // self.layers, sheet) // self.stack

    @cached_property
    def width(self) -> int:
        """How many texels a row of the texture has."""
        width = min(_SHEET_WIDTH, self._max_width)
        while self._rows(width) > self.max_size and width < self._max_width:
            width *= 2
        return width

    def _rows(self, columns: int) -> int:
        return ceil_div(math.prod(self.part_cells) * self.stack, columns * self.strip) * self.strip

    @cached_property
    def columns(self) -> int:
        """How many columns the sheet uses: so few that its last strip is nearly full."""
        # Weights are seldom drawn, and with whole rows their addresses need fewer uniforms.
        if self.strip == 1 or self.is_stacked:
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
        rows = rows and max(rows, self.least_rows + -self.least_rows % self.strip)
        # llvmpipe compiles a program again for a texture whose height is a power of two.
        while rows > 2 and rows.bit_count() == 1 and rows + self.strip <= self.max_size:
            rows += self.strip
        return rows

    @property
    def texture_size(self) -> tuple[int, int, int]:
        """The width and height in pixels, and the slices, of the texture that holds a part."""
        return self.width * self.format.spread, self.height, self.layers

    @property
    def format_name(self) -> str:
        return self.format.name

    @property
    def storage(self) -> str:
        return f"{self.format.name} of {format_shape(self.texture_size)}"

    @property
    def nbytes(self) -> int:
        return self.parts * self.layers * self.height * self.width * self.format.texel_bytes

    @cached_property
    def is_row_major(self) -> bool:
        return self.strip == 1 and super().is_row_major

    def positions_in(self, part: int) -> int:
        """How many positions of a part's sheet are in use. They come first."""
        return self.stack * self.cells_in(part)

    @cached_property
    def digits(self) -> Digits:
        """The strides are those of a sheet with no margins and strips of one row."""
        sheet = self.height * self.columns * 4
        levels = (
            (self.part_grid, sheet * self.layers, self.order),
            (self.part_cells, 4 * self.stack, self.order),
            (self.block, 4 if self.is_stacked else sheet, self.block_order),
            (self.lanes, 1, self.order),
        )
        return Digits(self.shape, levels)

    @property
    def packed_shape(self) -> Shape:
        return (self.parts, self.layers, self.height, self.width, 4)

    def pack(self, values: Array) -> Array:
        in_line = np.zeros((*self.packed_shape[:3], self.columns, 4), self.format.dtype)
        self.digits.scatter(values, in_line)
        if self.strip == 1:
            return in_line
        texture = np.zeros(self.packed_shape, in_line.dtype)
        strips = self._strips(texture)
        strips[...] = in_line.view(strips.dtype).reshape(strips.shape)
        return texture

    def pack_in_bands(self, values: Array) -> list[list[Array]]:
        """What `pack` gives, with each part in bands of rows. Values in order are not copied."""
        whole = values.size // (4 * self.width)
        is_plain = self.is_in_order and values.size == math.prod(sizes_of(self.shape))
        if not is_plain or not whole:
            return [[part] for part in self.pack(values)]
        flat = np.ascontiguousarray(values, self.format.dtype).reshape(-1)
        first, rest = np.split(flat, [whole * self.width * 4])
        last = np.zeros((self.height - whole) * self.width * 4, flat.dtype)
        last[: rest.size] = rest
        return [[band.reshape(1, -1, self.width, 4) for band in (first, last) if band.size]]

    @property
    def packing(self) -> list[Move]:
        rows = self.parts * self.layers * self.height
        moves = self.digits.moves(rows * self.columns * 4)
        if self.strip == 1:
            return moves
        loops = [
            (rows // self.strip, self.strip * self.width * 4, self.strip * self.columns * 4),
            (self.columns, 4, self.strip * 4),
            (self.strip, self.width * 4, 4),
            (4, 1, 1),
        ]
        return [*moves, Move(rows * self.width * 4, loops, self.margin * 4)]

    def _strips(self, packed: Array) -> Array:
        """A view of the texels without the margins, as (strip, column, row)."""
        texels = packed.view(f"V{4 * packed.itemsize}").reshape(-1, self.strip, self.width)
        return texels[..., self.margin : self.margin + self.columns].swapaxes(1, 2)

    def unpack(self, packed: Array) -> Array:
        if packed.shape != self.packed_shape:
            raise ArgumentError(f"expected texels of shape {self.packed_shape}, not {packed.shape}")
        in_line = np.ascontiguousarray(self._strips(np.ascontiguousarray(packed)))
        return self.digits.gather(in_line.view(packed.dtype))

    def locate(self, index: Sequence[int]) -> Place:
        in_line = (self.parts, self.layers, self.height // self.strip, self.columns, self.strip, 4)
        place = np.unravel_index(self.digits.offset(index), in_line)
        part, layer, strip, column, row, lane = map(int, place)
        return Place(part, layer, strip * self.strip + row, self.margin + column, lane)


def in_textures(layout: Layout) -> TextureLayout:
    """A layout of a WebGL plan, with its own type."""
    assert isinstance(layout, TextureLayout)
    return layout


def plain_layout(shape: Shape, max_size: int, format: Format = FLOAT32) -> TextureLayout:
    """Values in row-major order, so that packing is a copy.

    Bundles of any release pass tensors to each other in this layout, so its sizes must not change.
    """
    layout = TextureLayout.of(*plain_packing(shape), format, max_size, strip=1)
    return dataclasses.replace(layout, least_rows=1)
