"""Constants that shaders read from a uniform block. Each draw binds its own stretch of them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from glconv.arrays import Shape
from glconv.target.layout import Layout
from glconv.webgl.formats import UNIFORMS
from glconv.webgl.layout import TextureLayout

# In vectors. WebGL2 may ask that a bound range start at a multiple of at most 256 bytes.
_ALIGNMENT = 16
BOUND_CELL = "bound cell"
"""The key of the late number that says which cell a draw has bound."""


@dataclass(frozen=True, repr=False)
class UniformLayout(TextureLayout):
    """A buffer with a row for each cell, which is the uniform block of one draw.

    The cells of the target that read one row must follow each other, and be equally many for all.
    """

    __hash__ = Layout.__hash__

    @classmethod
    def in_cells(cls, shape: Shape, lanes: Shape, block: Shape, order: Shape) -> Self:
        return cls.of(shape, lanes, UNIFORMS, 0, block=block, order=order, strip=1, is_stacked=True)

    def as_uploaded(self) -> Self:
        return self

    @property
    def block_order(self) -> Shape:
        return self.order

    @cached_property
    def stack(self) -> int:
        vectors = math.prod(self.block)
        return vectors + -vectors % _ALIGNMENT

    @cached_property
    def layers(self) -> int:
        return 1

    @property
    def _most_cells(self) -> int:
        return self.height

    @cached_property
    def width(self) -> int:
        return self.stack

    @cached_property
    def height(self) -> int:
        return math.prod(self.cells)
