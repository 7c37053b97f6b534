"""Resizing."""

from __future__ import annotations

import math

import numpy as np

from glconv.errors import ArgumentError, UnsupportedError
from glconv.frontend.builders.integers import truncate_estimate
from glconv.graph import Value
from glconv.graph.build import apply
from glconv.onnx.registry import Call, operator
from glconv.ops.activations import clip
from glconv.ops.arguments import choice
from glconv.ops.resampling import COORDINATES, ROUNDINGS, Axis, Method, resample
from glconv.sizes import equal, float32, greatest, holds, least, select

_POLICIES = ("stretch", "not_larger", "not_smaller")


def _axes(call: Call, x: Value) -> dict[int, Axis]:
    axes = call.axes(x.shape, range(x.ndim))
    sizes = [x.shape[axis] for axis in axes]
    scales, counts = list(map(float32, np.ravel(call.get("scales", ())))), call.ints("sizes", ())
    if call.get("height_scale"):
        scales = list(map(float32, [1, 1, call["height_scale"], call["width_scale"]]))
    if len(counts or scales) != len(axes) or not (counts or all(holds(s > 0) for s in scales)):
        raise ArgumentError(f"it needs sizes or positive scales for {len(axes)} axes of {x.shape}")
    if counts:
        scales = [Axis.to_size(*pair).scale for pair in zip(sizes, counts, strict=True)]
        policy = call.get("keep_aspect_ratio_policy", "stretch")
        if choice("keep_aspect_ratio_policy", policy, _POLICIES) != "stretch":
            scales = [(least if policy == "not_larger" else greatest)(*scales)] * len(axes)
            counts = tuple(math.floor(scales[0] * float32(size) + 0.5) for size in sizes)
    else:
        counts = tuple(math.floor(s * float32(n)) for s, n in zip(scales, sizes, strict=True))
    roi = np.ravel(call.get("roi", ())).astype(np.float32)
    if not roi.size or call.get("coordinate_transformation_mode") != "tf_crop_and_resize":
        roi = np.repeat(np.array([0, 1], np.float32), len(axes))
    columns = zip(axes, counts, scales, *roi.reshape(2, -1), strict=True)
    return {axis: Axis(x.shape[axis], *others) for axis, *others in columns}


@operator("Resize", "Upsample", static=["roi", "scales", "sizes"])
def resize(call: Call, x: Value) -> Value:
    mode = choice("mode", call["mode"], ("nearest", "linear", "bilinear", "cubic"))
    kind = call.get("coordinate_transformation_mode", "asymmetric")
    rounding = call.get("nearest_mode")
    method = Method(
        mode="linear" if mode == "bilinear" else mode,
        coordinates=choice("coordinate_transformation_mode", kind, COORDINATES),
        rounding=rounding and choice("nearest_mode", rounding, ROUNDINGS),
        antialias=bool(call.get("antialias")),
        cubic_coefficient=call.get("cubic_coeff_a", -0.75),
        exclude_outside=bool(call.get("exclude_outside")),
        fill=call.get("extrapolation_value", 0.0),
    )
    axes = _axes(call, x)
    # onnxruntime ignores scales that are too near 1 to change any size.
    is_ignored = math.prod(equal(own.new_size, own.size) * own.is_whole for own in axes.values())
    if is_ignored == 1:
        return x
    axes = {
        number: own._replace(scale=select(is_ignored, np.float32(1), own.scale))
        for number, own in axes.items()
    }
    if call.is_integer and mode != "nearest":
        return _blend_integers(call, x, axes, method)
    return resample(x, axes, method)


def _blend_integers(call: Call, x: Value, axes: dict[int, Axis], method: Method) -> Value:
    """Rounds as onnxruntime does: with antialiasing after each axis, and otherwise toward zero."""
    limits = np.iinfo(call.dtype)
    if not method.antialias:
        return clip(truncate_estimate(resample(x, axes, method)), limits.min, limits.max)
    if call.dtype == np.int8:
        raise UnsupportedError("antialiasing is not supported for int8")
    for number in sorted(axes, reverse=True):
        if (blended := resample(x, {number: axes[number]}, method)) is not x:
            x = clip(apply("floor", blended + 0.5), limits.min, limits.max)
    return x
