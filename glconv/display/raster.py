"""Arrays as small colour images. These need only Pillow, so the HTML report needs no matplotlib."""

from __future__ import annotations

import io
import math

import numpy as np

from glconv.arrays import Array
from glconv.boxes import ceil_div
from glconv.extras import requires

_SIGNED = np.array([(33, 102, 172), (247, 247, 247), (178, 24, 43)])
_WITHIN = np.array([(247, 251, 255), (107, 174, 214), (8, 48, 107)])
_BEYOND = np.array([(253, 174, 97), (215, 25, 28)])
_NOT_FINITE = (255, 0, 255)
_SHADES = 32
_DECADES = 4

SIGNED_LEGEND = "Blue is negative, red is positive, and magenta is NaN or infinite."
ERROR_LEGEND = (
    "Error maps show the worst error in each patch of pixels: from white to blue within the "
    "tolerance, and from orange to red beyond it."
)


def _shade(fractions: Array, ramp: Array) -> Array:
    # Few shades make a small file.
    steps = np.round(np.clip(fractions, 0, 1) * _SHADES) / _SHADES
    stops = np.linspace(0, 1, len(ramp))
    return np.stack([np.interp(steps, stops, channel) for channel in ramp.T], -1).astype(np.uint8)


def signed_colours(plane: Array, limit: float) -> Array:
    """RGB pixels for values from `-limit` to `limit`."""
    is_finite = np.isfinite(plane)
    colours = _shade(np.where(is_finite, plane, 0) / np.float64(limit or 1) / 2 + 0.5, _SIGNED)
    colours[~is_finite] = _NOT_FINITE
    return colours


def error_colours(errors: Array, tolerance: float) -> Array:
    """RGB pixels for an error map, on a logarithmic scale about the tolerance."""
    with np.errstate(all="ignore"):
        excess = np.nan_to_num(np.log10(errors / tolerance) / _DECADES, nan=-1)
    within, beyond = _shade(1 + excess, _WITHIN), _shade(excess, _BEYOND)
    return np.where((errors > tolerance)[..., None], beyond, within)


def planes(values: Array) -> Array:
    """`values` as (plane, row, column), without the axes of length 1."""
    sizes = [1, 1, *(size for size in values.shape if size != 1)]
    return values.reshape(math.prod(sizes[:-2]), *sizes[-2:])


def thinned(plane: Array, longest: int) -> Array:
    """Skips rows and columns evenly, so that neither side is longer than `longest`."""
    step = max(ceil_div(max(plane.shape[:2]), longest), 1)
    return plane[::step, ::step]


def png(pixels: Array, side: int = 0) -> bytes:
    """RGB pixels as a PNG with a palette. Small images are magnified up to `side` pixels."""
    with requires("display"):
        from PIL import Image  # noqa: PLC0415 - it needs an extra

    zoom = max(side // max(pixels.shape[:2]), 1)
    image = Image.fromarray(pixels.repeat(zoom, 0).repeat(zoom, 1))
    file = io.BytesIO()
    image.quantize(dither=Image.Dither.NONE, method=Image.Quantize.MAXCOVERAGE).save(file, "PNG")
    return file.getvalue()
