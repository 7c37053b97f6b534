"""Pooling."""

from __future__ import annotations

import dataclasses
import functools
import math
from typing import Any

import numpy as np

from glconv.arrays import Shape
from glconv.boxes import ceil_div
from glconv.errors import ArgumentError
from glconv.graph import Value, build, nodes, remaps
from glconv.ops import arguments
from glconv.ops.arguments import DataFormat, Ints, batch_optional, integers
from glconv.ops.geometry import Geometry, Padding, slide
from glconv.ops.registry import op
from glconv.ops.resampling import blend
from glconv.sizes import high_of, is_open, low_of, select


def pool(x: Value, geometry: Geometry, combine: nodes.Combine) -> Value:
    """Add a `Pool` node. The window slides over the last axes of `x`."""
    shape = (*x.shape[: -geometry.window.rank], *geometry.output)
    return Value(nodes.Pool(geometry.window, combine), [x], shape)


def average(x: Value, geometry: Geometry, count_padding: bool) -> Value:
    """The mean of each window. What hangs over the padding's end never counts."""
    window, total = geometry.window, pool(x, geometry, "sum")
    if is_open(*x.shape[-window.rank :], *window.before):
        return total / _counted_taps(x.shape[-window.rank :], geometry, count_padding)
    counts = []
    for axis, size in enumerate(x.shape[-window.rank :]):
        low, high = (
            (-window.before[axis], size + geometry.after[axis]) if count_padding else (0, size)
        )
        starts = np.arange(geometry.output[axis]) * window.stride[axis] - window.before[axis]
        first, end = (
            np.clip(-((starts - edge) // window.dilation[axis]), 0, window.kernel[axis])
            for edge in (low, high)
        )
        count = end - first
        counts.append(count[:1] if (count == count[0]).all() else count)
    return total / build.constant(functools.reduce(np.multiply.outer, counts).astype(np.float32))


def _counted_taps(image: Shape, geometry: Geometry, count_padding: bool) -> Value | int:
    """How many taps of each window count, where the size of the image is open."""
    window = geometry.window
    if count_padding:
        image = tuple(map(sum, zip(window.before, image, geometry.after, strict=True)))
        window = dataclasses.replace(window, before=(0,) * window.rank)
    is_inside = all(
        window.before[axis] == 0
        and low_of(size - (count - 1) * window.stride[axis])
        > (window.kernel[axis] - 1) * window.dilation[axis]
        for axis, (size, count) in enumerate(zip(image, geometry.output, strict=True))
    )
    if is_inside:
        return math.prod(window.kernel)
    ones = build.full((1, 1, *image), 1.0)
    counts = pool(ones, dataclasses.replace(geometry, window=window), "sum")
    return build.reshape(counts, geometry.output)


def _kernel_and_stride(kernel_size: Ints, stride: Ints | None) -> tuple[Shape, Ints]:
    kernel = integers("kernel_size", kernel_size, 2, least=1)
    return kernel, kernel if stride is None else stride


@op
@batch_optional(2)
def max_pool2d(
    x: Value,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
    *,
    data_format: str = "NCHW",
) -> Value:
    """The largest value in each window. `stride` defaults to `kernel_size`."""
    data = DataFormat(data_format)
    x = data.to_graph(x, "x", 2)
    geometry = slide(
        x.shape[2:], *_kernel_and_stride(kernel_size, stride), padding, dilation, ceil_mode
    )
    return data.from_graph(pool(x, geometry, "max"))


@op
@batch_optional(2)
def avg_pool2d(
    x: Value,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    *,
    data_format: str = "NCHW",
) -> Value:
    """The mean of each window. `stride` defaults to `kernel_size`."""
    data = DataFormat(data_format)
    x = data.to_graph(x, "x", 2)
    geometry = slide(
        x.shape[2:], *_kernel_and_stride(kernel_size, stride), padding, ceil_mode=ceil_mode
    )
    return data.from_graph(average(x, geometry, count_include_pad))


@op
@batch_optional(2)
def adaptive_avg_pool2d(x: Value, output_size: Ints, *, data_format: str = "NCHW") -> Value:
    """Average the image down to `output_size`. 1 is global pooling."""
    data = DataFormat(data_format)
    new = arguments.sizes("output_size", output_size, 2, least=1)
    return data.from_graph(average_to(data.to_graph(x, "x", 2), new))


def average_to(x: Value, sizes: Shape) -> Value:
    """Resize the last axes of `x`. An output is the mean of all the inputs that it touches."""
    axes, image = range(x.ndim - len(sizes), x.ndim), x.shape[-len(sizes) :]
    if set(sizes) == {1}:
        return build.mean(x, axes)
    if 0 in image:
        raise ArgumentError(f"an empty image of shape {x.shape} cannot be resized")
    kernel, left_over = zip(*map(divmod, image, sizes), strict=True)
    if set(left_over) == {0} and not is_open(*kernel):
        return average(x, slide(image, kernel, kernel), count_padding=True)
    for axis, old, new in zip(axes, image, sizes, strict=True):
        x = _average_along(x, axis, old, new)
    return x


def _average_along(x: Value, axis: int, old: int, new: int) -> Value:
    def span(output: Any) -> tuple[Any, Any]:
        return output * old // new, ceil_div((output + 1) * old, new)

    def tap(output: Any, step: Any) -> tuple[Any, Any]:
        start, end = span(output)
        return select(start + step < end, start + step, -1), 1 / (end - start) + 0 * step

    starts, ends = span(remaps.counter(x, axis, new))
    taps = high_of(ceil_div(old, new)) + 1 if is_open(old, new) else (ends - starts).max()
    return blend(x, axis, new, taps, tap)
