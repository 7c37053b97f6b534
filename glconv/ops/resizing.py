"""Ops that resize or warp an image."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from glconv.arrays import Shape
from glconv.errors import ArgumentError
from glconv.graph import Value, remaps
from glconv.ops import arguments
from glconv.ops.arguments import DataFormat, Ints, choice, flag, is_sequence, real
from glconv.ops.pool import average_to
from glconv.ops.registry import op
from glconv.ops.resampling import Axis, Method, resample
from glconv.ops.sampling import PADDINGS, sample_grid
from glconv.sizes import equal, float32, holds, select

_BLENDS = {
    "linear": ("linear", 1),
    "bilinear": ("linear", 2),
    "trilinear": ("linear", 3),
    "bicubic": ("cubic", 2),
}
"""For each mode that blends neighbours: how it does so, and the axes that its images have."""
_NEAREST = {"nearest": 0.0, "nearest-exact": 0.5}
"""For each mode that copies one neighbour: where in its pixel an output is taken to lie."""
_GRID_MODES = {"nearest": "nearest", "bilinear": "linear", "bicubic": "cubic"}


@op
def interpolate(
    x: Value,
    size: Ints | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
    *,
    data_format: str = "NCHW",
) -> Value:
    """Resize the image of `x` (N, C, *image) to `size`, or by `scale_factor`.

    `mode` is "nearest", "nearest-exact", "linear", "bilinear", "trilinear", "bicubic" or "area".
    """
    choice("mode", mode, (*_NEAREST, *_BLENDS, "area"))
    data = DataFormat(data_format)
    x = data.to_graph(x, "x", _BLENDS[mode][1] if mode in _BLENDS else max(x.ndim - 2, 1))
    sizes, scales = _new_sizes(x.shape[2:], size, scale_factor, bool(recompute_scale_factor))
    corners, smooths = flag("align_corners", align_corners or False), flag("antialias", antialias)
    if mode not in _BLENDS and (corners or smooths):
        raise ArgumentError(f"align_corners and antialias are for the modes {[*_BLENDS]}")
    if corners and smooths:
        raise ArgumentError("antialias cannot be combined with align_corners")
    if mode != "bicubic" or smooths:  # torch then leaves an axis alone if its size stays
        scales = [
            select(equal(new, old), 1.0, s)
            for old, new, s in zip(x.shape[2:], sizes, scales, strict=True)
        ]
    axes = {
        number: Axis(x.shape[number], new, float32(scale))
        for number, (new, scale) in enumerate(zip(sizes, scales, strict=True), 2)
    }
    if mode == "area":
        x = average_to(x, sizes)
    elif mode in _NEAREST:
        for number, scale in enumerate(scales, 2):
            x = _nearest(x, number, sizes[number - 2], scale, _NEAREST[mode])
    else:
        method = Method(
            _BLENDS[mode][0],
            "align_corners" if corners else "half_pixel",
            antialias=smooths,
            cubic_coefficient=-0.5 if smooths else -0.75,
            exclude_outside=smooths,
        )
        x = resample(x, axes, method)
    return data.from_graph(x)


def _new_sizes(
    image: Shape, size: Ints | None, factor: float | Sequence[float] | None, recompute: bool
) -> tuple[Shape, list[float]]:
    """The size of the result, and the scale by which each axis finds its coordinates."""
    if (size is None) == (factor is None):
        raise ArgumentError("interpolate needs either size or scale_factor")
    if size is None:
        given = (
            np.ravel(np.asarray(factor, object)) if is_sequence(factor) else [factor] * len(image)
        )
        scales = [real("scale_factor", item) for item in given]
        if len(scales) != len(image):
            raise ArgumentError(f"scale_factor takes one number or {len(image)}, not {factor!r}")
        sizes = tuple(math.floor(old * scale) for old, scale in zip(image, scales, strict=True))
    else:
        sizes = arguments.sizes("size", size, len(image))
    if not all(holds(side >= 1) for side in image + sizes):
        raise ArgumentError(f"an image of size {image} cannot be resized to {sizes}")
    if size is not None or recompute:
        scales = [new / old for old, new in zip(image, sizes, strict=True)]
    return sizes, scales


def _nearest(x: Value, axis: int, size: int, scale: float, offset: float) -> Value:
    # torch multiplies by the step where ONNX divides by the scale, so their ties fall differently.
    if not offset:  # torch doubles exactly, whichever factor led to this size
        scale = select(equal(size, 2 * x.shape[axis]), 2.0, scale)
    outputs = remaps.counter(x, axis, size, scale).astype(np.float32) + np.float32(offset)
    return remaps.remap(x, axis, np.floor(outputs * float32(1 / scale)), size, "edge")


@op
def grid_sample(
    x: Value,
    grid: Value,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Value:
    """Sample `x` (N, C, H, W) at the points of `grid` (N, rows, columns, 2).

    A point is (x, y), from -1 to 1. `mode` is "nearest", "bilinear" or "bicubic", and
    `padding_mode` is "zeros", "border" or "reflection".
    """
    return sample_grid(
        x,
        grid,
        _GRID_MODES[choice("mode", mode, _GRID_MODES)],
        choice("padding_mode", padding_mode, PADDINGS),
        flag("align_corners", align_corners or False),
    )
