"""Sampling at computed places."""

from __future__ import annotations

import math

import numpy as np

from glconv.errors import ArgumentError
from glconv.graph import Value, build
from glconv.onnx.registry import Call, operator
from glconv.ops import epilogue
from glconv.ops.arguments import choice
from glconv.ops.convolution import convolve
from glconv.ops.geometry import slide
from glconv.ops.regions import Regions, affine_points
from glconv.ops.sampling import Spread, sample
from glconv.sizes import agree


@operator(
    "RoiAlign", note="in mode `max` with no `sampling_ratio`, a box may be as long as the diagonal"
)
def roi_align(call: Call, x: Value, boxes: Value, images: Value) -> Value:
    bins = call["output_height"], call["output_width"]
    aligned = call.get("coordinate_transformation_mode") == "half_pixel"
    by_maximum = choice("mode", call["mode"], ("avg", "max")) == "max"
    regions = Regions(boxes, images, bins, call["spatial_scale"], aligned)
    return regions.pool(x, call["sampling_ratio"], by_maximum)


@operator("AffineGrid", static=["size"])
def affine_grid(call: Call, theta: Value) -> Value:
    return affine_points(theta, call.ints("size"), bool(call["align_corners"]))


@operator("DeformConv")
def deformable_conv(
    call: Call,
    x: Value,
    weight: Value,
    offsets: Value,
    bias: Value | None = None,
    mask: Value | None = None,
) -> Value:
    """Samples each tap where its offset points, and then sums the taps as a 1x1 convolution."""
    (batch, channels, *image), kernel = x.shape, weight.shape[2:]
    rank, taps, fields, groups = len(image), math.prod(kernel), call["offset_group"], call["group"]
    pads, ones = call.ints("pads", [0] * 2 * rank), [1] * rank
    padding = list(zip(pads[:rank], pads[rank:], strict=True))
    geometry = slide(
        tuple(image), kernel, call.ints("strides", ones), padding, call.ints("dilations", ones)
    )
    window, output = geometry.window, geometry.output
    wanted = (batch, fields * taps * rank, *output)
    if not agree(offsets.shape, wanted) or channels != groups * weight.shape[1]:
        raise ArgumentError(
            f"offsets of shape {offsets.shape} and a weight of shape {weight.shape} do not fit "
            f"an input of {x.shape}, which needs offsets of {wanted}"
        )
    points = (batch * fields, taps, *output)
    moves = build.reshape(offsets, (*points[:2], rank, *output))

    def place(axis: int, spread: Spread) -> Value:
        reach = np.indices(kernel)[axis] * window.dilation[axis] - window.before[axis]
        moved = spread(build.gather(moves, 2, axis)) + build.constant(reach.reshape(taps, *ones))
        return moved + build.positions(points, 2 + axis) * window.stride[axis]

    # Each group of channels that shares its offsets counts as an image of its own.
    planes = build.reshape(x, (batch * fields, channels // fields, *image))
    values = sample(planes, points, build.positions(points, 0), place)
    values = values if mask is None else values * build.reshape(mask, points)
    values = build.transpose(values, (1, 0, *range(2, values.ndim)))
    values = build.reshape(values, (batch, channels * taps, *output))
    flat = build.reshape(weight, (groups, weight.shape[0] // groups, weight.shape[1] * taps, *ones))
    return epilogue.add_bias(convolve(values, flat, slide(output, tuple(ones))), bias)
