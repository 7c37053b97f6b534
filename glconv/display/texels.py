"""Pictures of texels: how values lie in them, what they hold, and which a fragment fetches."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from glconv.arrays import Array, Shape, peak
from glconv.boxes import format_shape
from glconv.display import raster
from glconv.display.canvas import Picture, set_title, show_pixels, show_plane
from glconv.display.probes import Snapshot, footprint
from glconv.engine.runner import Runner
from glconv.engine.tensors import Tensor
from glconv.errors import ArgumentError, ArgumentTypeError
from glconv.target.layout import Layout

_LANES = "RGBA"
_LANE_COLOURS = np.array([(244, 165, 160), (166, 219, 160), (158, 202, 240), (205, 205, 205)])
_BLANK, _FETCHED, _WRITTEN = (255, 255, 255), (158, 202, 240), (253, 174, 97)
_ROWS, _COLUMNS = 4, 8
_TEXELS_SHOWN = 8
_CELLS_SHOWN = 12


def _corner(layout: Layout) -> tuple[list[Shape], int, int]:
    """The first values of a tensor, in whole texels, and the rows and columns of their planes."""
    sizes = list(layout.lanes)
    long_axes = [axis for axis, size in enumerate(layout.shape) if size > 1]
    others = long_axes[:-2]
    if others and all(sizes[axis] == 1 for axis in others):
        sizes[others[-1]] = 2
    for axis, size in zip(reversed(long_axes), (_COLUMNS, _ROWS), strict=False):
        sizes[axis] = size
    sizes = list(map(min, sizes, layout.shape))
    rows, columns = [1, 1, *(sizes[axis] for axis in long_axes)][-2:]
    return list(itertools.product(*map(range, sizes))), rows, columns


def _outline(axes: Any, groups: Array, colour: str = "0.25") -> None:
    """Draw lines between neighbouring cells of different groups."""
    rows, columns = np.nonzero(groups[1:] != groups[:-1])
    axes.hlines(rows + 0.5, columns - 0.5, columns + 0.5, colour, linewidth=0.8)
    rows, columns = np.nonzero(groups[:, 1:] != groups[:, :-1])
    axes.vlines(columns + 0.5, rows - 0.5, rows + 0.5, colour, linewidth=0.8)


def _write_in_cells(axes: Any, labels: Array) -> None:
    for (row, column), label in np.ndenumerate(labels):
        axes.text(column, row, str(label), ha="center", va="center", fontsize=8)


def packing(tensor: Tensor | Layout) -> Picture:
    """Shows which texel holds each of the first values of a tensor, and what each texel holds."""
    layout = tensor.layout if isinstance(tensor, Tensor) else tensor
    if not isinstance(layout, Layout):
        raise ArgumentTypeError(f"packing takes a Tensor or a Layout, not {type(tensor).__name__}")
    if not math.prod(layout.shape):
        raise ArgumentError(f"a tensor of shape {layout.shape} is empty, and has no texels")
    indices, rows, columns = _corner(layout)
    places = [layout.locate(index) for index in indices]
    texels = list(dict.fromkeys(place[:4] for place in places))
    numbers = np.reshape([texels.index(place[:4]) for place in places], (-1, rows, columns))
    lanes = np.reshape([place.lane for place in places], numbers.shape)

    title = f"The first values of {format_shape(layout.shape)}: a number a texel, a colour a lane"
    picture = Picture(9, 3.5, title)
    grid = picture.figure.add_gridspec(2, len(numbers))
    for plane, (numbered, lane) in enumerate(zip(numbers, lanes, strict=True)):
        axes = picture.figure.add_subplot(grid[0, plane])
        first, last = indices[plane * rows * columns], indices[(plane + 1) * rows * columns - 1]
        spans = (str(a) if a == b else f":{b + 1}" for a, b in zip(first, last, strict=True))
        show_pixels(axes, _LANE_COLOURS[lane], f"[{', '.join(spans)}]")
        _outline(axes, numbered)
        _write_in_cells(axes, numbered)

    shown = texels[:_TEXELS_SHOWN]
    held = np.full((4, len(shown)), "spare", object)
    for index, place in zip(indices, places, strict=True):
        if place[:4] in shown:
            held[place.lane, shown.index(place[:4])] = f"[{','.join(map(str, index))}]"
    axes = picture.figure.add_subplot(grid[1, :])
    axes.imshow(np.where((held == "spare")[..., None], _BLANK, _LANE_COLOURS[:, None]))
    axes.set_aspect("auto")
    _outline(axes, np.indices(held.shape)[1])
    _write_in_cells(axes, held)
    positions = [
        f"texel {number}\nat ({column}, {row})"
        + (f"\nlayer {layer}" if layout.packed_shape[1] > 1 else "")
        for number, (_, layer, row, column) in enumerate(shown)
    ]
    axes.set_xticks(range(len(shown)), positions, fontsize=8)
    axes.set_yticks(range(4), _LANES, fontsize=8)
    axes.tick_params(length=0)
    return picture


def texture(source: Tensor | Snapshot, layer: int = 0) -> Picture:
    """The four lanes of a Tensor's first texture, or of the one that a pass drew to."""
    if not isinstance(source, Tensor | Snapshot):
        raise ArgumentTypeError(
            f"texture takes a Tensor or a Snapshot, not {type(source).__name__}"
        )
    layout, part = (
        (source.layout, 0) if isinstance(source, Tensor) else (source.step.layout, source.step.part)
    )
    if not layout.parts or not 0 <= layer < layout.packed_shape[1]:
        raise ArgumentError(f"{layout} has no texture layer {layer}")
    texels = (source.texels()[0] if isinstance(source, Tensor) else source.texels)[layer]
    # Texels past the tensor's end hold rubbish.
    in_use = layout.pack(np.broadcast_to(np.float32(1), layout.shape))[part, layer] != 0
    texels = np.where(in_use, texels, 0)
    height, width, _ = texels.shape
    title = f"{width}x{height} texels of {layout.format_name}, holding {format_shape(layout.shape)}"
    is_wide = width > 2 * height
    panel_height = np.clip((4.4 if is_wide else 2.1) * height / width, 0.5, 3) + 0.35
    picture = Picture(9, panel_height * (2 if is_wide else 1) + 0.3, title)
    panels = picture.figure.subplots(*((2, 2) if is_wide else (1, 4)))
    limit = peak(texels)
    for lane, axes in enumerate(panels.flat):
        show_plane(axes, texels[..., lane], _LANES[lane], limit)
    return picture


def fetches(model: Runner, index: Sequence[int]) -> Picture:
    """The input texels that go into one fragment, beside the outputs that it writes.

    The fragment is the one that writes the output at `index`. See `footprint`.
    """
    found = footprint(model, index)
    fetched, written = raster.planes(found.fetched), raster.planes(found.written)
    picture = Picture(8, 3.6, f"One fragment of {model.plan.passes[-1].description}")
    left, right = picture.figure.subplots(1, 2)
    for axes, marked, colour in ((left, fetched, _FETCHED), (right, written, _WRITTEN)):
        pixels: Any = marked.any(0)
        show_pixels(axes, np.where(pixels[..., None], colour, _BLANK), "")
        _outline(axes, np.arange(pixels.size).reshape(pixels.shape), "0.85")
        axes.set(xlim=_span(pixels.any(0)), ylim=_span(pixels.any(1))[::-1])
    _outline(left, raster.planes(found.texel_of)[fetched.any((1, 2)).argmax()])
    set_title(left, f"fetches {found.texels} input texels, from {_count_planes(fetched)}")
    set_title(right, f"writes {_count(written.sum(), 'value')}, in {_count_planes(written)}")
    return picture


def _span(marked: Array) -> tuple[float, float]:
    """The limits of an axis that shows the marked cells, with a margin around them."""
    where = np.flatnonzero(marked) if marked.any() else [0]
    length = min(max(where[-1] - where[0] + 3, _CELLS_SHOWN), len(marked))
    start = np.clip((where[0] + where[-1] + 1 - length) // 2, 0, len(marked) - length)
    return start - 0.5, start + length - 0.5


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "s")


def _count_planes(marked: Array) -> str:
    return _count(int(marked.any((1, 2)).sum()), "channel")
