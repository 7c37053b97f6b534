"""The patch matrix of an image, and its adjoint."""

from __future__ import annotations

import math

import numpy as np

from glconv.errors import ArgumentError
from glconv.graph import Value, build
from glconv.limits import check_shape
from glconv.ops import epilogue
from glconv.ops.arguments import DataFormat, Ints, batch_optional, integers
from glconv.ops.geometry import Padding, slide
from glconv.ops.registry import op


@op
@batch_optional(2)
def im2col(
    x: Value,
    kernel_size: Ints,
    *,
    stride: Ints = 1,
    padding: Padding = 0,
    dilation: Ints = 1,
    data_format: str = "NCHW",
    add_to: Value | None = None,
) -> Value:
    """The windows of `x` as columns, (N, C * kh * kw, windows), as torch's `unfold`."""
    x = DataFormat(data_format).to_graph(x, "x", 2)
    kernel = integers("kernel_size", kernel_size, 2, least=1)
    geometry = slide(x.shape[2:], kernel, stride, padding, dilation)
    window = geometry.window
    shape = (x.shape[0], x.shape[1] * math.prod(kernel), math.prod(geometry.output))
    check_shape(shape, "the output of im2col")
    for axis in (1, 0):
        taps = np.arange(kernel[axis])[:, None] * window.dilation[axis] - window.before[axis]
        x = build.gather(x, 2 + axis, taps + np.arange(geometry.output[axis]) * window.stride[axis])
    columns = x.transpose(0, 1, 2, 4, 3, 5).reshape(shape)
    if add_to is not None:
        epilogue.check_residual(add_to, shape)
    return columns if add_to is None else columns + add_to


@op
def col2im(
    columns: Value,
    output_size: Ints,
    kernel_size: Ints,
    *,
    stride: Ints = 1,
    padding: Padding = 0,
    dilation: Ints = 1,
    data_format: str = "NCHW",
    add_to: Value | None = None,
) -> Value:
    """Add columns back into an image of `output_size`, as torch's `fold`."""
    data = DataFormat(data_format)
    image = integers("output_size", output_size, 2, least=1)
    kernel = integers("kernel_size", kernel_size, 2, least=1)
    geometry = slide(image, kernel, stride, padding, dilation)
    window, taps, windows = geometry.window, math.prod(kernel), math.prod(geometry.output)
    if columns.ndim != 3 or columns.shape[1] % taps or columns.shape[2] != windows:
        raise ArgumentError(
            f"columns has shape {columns.shape}, but output_size {image} and kernel_size {kernel} "
            f"need (N, C * {taps}, {windows})"
        )
    leading = (columns.shape[0], columns.shape[1] // taps)
    check_shape((*leading, *image, *kernel), "what col2im sums")
    y = columns.reshape(*leading, *kernel, *geometry.output).transpose(0, 1, 2, 4, 3, 5)
    y = y.reshape(*leading, *(k * size for k, size in zip(kernel, geometry.output, strict=True)))
    for axis in (1, 0):
        tap, size = np.arange(kernel[axis]), geometry.output[axis]
        reach = np.arange(image[axis])[:, None] + window.before[axis] - tap * window.dilation[axis]
        source, stray = np.divmod(reach, window.stride[axis])
        covered = (stray == 0) & (source >= 0) & (source < size)
        y = build.gather(y, 2 + axis, np.where(covered, tap * size + source, -1))
    y = build.drop_axes(build.reduce(y, (3, 5), "sum"), (3, 5))
    return data.from_graph(epilogue.add_residual(y, add_to, data))
