"""Resizing."""

from __future__ import annotations

import numpy as np

from glconv.errors import ArgumentError, UnsupportedError
from glconv.frontend.builders.integers import truncate_estimate
from glconv.graph import Value
from glconv.graph.build import apply
from glconv.onnx.registry import Call, operator
from glconv.ops.activations import clip
from glconv.ops.arguments import choice
from glconv.ops.resampling import COORDINATES, ROUNDINGS, Axis, Method, resample

_POLICIES = ("stretch", "not_larger", "not_smaller")


def _axes(call: Call, x: Value) -> dict[int, Axis]:
    axes = call.axes(x.shape, range(x.ndim))
    sizes = np.array([x.shape[axis] for axis in axes], np.float32)
    scales, counts = np.ravel(call.get("scales", ())).astype(np.float32), call.ints("sizes", ())
    if call.get("height_scale"):
        scales = np.array([1, 1, call["height_scale"], call["width_scale"]], np.float32)
    if len(counts or scales) != len(axes) or not (counts or (scales > 0).all()):
        raise ArgumentError(f"it needs sizes or positive scales for {len(axes)} axes of {x.shape}")
    if counts:
        scales = np.divide(counts, sizes, out=np.ones_like(sizes), where=sizes > 0)
        policy = call.get("keep_aspect_ratio_policy", "stretch")
        if choice("keep_aspect_ratio_policy", policy, _POLICIES) != "stretch":
            scales[:] = scales.min() if policy == "not_larger" else scales.max()
            counts = tuple(map(int, scales * sizes + 0.5))
    else:
        counts = tuple(map(int, scales * sizes))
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
    if all(axis.new_size == axis.size and axis.is_whole for axis in axes.values()):
        return x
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
