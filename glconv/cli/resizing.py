"""Resizes an image to a model's input, by the rules that a page follows."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from glconv.arrays import Array
from glconv.extras import requires
from glconv.web.images import HIDDEN_WEIGHT

with requires("onnx"):
    from PIL import Image

_Box = tuple[float, float, float, float]


def fitted(planes: Array, height: int, width: int, fit: str, fill: Sequence[float] | None) -> Array:
    """`planes` and the result are (RGBA, row, column). `fill` is a grey, RGB or RGBA."""
    _, rows, columns = planes.shape
    if (rows, columns) == (height, width):
        return planes
    if fit == "stretch":
        return _resized(planes, height, width)
    if fit == "cover":
        zoom = max(height / rows, width / columns)
        top, left = max(rows - height / zoom, 0) / 2, max(columns - width / zoom, 0) / 2
        return _resized(planes, height, width, (left, top, columns - left, rows - top))
    zoom = min(height / rows, width / columns)
    tall, wide = (max(math.floor(side * zoom + 0.5), 1) for side in (rows, columns))
    top, left = (height - tall) // 2, (width - wide) // 2
    colour = [0.0] * 4 if fill is None else [*(list(fill) * 3)[:3], *fill[3:], 1.0][:4]
    result = np.tile(np.array(colour, np.float32).reshape(4, 1, 1), (1, height, width))
    result[:, top : top + tall, left : left + wide] = _resized(planes, tall, wide)
    return result


def _resized(planes: Array, height: int, width: int, box: _Box | None = None) -> Array:
    """Colours are weighed by their alpha, so that hidden ones leave no fringe."""

    def resize(plane: Array) -> Array:
        image = Image.fromarray(plane).resize((width, height), Image.Resampling.BILINEAR, box)
        return np.asarray(image)

    weights = planes[3] + np.float32(HIDDEN_WEIGHT)
    totals = resize(weights)
    return np.stack(
        [*(resize(plane * weights) / totals for plane in planes[:3]), resize(planes[3])]
    )
