"""Data movement."""

from __future__ import annotations

import math

import numpy as np

from glconv.errors import ArgumentError, UnsupportedError
from glconv.frontend.builders import rearranging
from glconv.graph import Value, build
from glconv.onnx.registry import Call, operator
from glconv.ops import movement
from glconv.ops.arguments import axis_of, choice
from glconv.sizes import holds


@operator("Identity")
def identity(call: Call, x: Value) -> Value:
    return x


@operator("Dropout", static=["training_mode"], unread=["ratio"], note="not in training mode")
def dropout(call: Call, x: Value, ratio: Value | None = None) -> list[Value]:
    if call.get("training_mode"):
        raise UnsupportedError("training mode is not supported")
    if call.opset >= 10:
        call.other_dtypes[1] = np.dtype(bool)
    return [x, build.full(x.shape, True)]


@operator("Reshape", static=["shape"])
def reshape(call: Call, x: Value) -> Value:
    sizes = call.ints("shape")
    if not call.get("allowzero"):
        sizes = tuple(x.shape[axis] if size == 0 else size for axis, size in enumerate(sizes))
    if -1 in sizes and 0 in sizes:  # as an empty batch gives: the other axes settle the size
        total, known = (math.prod(n for n in shape if n != 0) for shape in (x.shape, sizes))
        sizes = tuple(total // -known if size == -1 else size for size in sizes)
    return movement.reshape(x, sizes)


@operator("Flatten")
def flatten(call: Call, x: Value) -> Value:
    axis = x.ndim if call["axis"] == x.ndim else call.axis(x.shape)
    return build.reshape(x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


@operator("Squeeze", static=["axes"])
def squeeze(call: Call, x: Value) -> Value:
    return build.drop_axes(x, axes) if (axes := call.axes(x.shape, ())) else movement.squeeze(x)


@operator("Unsqueeze", static=["axes"])
def unsqueeze(call: Call, x: Value) -> Value:
    sizes = list(x.shape)
    for axis in sorted(call.axes(x.shape + (1,) * len(call.ints("axes")))):
        sizes.insert(axis, 1)
    return build.reshape(x, sizes)


@operator("Transpose")
def transpose(call: Call, x: Value) -> Value:
    return build.transpose(x, call.ints("perm", range(x.ndim)[::-1]))


@operator("Expand", static=["shape"])
def expand(call: Call, x: Value) -> Value:
    sizes = call.ints("shape")
    if not all(holds(size >= 0) for size in sizes):
        raise ArgumentError(f"cannot expand {x.shape} to {sizes}")
    return build.broadcast(x, sizes)


@operator("Concat")
def concat(call: Call, *parts: Value) -> Value:
    # Exporters join empty tensors of any shape.
    filled = [part for part in parts if part.shape != (0,)] or parts
    return build.concat(filled, axis_of("axis", call.get("axis", 1), filled[0].shape))


def _is_depth_first(call: Call) -> bool:
    return choice("mode", call.get("mode", "DCR"), ("DCR", "CRD")) == "DCR"


@operator("DepthToSpace")
def depth_to_space(call: Call, x: Value) -> Value:
    return rearranging.depth_to_space(x, call["blocksize"], _is_depth_first(call))


@operator("SpaceToDepth")
def space_to_depth(call: Call, x: Value) -> Value:
    return rearranging.space_to_depth(x, call["blocksize"], _is_depth_first(call))
