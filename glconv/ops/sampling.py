"""Samples an image at points that another tensor holds."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np

from glconv.arrays import Shape
from glconv.errors import ArgumentError
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.limits import check_shape
from glconv.ops.activations import clip
from glconv.ops.lookups import flat_index, take_valid
from glconv.sizes import agree, greatest
from glconv.sizes.dims import is_counted

TAPS = {"nearest": 1, "linear": 2, "cubic": 4}
"""For each mode, the pixels that a point reads along each axis."""
PADDINGS = ("zeros", "border", "reflection")

Spread = Callable[[Value], Value]
"""Repeats values for each point and each of its taps."""
Place = Callable[[int, Spread], Value]

_CUBIC_SHARPNESS = -0.75


def sample_grid(x: Value, grid: Value, mode: str, padding: str, align_corners: bool) -> Value:
    """As `torch.nn.functional.grid_sample`, for images of any rank.

    `x` is (batch, channels, *image) and `grid` is (batch, *points, rank), with coordinates from -1
    to 1 and the last axis of the image first.
    """
    rank = x.ndim - 2
    if (
        rank < 1
        or grid.ndim != x.ndim
        or not agree((grid.shape[0], grid.shape[-1]), (x.shape[0], rank))
    ):
        raise ArgumentError(f"a grid of shape {grid.shape} does not fit an input of {x.shape}")
    points = build.reshape(grid, (x.shape[0], math.prod(grid.shape[1:-1]), rank))

    def place(axis: int, spread: Spread) -> Value:
        # Each step rounds as on a CPU: in a wide image, the last bit is a visible part of a pixel.
        size, unit = x.shape[2 + axis], spread(build.gather(points, 2, rank - 1 - axis))
        steps = size - 1 if align_corners else size
        doubled = apply("round_to_float32", apply("round_to_float32", unit + 1) * steps)
        return build.wide((doubled if align_corners else doubled - 1) * 0.5, grid)

    shape = points.shape[:2]
    y = sample(x, shape, build.positions(shape, 0), place, mode, padding, align_corners)
    y = build.reshape(y, (x.shape[1], *grid.shape[:-1]))
    return build.transpose(y, (1, 0, *range(2, x.ndim)))


def sample(
    x: Value,
    points: Shape,
    images: Value,
    place: Place,
    mode: str = "linear",
    padding: str = "zeros",
    align_corners: bool = True,
    by_maximum: bool = False,
) -> Value:
    """Reads `x`, which is (batch, channels, *image), into a tensor of shape (channels, *points).

    `images` broadcasts to `points`, and says which image of the batch each point reads.
    `place(axis, spread)` gives the points' positions along an axis of the image, in pixels, whose
    centres are whole numbers. Whatever it computes from values that it has passed through `spread`
    costs no pass of its own. `align_corners` tells only where a reflection turns. `by_maximum`
    takes the largest of a point's weighted pixels in place of their sum.
    """
    batch, channels, *image = x.shape
    rank = len(image)
    if 0 in image:
        raise ArgumentError(f"an empty image of shape {x.shape} cannot be sampled")
    # Each tap of each point gets its own index and weight. As all the nodes below have that one
    # shape, they fuse into a single draw for the indices and another for the weights.
    offsets = np.indices([TAPS[mode]] * rank) - (TAPS[mode] - 1) // 2
    offsets = offsets.reshape(rank, -1, *[1] * len(points))
    shape = (offsets.shape[1], *points)
    check_shape((channels, *shape), "the pixels that are sampled")

    def spread(value: Value) -> Value:
        return build.broadcast(value, shape)

    def along(axis: int, part: int) -> Value:
        centre, offset = spread(place(axis, spread)), build.constant(offsets[axis])
        return build.wide(
            _tap(centre, offset, image[axis], mode, padding, align_corners)[part], centre
        )

    indices = flat_index([images, *(along(axis, 0) for axis in range(rank))], (batch, *image))
    planes = build.transpose(x, (1, 0, *range(2, x.ndim)))
    taps = _taken(build.reshape(planes, (channels, batch * math.prod(image))), indices)
    shares = [along(axis, 1) for axis in range(rank)]
    weights = build.wide(functools.reduce(Value.__mul__, shares), *shares)
    terms = apply("where", weights, taps * weights, 0)  # padding hides a NaN too
    combined = build.reduce(terms, [1], "max" if by_maximum else "sum")
    return build.reshape(combined, (channels, *points))


def _taken(planes: Value, indices: Value) -> Value:
    """(channels, taps, *points), from `planes` (channels, pixels) at `indices` (taps, *points)."""
    if not is_counted(indices.shape[1]):
        return take_valid(planes, 1, indices)
    # The indices are flattened, which moves no entry only if a count is their first axis.
    taps = take_valid(planes, 1, build.transpose(indices, (1, 0, *range(2, indices.ndim))))
    return build.transpose(taps, (0, 2, 1, *range(3, taps.ndim)))


def _tap(
    centre: Value, offset: Value, size: int, mode: str, padding: str, align_corners: bool
) -> tuple[Value, Value]:
    """Along one axis: the pixel that a tap reads, and its weight."""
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
    if padding == "reflection" and span != 0:
        travelled = position - edge
        rest = travelled - apply("rint", travelled * (0.5 / greatest(span, 1))) * (2 * span)
        position = apply("abs", rest) + edge
    return clip(position, 0, size - 1)


def _cubic(distance: Value) -> Value:
    a = _CUBIC_SHARPNESS
    near = (distance * (a + 2) - (a + 3)) * distance * distance + 1
    far = (((distance - 5) * distance + 8) * distance - 4) * a
    return apply("where", apply("less", distance, 1), near, far)
