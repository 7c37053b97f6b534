"""Samples an image at points that another tensor holds."""

from __future__ import annotations

import functools
import math

import numpy as np

from glconv.errors import ArgumentError
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.ops.activations import clip
from glconv.ops.lookups import flat_index, take_valid

TAPS = {"nearest": 1, "linear": 2, "cubic": 4}
"""For each mode, the pixels that a point reads along each axis."""
PADDINGS = ("zeros", "border", "reflection")

_CUBIC_SHARPNESS = -0.75


def sample_grid(x: Value, grid: Value, mode: str, padding: str, align_corners: bool) -> Value:
    """As `torch.nn.functional.grid_sample`, for images of any rank.

    `x` is (batch, channels, *image) and `grid` is (batch, *points, rank), with coordinates from -1
    to 1 and the last axis of the image first.
    """
    rank = x.ndim - 2
    if rank < 1 or grid.ndim != x.ndim or (grid.shape[0], grid.shape[-1]) != (x.shape[0], rank):
        raise ArgumentError(f"a grid of shape {grid.shape} does not fit an input of {x.shape}")
    batch, channels, *image = x.shape
    if 0 in image:
        raise ArgumentError(f"an empty image of shape {x.shape} cannot be sampled")
    # Each tap of each point gets its own index and weight. As all the nodes below have that one
    # shape, they fuse into a single draw for the indices and another for the weights.
    offsets = np.indices([TAPS[mode]] * rank).reshape(rank, -1, 1, 1) - (TAPS[mode] - 1) // 2
    shape = (offsets.shape[1], batch, math.prod(grid.shape[1:-1]))
    points = build.reshape(grid, (*shape[1:], rank))

    def along(axis: int) -> tuple[Value, Value]:
        unit = build.broadcast(build.gather(points, 2, rank - 1 - axis), shape)
        return _tap(unit, build.constant(offsets[axis]), image[axis], mode, padding, align_corners)

    pixels = [build.positions(shape, 1), *(along(axis)[0] for axis in range(rank))]
    indices = build.wide(flat_index(pixels, (batch, *image)), grid)
    planes = build.transpose(x, (1, 0, *range(2, x.ndim)))
    taps = take_valid(build.reshape(planes, (channels, batch * math.prod(image))), 1, indices)
    weights = functools.reduce(Value.__mul__, (along(axis)[1] for axis in range(rank)))
    terms = apply("where", build.wide(weights, grid), taps * weights, 0)  # padding hides a NaN too
    result = build.reshape(build.reduce(terms, [1], "sum"), (channels, *grid.shape[:-1]))
    return build.transpose(result, (1, 0, *range(2, x.ndim)))


def _tap(
    unit: Value, offset: Value, size: int, mode: str, padding: str, align_corners: bool
) -> tuple[Value, Value]:
    """Along one axis: the pixel that a tap reads, and its weight."""
    centre = (unit + 1) * ((size - 1) / 2) if align_corners else ((unit + 1) * size - 1) * 0.5
    if mode != "cubic" and padding != "zeros":
        centre = _padded(centre, size, padding, align_corners)
    if mode == "nearest":
        pixel, weight = apply("rint", centre), build.constant(1.0)
    else:
        pixel = apply("floor", centre) + offset
        distance = apply("abs", centre - pixel)
        weight = 1 - distance if mode == "linear" else _cubic(distance)
    nearest = _padded(pixel, size, padding if mode == "cubic" else "border", align_corners)
    if padding == "zeros":
        weight = apply("where", apply("equal", pixel, nearest), weight, 0)
    return nearest, weight


def _padded(position: Value, size: int, padding: str, align_corners: bool) -> Value:
    """The position inside the image that stands for one that may be outside it."""
    edge, span = (0.0, size - 1) if align_corners else (-0.5, size)
    if padding == "reflection" and span:
        travelled = position - edge
        rest = travelled - apply("rint", travelled * (0.5 / span)) * (2 * span)
        position = apply("abs", rest) + edge
    return clip(position, 0, size - 1)


def _cubic(distance: Value) -> Value:
    a = _CUBIC_SHARPNESS
    near = (distance * (a + 2) - (a + 3)) * distance * distance + 1
    far = (((distance - 5) * distance + 8) * distance - 4) * a
    return apply("where", apply("less", distance, 1), near, far)
