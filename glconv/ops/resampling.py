"""Resizes the axes of a tensor, by nearest, linear or cubic interpolation."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glconv.arrays import Array
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.graph.value import Resized
from glconv.ops.padding import positions

# With more taps than this, a loop over them is better than a term for each.
_MAX_TERMS = 4


class Axis(NamedTuple):
    """How one axis is resized.

    Its numbers are float32, as in the formats' own engines, so that ties fall the same way.
    """

    size: int
    new_size: int
    scale: np.float32
    start: np.float32 = np.float32(0)
    """With `end`, the part of the axis that "tf_crop_and_resize" keeps, from 0 to 1."""
    end: np.float32 = np.float32(1)

    @classmethod
    def to_size(cls, size: int, new_size: int) -> Axis:
        return cls(size, new_size, np.float32(new_size / size if size else 1))

    @property
    def is_whole(self) -> bool:
        return bool(self.start == 0 and self.end == 1)


def _corners(i: Array, axis: Axis) -> Array:
    return np.asarray(i * (axis.size - 1) / max(axis.new_size - 1, 1))


def _half_pixel(i: Array, axis: Axis) -> Array:
    return (i + 0.5) / axis.scale - 0.5


def _symmetric(i: Array, axis: Axis) -> Array:
    return axis.size / 2 * (1 - axis.new_size / (axis.scale * axis.size)) + _half_pixel(i, axis)


def _cropped(i: Array, axis: Axis) -> Array:
    if axis.new_size == 1:
        return i + 0.5 * (axis.start + axis.end) * (axis.size - 1)
    return axis.start * (axis.size - 1) + _corners(i * (axis.end - axis.start), axis)


COORDINATES: dict[str, Callable[[Array, Axis], Array]] = {
    "align_corners": _corners,
    "asymmetric": lambda i, axis: i / axis.scale,
    "half_pixel": _half_pixel,
    "half_pixel_symmetric": _symmetric,
    "pytorch_half_pixel": lambda i, axis: _half_pixel(i, axis) if axis.new_size > 1 else i,
    "tf_crop_and_resize": _cropped,
    "tf_half_pixel_for_nn": lambda i, axis: (i + 0.5) / axis.scale,
}
ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "ceil": np.ceil,
    "floor": np.floor,
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
}


@dataclass(frozen=True)
class Method:
    """How values between the input's positions are found. The names are those of ONNX's Resize."""

    mode: str
    """One of "nearest", "linear" and "cubic"."""
    coordinates: str = "half_pixel"
    """A key of `COORDINATES`, which says where in the input each output lies."""
    rounding: str | None = "floor"
    """For "nearest", a key of `ROUNDINGS`. None rounds up when shrinking, and otherwise down."""
    antialias: bool = False
    cubic_coefficient: float = -0.75
    exclude_outside: bool = False
    """Whether taps past the edge are left out. Otherwise they repeat the edge."""
    fill: float = 0.0
    """What "tf_crop_and_resize" gives outside the input."""


def _cubic(distance: Array, a: float) -> Array:
    near = ((a + 2) * distance - (a + 3)) * distance**2 + 1
    far = a * (((distance - 5) * distance + 8) * distance - 4)
    return np.where(distance <= 1, near, np.where(distance < 2, far, 0))


def _taps(method: Method, axis: Axis, centres: Array) -> tuple[Array, Array]:
    """For each output, the inputs that it blends and their weights."""
    is_cubic = method.mode == "cubic"
    stretch = min(float(axis.scale), 1) if method.antialias else 1
    reach = math.ceil((2 if is_cubic else 1) / stretch)
    indices = np.floor(centres).astype(np.int64)[:, None] + np.arange(1 - reach, reach + 1)
    distance = np.abs(indices - centres[:, None]) * stretch
    weights = (
        _cubic(distance, method.cubic_coefficient) if is_cubic else np.maximum(1 - distance, 0)
    )
    if method.exclude_outside:
        weights[(indices < 0) | (indices >= axis.size)] = 0
    totals = weights.sum(axis=1, keepdims=True)
    return np.clip(indices, 0, axis.size - 1), weights / np.where(totals, totals, 1)


def _along(x: Value, axis: int, values: Array) -> Value:
    """A constant that broadcasts to `x` from `axis` on."""
    return build.constant(values.reshape(values.shape + (1,) * (x.ndim - axis - 1)))


def blend(x: Value, axis: int, indices: Array, weights: Array) -> Value:
    """Along `axis`, each output is the weighted sum of the inputs in its row of `indices`."""
    if indices.shape[1] > _MAX_TERMS:
        terms = build.gather(x, axis, indices) * _along(x, axis, weights)
        return build.drop_axes(build.reduce(terms, [axis + 1], "sum"), [axis + 1])
    taps = zip(indices.T, weights.T, strict=True)
    return functools.reduce(
        Value.__add__, (build.gather(x, axis, i) * _along(x, axis, w) for i, w in taps)
    )


def resample(x: Value, axes: Mapping[int, Axis], method: Method) -> Value:
    """Resize the `axes` of `x`, which are given by their numbers."""
    source, outside = x, {}
    # Axes that shrink go first, so that what lies between is small.
    for number, axis in sorted(axes.items(), key=lambda item: item[1].scale):
        if axis.new_size == axis.size and axis.scale == 1 and axis.is_whole:
            continue
        outputs = positions(x, number, axis.new_size).astype(np.float32)
        centres = COORDINATES[method.coordinates](outputs, axis)
        if method.mode == "nearest" or not axis.new_size:
            rounding = method.rounding or ("ceil" if axis.scale < 1 else "floor")
            x = build.gather(x, number, np.clip(ROUNDINGS[rounding](centres), 0, axis.size - 1))
        else:
            x = blend(x, number, *_taps(method, axis, centres))
        if method.coordinates == "tf_crop_and_resize":
            outside[number] = (centres < 0) | (centres > axis.size - 1)
    for number, mask in outside.items():
        if mask.any():
            x = apply("where", _along(x, number, mask), method.fill, x)
    if x is not source:
        x.resized = Resized(source, axes, method)
    return x
