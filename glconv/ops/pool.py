"""Pooling."""

from __future__ import annotations

import functools

import numpy as np

from glconv.arrays import Shape
from glconv.errors import ArgumentError
from glconv.graph import Value, build, nodes
from glconv.ops.arguments import DataFormat, Ints, integers
from glconv.ops.geometry import Geometry, Padding, slide
from glconv.ops.registry import op


def pool(x: Value, geometry: Geometry, combine: nodes.Combine) -> Value:
    """The node itself. The window slides over the last axes of `x`."""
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
def max_pool2d(
    x: Value,
    kernel_size: Ints,
    *,
    stride: Ints | None = None,
    padding: Padding = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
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
def avg_pool2d(
    x: Value,
    kernel_size: Ints,
    *,
    stride: Ints | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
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
def adaptive_avg_pool2d(x: Value, output_size: Ints, *, data_format: str = "NCHW") -> Value:
    """Average the image down to `output_size`, which must divide it. 1 is global pooling."""
    data = DataFormat(data_format)
    x = data.to_graph(x, "x", 2)
    sizes = integers("output_size", output_size, 2, least=1)
    if sizes == (1, 1):
        return data.from_graph(build.mean(x, (2, 3)))
    kernel, left_over = zip(*map(divmod, x.shape[2:], sizes), strict=True)
    if any(left_over):
        raise ArgumentError(f"output_size {sizes} does not divide the image {x.shape[2:]}")
    return data.from_graph(avg_pool2d(x, kernel))
