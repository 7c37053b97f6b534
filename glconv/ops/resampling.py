"""Resizes the axes of a tensor, by nearest, linear or cubic interpolation."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from glconv.errors import LimitError
from glconv.graph import Value, build, remaps
from glconv.graph.build import apply
from glconv.sizes import POSITION, equal, float32, greatest, high_of, is_open, least, low_of, select

# With more taps than this, a loop over them is better than a term for each.
_MAX_TERMS = 4

Tap = Callable[[Any, Any], tuple[Any, Any]]
"""Takes an output's position and the number of a tap, and gives that tap's source and weight."""


class Axis(NamedTuple):
    """How one axis is resized.

    Its numbers are float32, as in the formats' own engines, so that ties fall the same way. The
    functions below take an array of positions, or else `POSITION` where a size is open.
    """

    size: int
    new_size: int
    scale: np.float32
    start: np.float32 = np.float32(0)
    """With `end`, the part of the axis that "tf_crop_and_resize" keeps, from 0 to 1."""
    end: np.float32 = np.float32(1)

    @classmethod
    def to_size(cls, size: int, new_size: int) -> Axis:
        return cls(size, new_size, float32(1 if size == 0 else new_size / size))

    @property
    def is_whole(self) -> bool:
        return bool(self.start == 0 and self.end == 1)


def _corners(i: Any, axis: Axis) -> Any:
    return i * (axis.size - 1) / greatest(axis.new_size - 1, 1)


def _half_pixel(i: Any, axis: Axis) -> Any:
    return (i + 0.5) / axis.scale - 0.5


def _symmetric(i: Any, axis: Axis) -> Any:
    return axis.size / 2 * (1 - axis.new_size / (axis.scale * axis.size)) + _half_pixel(i, axis)


def _cropped(i: Any, axis: Axis) -> Any:
    middle = i + 0.5 * (axis.start + axis.end) * (axis.size - 1)
    spread = axis.start * (axis.size - 1) + _corners(i * (axis.end - axis.start), axis)
    return select(equal(axis.new_size, 1), middle, spread)


COORDINATES: dict[str, Callable[[Any, Axis], Any]] = {
    "align_corners": _corners,
    "asymmetric": lambda i, axis: i / axis.scale,
    "half_pixel": _half_pixel,
    "half_pixel_symmetric": _symmetric,
    "pytorch_half_pixel": lambda i, axis: select(axis.new_size > 1, _half_pixel(i, axis), i),
    "tf_crop_and_resize": _cropped,
    "tf_half_pixel_for_nn": lambda i, axis: (i + 0.5) / axis.scale,
}
ROUNDINGS: dict[str, Callable[[Any], Any]] = {
    "ceil": np.ceil,
    "floor": np.floor,
    # As in onnxruntime, what is within a millionth of a half is a tie.
    "round_prefer_ceil": lambda x: np.floor(x) + (x - np.floor(x) > 0.499999),
    "round_prefer_floor": lambda x: np.floor(x) + (x - np.floor(x) > 0.500001),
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


def _cubic(distance: Any, a: float) -> Any:
    near = ((a + 2) * distance - (a + 3)) * distance**2 + 1
    far = a * (((distance - 5) * distance + 8) * distance - 4)
    return select(distance <= 1, near, select(distance < 2, far, 0))


def blend(
    x: Value, axis: int, length: int, taps: int, tap: Tap, border: str = "constant", *others: Any
) -> Value:
    """Along `axis`, each of `length` outputs is the weighted sum of its `taps`.

    `others` are the numbers, beside the two sizes, that `tap` computes with.
    """

    def term(output: Any, step: Any, count: int) -> Value:
        sources, weights = tap(output, step)
        y = remaps.remap(x, axis, sources, count, border)
        return y * build.along(y, axis, weights)

    if taps <= _MAX_TERMS:
        outputs = remaps.counter(x, axis, length, *others)
        return functools.reduce(Value.__add__, (term(outputs, k, length) for k in range(taps)))
    if (outputs := remaps.counter(x, axis, length * taps, *others)) is POSITION:
        sources, weights = tap(outputs // taps, outputs % taps)
    else:
        sources, weights = map(np.ravel, tap(np.arange(length)[:, None], np.arange(taps)))
    after = x.shape[axis + 1 :]
    y = remaps.remap(x, axis, sources, length * taps, border)
    terms = build.reshape(y, (*x.shape[:axis], length, taps, *after))
    terms *= build.reshape(build.table(weights, length * taps), (length, taps, *[1] * len(after)))
    return build.drop_axes(build.reduce(terms, [axis + 1], "sum"), [axis + 1])


def _filtered(x: Value, number: int, axis: Axis, method: Method) -> Value:
    is_cubic = method.mode == "cubic"
    stretch = least(axis.scale.astype(np.float64), 1) if method.antialias else 1
    if low_of(stretch) <= 0:
        raise LimitError(
            f"antialiasing from {axis.size} to {axis.new_size} has no bound on its taps"
        )
    reach = math.ceil((2 if is_cubic else 1) / low_of(stretch))

    def tap(output: Any, step: Any) -> tuple[Any, Any]:
        centre = COORDINATES[method.coordinates](output.astype(np.float32), axis)
        source = np.floor(centre).astype(np.int64) + step + (1 - reach)
        distance = abs(source - centre) * stretch
        if is_cubic:
            return source, _cubic(distance, method.cubic_coefficient)
        return source, np.maximum(1 - distance, 0)

    def normalised(output: Any, step: Any) -> tuple[Any, Any]:
        sources, weights = tap(np.arange(axis.new_size)[:, None], np.arange(2 * reach))
        if method.exclude_outside:
            weights[(sources < 0) | (sources >= axis.size)] = 0
        totals = weights.sum(axis=1, keepdims=True)
        return sources[output, step], (weights / np.where(totals, totals, 1))[output, step]

    if not is_open(*axis):
        return blend(x, number, axis.new_size, 2 * reach, normalised, "edge")
    border = "constant" if method.exclude_outside else "edge"
    y = blend(x, number, axis.new_size, 2 * reach, tap, border, axis.scale)
    if not (method.antialias or method.exclude_outside):
        return y  # its weights add up to 1 as they are
    ones = build.full((axis.size, *[1] * (x.ndim - number - 1)), 1.0)
    totals = blend(ones, 0, axis.new_size, 2 * reach, tap, border, axis.scale)
    return y / apply("where", totals, totals, 1)


def resample(x: Value, axes: Mapping[int, Axis], method: Method) -> Value:
    """Resize the `axes` of `x`, which are given by their numbers."""
    outside = {}
    # Axes that shrink go first, so that what lies between is small.
    for number, axis in sorted(axes.items(), key=lambda item: high_of(item[1].scale)):
        if axis.new_size == axis.size and axis.scale == 1 and axis.is_whole:
            continue
        outputs = remaps.counter(x, number, axis.new_size, axis.scale).astype(np.float32)
        centres = COORDINATES[method.coordinates](outputs, axis)
        if method.mode == "nearest" or axis.new_size == 0:
            if method.rounding:
                sources = ROUNDINGS[method.rounding](centres)
            else:
                sources = select(axis.scale < 1, np.ceil(centres), np.floor(centres))
            x = remaps.remap(x, number, sources, axis.new_size, "edge")
        else:
            x = _filtered(x, number, axis, method)
        if method.coordinates == "tf_crop_and_resize":
            outside[number] = (centres < 0) + (centres > axis.size - 1)
    for number, mask in outside.items():
        if is_open(mask) or np.any(mask):
            x = apply("where", build.along(x, number, mask), method.fill, x)
    return x
