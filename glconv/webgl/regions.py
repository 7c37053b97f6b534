"""The rectangles that draws cover."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from glconv.boxes import ceil_div
from glconv.lowering.kernel_shader import Skip
from glconv.sizes.extents import needed_of
from glconv.webgl.layout import TextureLayout
from glconv.webgl.pictures import PictureLayout

Box = tuple[int, int, int, int]
"""A rectangle of pixels, as (x, y, width, height)."""

MAX_SIDE = 1024
"""The longest side of a draw. Every device then allows its viewport, which is twice as large."""
MAX_FETCHES = 2**27
"""The texels that one draw may fetch: a fraction of a second on a phone, whose watchdog ends a
draw that takes seconds."""


def _room_in(layout: TextureLayout, part: int) -> int:
    return layout.stack * math.prod(map(len, layout.part_spans(part)))


def used_part(box: Box, layout: TextureLayout, part: int) -> Box:
    """`box`, whose width and height are `Extent`s if a run may need less of it."""
    x, y, width, height = box
    if not layout.is_open:
        return box
    if isinstance(layout, PictureLayout):
        rows, columns, _ = layout.shape
        width = needed_of(range(x, x + width), columns)
    else:
        rows = ceil_div(layout.positions_in(part), layout.columns * layout.strip) * layout.strip
    return x, y, width, needed_of(range(y, y + height), rows)


class SheetRegion(NamedTuple):
    """A rectangle of texels in the sheet of one part. It holds whole strips."""

    layout: TextureLayout
    part: int
    x: int
    y: int
    width: int
    height: int
    skip: Skip | None = None

    def skipping(self, skip: Skip) -> SheetRegion:
        return self._replace(skip=skip)

    @classmethod
    def whole(cls, layout: TextureLayout, part: int) -> SheetRegion:
        strips = ceil_div(_room_in(layout, part), layout.columns * layout.strip)
        return cls(layout, part, 0, 0, layout.columns, strips * layout.strip)

    @property
    def pixels(self) -> Box:
        spread = self.layout.format.spread
        return (self.layout.margin + self.x) * spread, self.y, self.width * spread, self.height

    @property
    def positions(self) -> range:
        """Its positions in the sheet, from the first to the last that is in use."""
        layout = self.layout
        start = self.y * layout.columns + self.x * layout.strip
        stop = start + (self.height - layout.strip) * layout.columns + self.width * layout.strip
        return range(start, min(stop, _room_in(layout, self.part)))

    def by_plane(self, count: int) -> Iterator[tuple[int, SheetRegion]]:
        """With the whole tensor's cells in `count` equal runs: each one's number and strips."""
        layout, positions = self.layout, self.positions
        corner = layout.in_order([span.start for span in layout.part_spans(self.part)])
        before = int(np.ravel_multi_index(corner, layout.in_order(layout.cells)))
        cells, length = math.prod(layout.cells) // count, layout.strip * layout.columns
        first, last = ((before + position) // cells for position in (positions[0], positions[-1]))
        for plane in range(first, last + 1):
            start = plane * cells - before
            top = max(self.y, start // length * layout.strip)
            bottom = min(self.y + self.height, ceil_div(start + cells, length) * layout.strip)
            yield plane, self._replace(y=top, height=bottom - top)

    @property
    def is_large(self) -> bool:
        return not self.layout.is_open and self.height > max(self.layout.height // 16, 32)

    def halves(self) -> list[SheetRegion]:
        if self.layout.is_open:  # rows of the sheet then tell nothing of the coordinates
            return []
        strip, halves = self.layout.strip, []
        if self.height > strip:
            top = self.height // (2 * strip) * strip
            halves = [
                self._replace(height=top),
                self._replace(y=self.y + top, height=self.height - top),
            ]
        elif left := self.width // 2:
            halves = [
                self._replace(width=left),
                self._replace(x=self.x + left, width=self.width - left),
            ]
        return [half for half in halves if half.positions]


def bounded_boxes(box: Box, fetches: int, max_texture_size: int) -> Iterator[Box]:
    """Divide `box` among draws that are small and short enough, if each pixel makes `fetches`."""
    x, y, width, height = box
    side = min(MAX_SIDE, max_texture_size // 2)
    pixels = max(MAX_FETCHES // max(fetches, 1), 4)
    across = _even_step(width, min(side, pixels // 2))
    down = _even_step(height, min(side, pixels // across))
    for top in range(0, height, down):
        for left in range(0, width, across):
            yield x + left, y + top, min(across, width - left), min(down, height - top)


def _even_step(extent: int, limit: int) -> int:
    """A step of at most `limit` that divides `extent` evenly, and cuts no quad of pixels in two."""
    pairs = ceil_div(extent, 2)
    return 2 * ceil_div(pairs, ceil_div(pairs, limit // 2))
