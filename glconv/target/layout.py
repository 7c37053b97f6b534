"""How a tensor's values are grouped and ordered in a device's memory."""

from __future__ import annotations

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from glconv.arrays import Array, Shape
from glconv.boxes import cover, format_shape, inverse, largest_box, matching_axes
from glconv.displayable import Displayable
from glconv.sizes.extents import (
    covering,
    has_open,
    in_room,
    part_in,
    size_of,
)
from glconv.target.digits import Digits, Move


class Place(NamedTuple):
    """Where one value of a tensor lies, as an index into its packed array."""

    part: int
    layer: int
    row: int
    column: int
    lane: int


def normal_tiling(
    shape: Sequence[int],
    lanes: Sequence[int],
    block: Sequence[int] | None,
    order: Sequence[int] | None,
) -> tuple[Shape, Shape, Shape, Shape]:
    """A tiling in normal form, so that equal packings compare equal."""
    axes = range(len(shape))
    lanes = tuple(lanes[a] if shape[a] > 1 else 1 for a in axes)
    block = tuple(block[a] if block and shape[a] > lanes[a] else 1 for a in axes)
    order = sorted(axes, key=lambda a: lanes[a] > 1) if order is None else order
    order = (*(a for a in axes if shape[a] == 1), *(a for a in order if shape[a] != 1))
    return tuple(shape), lanes, block, order


@dataclass(frozen=True, repr=False)
class Layout(Displayable, ABC):
    """A tiling of a tensor. Each target adds how the tiles are stored.

    Values are grouped into *vectors* of up to four lanes, and vectors into *cells*, which are
    stored in `order`. A tensor that is too large for one texture or buffer is split into *parts*.
    Lanes past the tensor's edge hold zeros.

    Where the shape has an `Extent`, memory and parts go by its room, but cells follow each other
    with no gaps at the size of a run.
    """

    shape: Shape
    lanes: Shape
    """How many values one vector holds along each axis."""
    block: Shape
    """How many vectors one cell holds along each axis."""
    order: Shape
    """The axes from the slowest to the fastest. It orders cells, vectors and lanes alike."""

    @property
    @abstractmethod
    def packed_shape(self) -> Shape:
        """The shape of what `pack` gives: (part, layer, row, column, lane)."""

    @property
    @abstractmethod
    def nbytes(self) -> int: ...

    @property
    @abstractmethod
    def format_name(self) -> str:
        """The target's name for the type of one vector."""

    @property
    @abstractmethod
    def storage(self) -> str:
        """What holds each part, in a few words."""

    @property
    @abstractmethod
    def _most_cells(self) -> int:
        """How many cells one part can hold."""

    @property
    @abstractmethod
    def digits(self) -> Digits:
        """Where each value lies among the floats of all parts, in the order of the cells."""

    @abstractmethod
    def pack(self, values: Array) -> Array:
        """The contents of the device's memory, as (part, layer, row, column, lane)."""

    @property
    @abstractmethod
    def packing(self) -> list[Move]:
        """What `pack` does to the flattened values, as data that a page can follow."""

    @abstractmethod
    def unpack(self, packed: Array) -> Array:
        """The inverse of `pack`, as float32. The result may share memory with `packed`."""

    @abstractmethod
    def locate(self, index: Sequence[int]) -> Place:
        """Where the value at `index` lies."""

    @property
    def is_half(self) -> bool:
        """Whether the values are stored as half floats."""
        return False

    @property
    def is_wide(self) -> bool:
        """Whether the values are specially kept in float32, on a device that would round them."""
        return False

    def with_precision_of(self, other: Layout) -> Self:
        """The same tiling, with values stored as `other` stores them."""
        return self

    def as_uploaded(self) -> Self:
        """The same tiling, with values stored as the host uploads them."""
        return self

    def as_constant(self, fits_in_halves: bool) -> Self:
        """The same tiling, with values stored as the host uploads those of a constant."""
        return self.as_uploaded()

    def retiled(
        self,
        shape: Sequence[int],
        lanes: Sequence[int],
        block: Sequence[int] | None = None,
        order: Sequence[int] | None = None,
    ) -> Self:
        """Another tiling in the same kind of storage."""
        shape, lanes, block, order = normal_tiling(shape, lanes, block, order)
        return dataclasses.replace(self, shape=shape, lanes=lanes, block=block, order=order)

    @cached_property
    def _hash(self) -> int:
        return hash((self.shape, self.lanes, self.block, self.order))

    def __hash__(self) -> int:
        return self._hash  # every call of an op looks its plan up by layouts

    @property
    def is_open(self) -> bool:
        """Whether the tensor may fill only a part of its room."""
        return has_open(self.shape)

    def at(self, size_for: Callable[[Any], Any]) -> Self:
        """The same memory, with `size_for` of each open size."""
        if not self.is_open:
            return self
        shape = tuple(in_room(size_for(size_of(extent)), extent) for extent in self.shape)
        return dataclasses.replace(self, shape=shape)

    def in_order(self, per_axis: Sequence[int]) -> Shape:
        return tuple(per_axis[axis] for axis in self.order)

    @cached_property
    def vectors(self) -> Shape:
        """How many vectors the tensor has along each axis."""
        return covering(self.shape, self.lanes)

    @cached_property
    def cells(self) -> Shape:
        return covering(self.vectors, self.block)

    @cached_property
    def part_cells(self) -> Shape:
        """How many cells one part has along each axis."""
        steps = largest_box(self.in_order(self.cells), self._most_cells)
        pairs = zip(self.cells, (steps[place] for place in inverse(self.order)), strict=True)
        return tuple(cells if step == int(cells) else step for cells, step in pairs)

    @cached_property
    def part_grid(self) -> Shape:
        return cover(self.cells, self.part_cells)

    @cached_property
    def parts(self) -> int:
        return math.prod(self.part_grid)

    def part_spans(self, part: int) -> tuple[range, ...]:
        """The cells that a part holds along each axis."""
        place = np.unravel_index(part, self.in_order(self.part_grid))
        starts = (int(place[p]) * self.part_cells[a] for a, p in enumerate(inverse(self.order)))
        spans = zip(starts, self.part_cells, self.cells, strict=True)
        return tuple(range(start, min(start + step, extent)) for start, step, extent in spans)

    def cells_in(self, part: int) -> int:
        """How many cells a part holds. They come first in its storage."""
        return math.prod(map(part_in, self.part_spans(part), self.cells))

    @cached_property
    def is_row_major(self) -> bool:
        """Whether packing keeps the values in order, and so is as fast as a copy."""
        long_axes = [axis for axis in self.order if self.shape[axis] > 1]
        in_order = long_axes == sorted(long_axes) and math.prod(self.block) == 1
        return in_order and all(self.lanes[axis] == 4 for axis in long_axes[-1:])

    @cached_property
    def is_in_order(self) -> bool:
        """Whether the packed tensor starts with all its values in row-major order, with no gaps."""
        long_axes = [extent for extent in self.shape if extent > 1]
        has_no_gaps = len(long_axes) < 2 or long_axes[-1] % 4 == 0
        return self.is_row_major and self.parts == 1 and has_no_gaps

    def transposed(self, permutation: Sequence[int]) -> Self:
        """The same memory, seen as `tensor.transpose(permutation)`."""
        shape, lanes, block = (
            [values[a] for a in permutation] for values in (self.shape, self.lanes, self.block)
        )
        return self.retiled(shape, lanes, block, [inverse(permutation)[a] for a in self.order])

    def reshaped(self, shape: Shape) -> Self | None:
        """The same memory, seen as `tensor.reshape(shape)`, or None if values must move."""
        lanes, block, runs = [1] * len(shape), [1] * len(shape), {}
        if not self.parts:
            return self.retiled(shape, lanes)
        if any(size_of(extent) == 1 != extent for extent in (*self.shape, *shape)):
            return self if shape == self.shape else None  # such an axis matches no other
        for old, new in matching_axes(self.shape, shape):
            if math.prod(self.shape[a] for a in old) != math.prod(shape[a] for a in new):
                return None  # open sizes with different rooms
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
        return self.retiled(shape, lanes, block, order)

    def __repr__(self) -> str:
        shape, lanes, block = map(format_shape, (self.shape, self.lanes, self.block))
        return f"Layout({shape}, lanes {lanes}, block {block}, {self.parts} {self.storage})"
