"""Resizing, and blocks of pixels."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from glconv.frontend.builders import rearranging
from glconv.frontend.registry import Call
from glconv.frontend.tensorflow.registry import data_format, operator, pairs
from glconv.graph import Value, build, remaps
from glconv.ops.padding import padded
from glconv.ops.resampling import Axis, Method, resample
from glconv.sizes import float32, greatest, select


def resize_bilinear(x: Value, sizes: Mapping[int, int], coordinates: str) -> Value:
    """`sizes` has the new size of each axis that changes."""
    axes = {axis: Axis.to_size(x.shape[axis], size) for axis, size in sizes.items()}
    return resample(x, axes, Method("linear", coordinates))


def _resize_nearest(x: Value, sizes: Mapping[int, int], aligned: bool, centred: bool) -> Value:
    """TensorFlow multiplies where `resample` divides, which makes ties fall another way."""
    for axis, size in sizes.items():
        old, outputs = x.shape[axis], remaps.counter(x, axis, size).astype(np.float32)
        step = select(aligned and size > 1, (old - 1) / greatest(size - 1, 1), old / size)
        centres = (outputs + 0.5 * centred) * float32(step) + 0.5 * aligned
        x = remaps.remap(x, axis, np.floor(centres), size, "edge")
    return x


@operator("ResizeBilinear", "ResizeNearestNeighbor", inputs=["images", "size"], static=["size"])
def resize(call: Call, x: Value) -> Value:
    sizes = dict(zip((x.ndim - 3, x.ndim - 2), call.ints("size"), strict=True))
    aligned, centred = bool(call.get("align_corners")), bool(call.get("half_pixel_centers"))
    if call.operator == "ResizeNearestNeighbor":
        return _resize_nearest(x, sizes, aligned, centred)
    coordinates = "align_corners" if aligned else "half_pixel" if centred else "asymmetric"
    call.dtype = np.dtype("float32")
    return resize_bilinear(x, sizes, coordinates)


@operator("DepthToSpace", "SpaceToDepth")
def move_blocks(call: Call, x: Value) -> Value:
    data, to_space = data_format(call), call.operator == "DepthToSpace"
    move = rearranging.depth_to_space if to_space else rearranging.space_to_depth
    return data.from_graph(move(data.to_graph(x, "the input", 2), call["block_size"], True))


_DILATION = "around a convolution, the pair becomes its dilation"


@operator(
    "SpaceToBatchND",
    inputs=["x", "block_shape", "paddings"],
    static=["block_shape", "paddings"],
    note=_DILATION,
)
def space_to_batch(call: Call, x: Value) -> Value:
    block = call.ints("block_shape")
    x = padded(x, [(1 + axis, *pair) for axis, pair in enumerate(pairs(call, "paddings"))])
    if math.prod(block) == 1:
        return x
    batch, rest, end = x.shape[0], x.shape[1 + len(block) :], 1 + 2 * len(block)
    image = [size // step for size, step in zip(x.shape[1:], block, strict=False)]
    parts = [size for pair in zip(image, block, strict=True) for size in pair]
    x = build.reshape(x, (batch, *parts, *rest))
    x = build.transpose(x, (*range(2, end, 2), 0, *range(1, end, 2), *range(end, x.ndim)))
    return build.reshape(x, (batch * math.prod(block), *image, *rest))


@operator(
    "BatchToSpaceND",
    inputs=["x", "block_shape", "crops"],
    static=["block_shape", "crops"],
    note=_DILATION,
)
def batch_to_space(call: Call, x: Value) -> Value:
    block = call.ints("block_shape")
    rank, batch = len(block), x.shape[0] // math.prod(block)
    if math.prod(block) > 1:
        image, rest = x.shape[1 : 1 + rank], x.shape[1 + rank :]
        x = build.reshape(x, (*block, batch, *image, *rest))
        interleaved = [a for axis in range(rank) for a in (rank + 1 + axis, axis)]
        x = build.transpose(x, (rank, *interleaved, *range(1 + 2 * rank, x.ndim)))
        x = build.reshape(x, (batch, *(a * b for a, b in zip(image, block, strict=True)), *rest))
    crops = enumerate(pairs(call, "crops"))
    return padded(x, [(1 + axis, -before, -after) for axis, (before, after) in crops])
