"""Crops and warps."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from glconv.errors import ArgumentError
from glconv.frontend.registry import Call
from glconv.frontend.tensorflow.registry import number, operator
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.ops.arguments import choice
from glconv.ops.movement import unsqueeze
from glconv.ops.regions import between, column, image_numbers
from glconv.ops.sampling import Spread, sample
from glconv.sizes import agree, high_of

_MODES = {"bilinear": "linear", "nearest": "nearest"}
_FILLS = ("constant", "nearest", "reflect", "wrap")
_OUTSIDE = -2
"""A place that reads no pixel, for the points that a transform sends to infinity."""
_ROUNDING = 2.0**-21
"""A place may miss an edge or a tie by this share of the image, from float32's rounding alone."""


def _slack(size: int) -> float:
    return _ROUNDING * int(high_of(size))


def sample_channels_last(
    x: Value, images: Value, places: Sequence[Value], mode: str, padding: str
) -> Value:
    """As `sample`, from (batch, height, width, channels) to (*points, channels).

    `places` are the points' rows and columns, which broadcast.
    """

    def place(axis: int, spread: Spread) -> Value:
        found, half = spread(places[axis]), 0.5 + _slack(x.shape[1 + axis])
        return apply("floor", found + half) if mode == "nearest" else found

    points = build.broadcast_shape("places", images.shape, *(own.shape for own in places))
    y = sample(build.transpose(x, (0, 3, 1, 2)), points, images, place, mode, padding)
    return build.transpose(y, (*range(1, y.ndim), 0))


def sample_inside(
    x: Value, images: Value, places: Sequence[Value], mode: str, fill: float
) -> Value:
    """Gives `fill` beyond the centres of the outermost pixels."""
    rows, columns = (
        between(place, -_slack(size), build.number(size - 1) + _slack(size))
        for place, size in zip(places, x.shape[1:3], strict=True)
    )
    y = sample_channels_last(x, images, places, mode, "border")
    return apply("where", unsqueeze(rows * columns, -1), y, fill)


def transformed(matrices: Value, rows: Value, columns: Value) -> list[Value]:
    """Each row of `matrices`, which is (batch, rows, 3), times the places (column, row, 1)."""
    batch, count, _ = matrices.shape
    across, down, shift = (
        build.reshape(build.gather(matrices, 2, i), (batch, count, 1, 1)) for i in range(3)
    )
    whole = build.broadcast_shape("places", across.shape, rows.shape, columns.shape)
    products = (
        build.broadcast(across, whole) * columns + build.broadcast(down, whole) * rows + shift
    )
    return [build.gather(products, 1, row) for row in range(count)]


@operator("CropAndResize", inputs=["image", "boxes", "box_ind", "crop_size"], static=["crop_size"])
def crop_and_resize(call: Call, x: Value, boxes: Value, images: Value) -> Value:
    """A box is its top, left, bottom and right, where 0 and 1 are the outermost pixels' centres."""
    call.dtype, size = np.dtype("float32"), call.ints("crop_size")
    if x.ndim != 4 or len(size) != 2 or min(size) < 1 or not agree(boxes.shape, (*images.shape, 4)):
        raise ArgumentError(
            f"cannot cut boxes of shape {boxes.shape} from {x.shape} at size {size}"
        )
    points = (boxes.shape[0], *size)

    def place(axis: int) -> Value:
        first, last = (column(boxes, corner + axis, 3) for corner in (0, 2))
        steps = size[axis] - 1
        share = build.positions(points, 1 + axis) / steps if steps else build.constant([[0.5]])
        return (first * (1 - share) + last * share) * (x.shape[1 + axis] - 1)

    mode = _MODES[choice("method", call.get("method", "bilinear"), _MODES)]
    fill = call.get("extrapolation_value", 0.0)
    return sample_inside(x, image_numbers(images, x, 3), [place(0), place(1)], mode, fill)


@operator(
    "ImageProjectiveTransformV3",
    inputs=["images", "transforms", "output_shape", "fill_value"],
    static=["output_shape", "fill_value"],
)
def project(call: Call, x: Value, transforms: Value) -> Value:
    """A transform is the first eight numbers of a matrix from output places to input places."""
    if x.ndim != 4 or transforms.shape not in ((1, 8), (x.shape[0], 8)):
        raise ArgumentError(
            f"transforms of shape {transforms.shape} do not fit images of {x.shape}"
        )
    call.dtype, points = np.dtype("float32"), (x.shape[0], *call.ints("output_shape"))
    mode = _MODES[choice("interpolation", call["interpolation"].lower(), _MODES)]
    outside = choice("fill_mode", call.get("fill_mode", "constant").lower(), _FILLS)
    matrices = build.reshape(build.gather(transforms, 1, range(9), 1), (transforms.shape[0], 3, 3))
    *numerators, depth = transformed(matrices, *(build.positions(points, a) for a in (1, 2)))
    places = [
        _brought_inside(apply("where", depth, numerator / depth, _OUTSIDE), size, outside)
        for numerator, size in zip(numerators[::-1], x.shape[1:3], strict=True)
    ]
    images, fill = build.positions(points, 0), number(call, "fill_value", 0.0)
    if outside != "constant":
        return sample_channels_last(x, images, places, mode, "border")
    y = sample_channels_last(x - fill if fill else x, images, places, mode, "zeros")
    return y + fill if fill else y


def _brought_inside(place: Value, size: int, outside: str) -> Value:
    """The place that stands for one outside the image. It may still lie just past an edge."""
    is_inside = between(place, 0, size - 1)
    if outside == "reflect":
        rest = place - apply("floor", place / (2 * size)) * (2 * size)
        mirrored = apply("where", apply("less", rest, size), rest, 2 * size - 1 - rest)
        return apply("where", is_inside, place, mirrored)
    if outside == "wrap" and size > 1:  # TensorFlow counts the turns by one pixel too few
        turns = apply("trunc", apply("divide_in_float32", place, size - 1)) - apply(
            "less", place, 0
        )
        return apply("where", is_inside, place, place - turns * size)
    return place
