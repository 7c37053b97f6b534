"""Pooling."""

from __future__ import annotations

import functools

import numpy as np

from glconv.arrays import Shape
from glconv.errors import ArgumentError
from glconv.graph import Value, build, nodes
from glconv.ops.arguments import DataFormat, Ints, batch_optional, integers
from glconv.ops.geometry import Geometry, Padding, slide
from glconv.ops.padding import positions
from glconv.ops.registry import op
from glconv.ops.resampling import blend


def pool(x: Value, geometry: Geometry, combine: nodes.Combine) -> Value:
    """Add a `Pool` node. The window slides over the last axes of `x`."""
    shape = (*x.shape[: -geometry.window.rank], *geometry.output)
    return Value(nodes.Pool(geometry.window, combine), [x], shape)


def average(x: Value, geometry: Geometry, count_padding: bool) -> Value:
    """The mean of each window. What hangs over the padding's end never counts."""
    window, total = geometry.window, pool(x, geometry, "sum")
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
    sizes = integers("output_size", output_size, 2, least=1)
    return data.from_graph(average_to(data.to_graph(x, "x", 2), sizes))


def average_to(x: Value, sizes: Shape) -> Value:
    """Resize the last axes of `x`. An output is the mean of all the inputs that it touches."""
    axes, image = range(x.ndim - len(sizes), x.ndim), x.shape[-len(sizes) :]
    if max(sizes) == 1:
        return build.mean(x, axes)
    if 0 in image:
        raise ArgumentError(f"an empty image of shape {x.shape} cannot be resized")
    kernel, left_over = zip(*map(divmod, image, sizes), strict=True)
    if not any(left_over):
        return average(x, slide(image, kernel, kernel), count_padding=True)
    for axis, old, new in zip(axes, image, sizes, strict=True):
        outputs = positions(x, axis, new)[:, None]
        starts, ends = outputs * old // new, -(-(outputs + 1) * old // new)
        taps = starts + np.arange((ends - starts).max())
        weights = np.broadcast_to(1 / (ends - starts), taps.shape)
        x = blend(x, axis, np.where(taps < ends, taps, -1), weights)
    return x
