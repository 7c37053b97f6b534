"""Resizing."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from glconv.arrays import Array
from glconv.errors import ArgumentError
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.onnx.operators.arithmetic import truncate
from glconv.onnx.operators.indexing import positions
from glconv.onnx.registry import Call, operator
from glconv.ops.arguments import choice

# With more taps than this, a loop over them is better than a term for each.
_MAX_TERMS = 4
_POLICIES = ("stretch", "not_larger", "not_smaller")


class _Axis(NamedTuple):
    """Its numbers are float32, as in onnxruntime, so that ties fall the same way."""

    size: int
    new_size: int
    scale: np.float32
    start: np.float32
    end: np.float32

    @property
    def is_whole(self) -> bool:
        return bool(self.start == 0 and self.end == 1)


def _corners(i: Array, axis: _Axis) -> Array:
    return np.asarray(i * (axis.size - 1) / max(axis.new_size - 1, 1))


def _half_pixel(i: Array, axis: _Axis) -> Array:
    return (i + 0.5) / axis.scale - 0.5


def _symmetric(i: Array, axis: _Axis) -> Array:
    return axis.size / 2 * (1 - axis.new_size / (axis.scale * axis.size)) + _half_pixel(i, axis)


def _cropped(i: Array, axis: _Axis) -> Array:
    if axis.new_size == 1:
        return i + 0.5 * (axis.start + axis.end) * (axis.size - 1)
    return axis.start * (axis.size - 1) + _corners(i * (axis.end - axis.start), axis)


_COORDINATES: dict[str, Callable[[Array, _Axis], Array]] = {
    "align_corners": _corners,
    "asymmetric": lambda i, axis: i / axis.scale,
    "half_pixel": _half_pixel,
    "half_pixel_symmetric": _symmetric,
    "pytorch_half_pixel": lambda i, axis: _half_pixel(i, axis) if axis.new_size > 1 else i,
    "tf_crop_and_resize": _cropped,
    "tf_half_pixel_for_nn": lambda i, axis: (i + 0.5) / axis.scale,
}
_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "ceil": np.ceil,
    "floor": np.floor,
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
}


def _axes(call: Call, x: Value) -> dict[int, _Axis]:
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
    return {axis: _Axis(x.shape[axis], *others) for axis, *others in columns}


def _cubic(distance: Array, a: float) -> Array:
    near = ((a + 2) * distance - (a + 3)) * distance**2 + 1
    far = a * (((distance - 5) * distance + 8) * distance - 4)
    return np.where(distance <= 1, near, np.where(distance < 2, far, 0))


def _taps(call: Call, axis: _Axis, centres: Array) -> tuple[Array, Array]:
    """For each output, the inputs that it blends and their weights."""
    is_cubic = call["mode"] == "cubic"
    stretch = min(float(axis.scale), 1) if call.get("antialias") else 1
    reach = math.ceil((2 if is_cubic else 1) / stretch)
    indices = np.floor(centres).astype(np.int64)[:, None] + np.arange(1 - reach, reach + 1)
    distance = np.abs(indices - centres[:, None]) * stretch
    weights = _cubic(distance, call["cubic_coeff_a"]) if is_cubic else np.maximum(1 - distance, 0)
    if call.get("exclude_outside"):
        weights[(indices < 0) | (indices >= axis.size)] = 0
    totals = weights.sum(axis=1, keepdims=True)
    return np.clip(indices, 0, axis.size - 1), weights / np.where(totals, totals, 1)


def _along(x: Value, axis: int, values: Array) -> Value:
    """A constant that broadcasts to `x` from `axis` on."""
    return build.constant(values.reshape(values.shape + (1,) * (x.ndim - axis - 1)))


def _blend(x: Value, axis: int, indices: Array, weights: Array) -> Value:
    if indices.shape[1] > _MAX_TERMS:
        terms = build.gather(x, axis, indices) * _along(x, axis, weights)
        return build.drop_axes(build.reduce(terms, [axis + 1], "sum"), [axis + 1])
    taps = zip(indices.T, weights.T, strict=True)
    return functools.reduce(
        Value.__add__, (build.gather(x, axis, i) * _along(x, axis, w) for i, w in taps)
    )


@operator("Resize", "Upsample", static=["roi", "scales", "sizes"])
def resize(call: Call, x: Value) -> Value:
    mode = choice("mode", call["mode"], ("nearest", "linear", "bilinear", "cubic"))
    kind = call.get("coordinate_transformation_mode", "asymmetric")
    to_input = _COORDINATES[choice("coordinate_transformation_mode", kind, _COORDINATES)]
    axes, outside = _axes(call, x), {}
    # onnxruntime ignores scales that are too near 1 to change any size.
    if all(axis.new_size == axis.size and axis.is_whole for axis in axes.values()):
        return x
    # Axes that shrink go first, so that what lies between is small.
    for number, axis in sorted(axes.items(), key=lambda item: item[1].scale):
        if axis.new_size == axis.size and axis.scale == 1 and axis.is_whole:
            continue
        centres = to_input(positions(x, number, axis.new_size).astype(np.float32), axis)
        if mode == "nearest" or not axis.new_size:
            rounding = call.get("nearest_mode", "ceil" if axis.scale < 1 else "floor")
            nearest = _ROUNDINGS[choice("nearest_mode", rounding, _ROUNDINGS)](centres)
            x = build.gather(x, number, np.clip(nearest, 0, axis.size - 1))
        else:
            x = _blend(x, number, *_taps(call, axis, centres))
        if kind == "tf_crop_and_resize":
            outside[number] = (centres < 0) | (centres > axis.size - 1)
    for number, mask in outside.items():
        if mask.any():
            x = apply("where", _along(x, number, mask), call["extrapolation_value"], x)
    # A little more, or the rounding of the weights would take one off a flat area.
    return truncate(x * (1 + 1e-6)) if call.is_integer and mode != "nearest" else x
