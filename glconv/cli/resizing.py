"""Resizes an image to a model's input, by the rules that a page follows in js/src/framing.ts."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from glconv.arrays import Array
from glconv.extras import requires
from glconv.frontend.preprocessing import Preprocessing, Size
from glconv.web.images import HIDDEN_WEIGHT

with requires("images"):
    from PIL import Image

_Box = tuple[float, float, float, float]


def nearest_size(own: Size, declared: Sequence[object]) -> Size:
    """The height and width nearest to an image's own, where one or both may be ranges."""
    sides = list(zip(own, declared, strict=True))
    # Where one side is fixed, or too long for its range, the image keeps its proportions.
    scale = next((side / pixels for pixels, side in sides if isinstance(side, int)), 1)
    scale = min([scale, *(side[-1] / pixels for pixels, side in sides if isinstance(side, range))])
    height, width = (
        min(side[::-1], key=lambda n: abs(n - pixels * scale))
        if isinstance(side, range)
        else pixels
        for pixels, side in sides
    )
    return height, width


def fitted(planes: Array, size: Size, settings: Preprocessing) -> Array:
    """`planes` and the result are (RGBA, row, column)."""
    own = planes.shape[1], planes.shape[2]
    if own == size and not settings.center_crop:
        return planes
    places, edges = [], []
    for side, pixels, scaled in zip(size, own, _scaled(own, size, settings), strict=True):
        offset = _offset(scaled - side, settings)
        first, end = max(-offset, 0), min(scaled - offset, side)
        places.append(slice(round(first), round(end)))
        edges.append([min((place + offset) * pixels / scaled, pixels) for place in (first, end)])
    (top, bottom), (left, right) = edges
    fill = settings.fill
    colour = [0.0] * 4 if fill is None else [*(list(fill) * 3)[:3], *fill[3:], 1.0][:4]
    result = np.tile(np.array(colour, np.float32).reshape(4, 1, 1), (1, *size))
    shown = result[:, places[0], places[1]]
    shown[:] = _resized(planes, shown.shape[1:], (left, top, right, bottom), settings)
    return result


def _scaled(own: Size, size: Size, settings: Preprocessing) -> list[float]:
    """The height and the width that the whole image has, in the input's pixels."""
    shares = settings.center_crop or (1.0,)
    box = [math.floor(size[0] / shares[0] + 0.5), math.floor(size[1] / shares[-1] + 0.5)]
    zooms = [side / pixels for side, pixels in zip(box, own, strict=True)]
    if settings.fit == "contain":
        return [max(math.floor(pixels * min(zooms) + 0.5), 1) for pixels in own]
    if settings.fit != "cover":
        return [*box]
    exact = [max(pixels * max(zooms), side) for side, pixels in zip(box, own, strict=True)]
    return [math.floor(side + 1e-9) for side in exact] if settings.center_crop else exact


def _offset(excess: float, settings: Preprocessing) -> float:
    """Where the input starts in the scaled image. It is negative if the input starts with a bar."""
    if settings.align == "top-left":
        return 0
    if settings.fit == "cover" and not settings.center_crop:
        return excess / 2
    is_even = settings.align == "center-even" and excess > 0
    return round(excess / 2) if is_even else math.trunc(excess / 2)


def _resized(planes: Array, size: tuple[int, ...], box: _Box, settings: Preprocessing) -> Array:
    def resize(plane: Array) -> Array:
        resampling = Image.Resampling[(settings.filter or "bilinear").upper()]
        # Rows come first, as in a page. Left to itself, Pillow may start with the columns.
        (height, width), (left, top, right, bottom), rows = size, box, len(plane)
        narrow = Image.fromarray(plane).resize((width, rows), resampling, (left, 0, right, rows))
        return np.asarray(narrow.resize((width, height), resampling, (0, top, width, bottom)))

    if settings.in_bytes:
        levels = (np.rint(plane * 255).astype(np.uint8) for plane in planes)
        return np.asarray(np.stack([*map(resize, levels)]) / np.float32(255))
    if settings.filter == "bicubic":
        return np.stack([*map(resize, planes)]).clip(0, 1)
    # Colours are weighed by their alpha, so that hidden ones leave no fringe.
    weights = planes[3] + np.float32(HIDDEN_WEIGHT)
    totals = resize(weights)
    return np.stack(
        [*(resize(plane * weights) / totals for plane in planes[:3]), resize(planes[3])]
    )
