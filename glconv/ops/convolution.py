"""Convolutions and their gradients."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable, Sequence

from glconv.arrays import Shape
from glconv.errors import ArgumentError
from glconv.graph import Value, build, nodes
from glconv.ops import epilogue
from glconv.ops.arguments import DataFormat, Ints, batch_optional, choice, integer, integers
from glconv.ops.filters import Filter
from glconv.ops.geometry import Geometry, Padding, slide, spread
from glconv.ops.registry import op
from glconv.sizes import agree

ALGORITHMS = ("auto", "direct", "im2col", "matmul", "packed2x2", "unpacked")


def convolve(
    x: Value, weight: Value, geometry: Geometry, algorithm: str = "auto", chunk: int | None = None
) -> Value:
    """Add a `Conv` node, for a channels-first `x` and a filter in the graph's format."""
    window = geometry.window
    groups, outputs, inputs = map(int, weight.shape[:3])
    if window.transposed:  # which taps meet an output must be known while compiling
        window = dataclasses.replace(window, before=tuple(map(int, window.before)))
    choice("algorithm", algorithm, ALGORITHMS)
    if chunk is not None:
        chunk = integer("chunk", chunk, least=1)
        if algorithm not in ("auto", "im2col"):
            raise ArgumentError(f"chunk is for algorithm='im2col', not {algorithm!r}")
        algorithm = "im2col"
    if algorithm == "matmul" and max(window.kernel) > 1:
        raise ArgumentError(f"algorithm='matmul' needs a 1x1 kernel, not {window.kernel}")
    if algorithm in ("packed2x2", "unpacked"):
        if inputs != 1:
            raise ArgumentError(
                f"algorithm={algorithm!r} is depthwise only: it needs one input channel a group, "
                f"not {inputs} (groups={groups})"
            )
        if window.rank != 2 or window.transposed:
            raise ArgumentError(f"algorithm={algorithm!r} does only 2-D convolutions, untransposed")
    shape = (x.shape[0], groups * outputs, *geometry.output)
    return Value(nodes.Conv(window, algorithm, chunk), (x, weight), shape)


def swap_channels(weight: Value) -> Value:
    """The filter of the transposed convolution."""
    return weight.transpose(0, 2, 1, *range(3, weight.ndim))


def _check_channels(name: str, shape: Shape, data: DataFormat, wanted: int, filter: Filter) -> None:
    if not agree(shape[1:2], [wanted]):
        raise ArgumentError(
            f"{name} has {shape[1]} channels (shape {data.shape_from_graph(shape)}, {data.name}), "
            f"but weight {filter.given} ({filter.format}) with groups={filter.groups} "
            f"needs {wanted}"
        )


def _define(name: str, rank: int, summary: str, kind: str = "dense") -> Callable[..., Value]:
    """Declare one of the convolutions, which differ only in how they read the weight's shape."""

    def convolution(
        x: Value,
        weight: Value,
        bias: Value | None = None,
        stride: Ints = 1,
        padding: Padding = 0,
        dilation: Ints = 1,
        groups: int = 1,
        *,
        output_padding: Ints = 0,
        data_format: str = "NCHW",
        filter_format: str = "OIHW",
        add_to: Value | None = None,
        activation: str | None = None,
        prelu_weight: Value | None = None,
        alpha: float | None = None,
        algorithm: str = "auto",
        chunk: int | None = None,
    ) -> Value:
        data = DataFormat(data_format)
        x = data.to_graph(x, "x", rank)
        if kind == "depthwise":
            weight, groups = _as_depthwise(weight, x.shape[1], groups, filter_format)
        filter = Filter("weight", weight.shape, filter_format, groups, rank)
        weight = filter.to_graph(weight)
        if kind == "transposed":
            weight = swap_channels(weight)
        _check_channels("x", x.shape, data, filter.groups * weight.shape[2], filter)
        if kind == "transposed":
            geometry = spread(x.shape[2:], filter.kernel, stride, padding, dilation, output_padding)
        elif any(integers("output_padding", output_padding)):
            raise ArgumentError(f"output_padding is for conv_transpose2d, not {name}")
        else:
            geometry = slide(x.shape[2:], filter.kernel, stride, padding, dilation)
        y = epilogue.add_bias(convolve(x, weight, geometry, algorithm, chunk), bias)
        y = epilogue.add_residual(y, add_to, data)
        return data.from_graph(epilogue.activate(y, activation, prelu_weight, alpha, data))

    convolution.__name__ = convolution.__qualname__ = name
    convolution.__doc__ = f"{summary}\n\nThe result is `activation(convolution + bias + add_to)`."
    if kind == "transposed":
        convolution.__dict__["__signature__"] = _in_transposed_order(inspect.signature(convolution))
    return op(batch_optional(rank)(convolution))


def _in_transposed_order(signature: inspect.Signature) -> inspect.Signature:
    """torch takes the options of a transposed convolution in another order."""
    others = dict(signature.parameters)
    names = ("x", "weight", "bias", "stride", "padding", "output_padding", "groups", "dilation")
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    first = [others.pop(name).replace(kind=kind) for name in names]
    return signature.replace(parameters=[*first, *others.values()])


def _as_depthwise(weight: Value, channels: int, groups: int, format: str) -> tuple[Value, int]:
    if integer("groups", groups, least=1) not in (1, channels):
        raise ArgumentError(f"groups is {groups}, but a depthwise x has {channels} channels")
    # TensorFlow's (kh, kw, channels, multiplier) lists the same values in the same order.
    if format == "HWIO" and weight.ndim == 4 and weight.shape[2] == channels:
        weight = weight.reshape(*weight.shape[:2], 1, -1)
    return weight, channels


conv1d = _define("conv1d", 1, "Convolve `x` (N, C, W) with `weight` (O, C / groups, kw).")
conv2d = _define("conv2d", 2, "Convolve `x` (N, C, H, W) with `weight` (O, C / groups, kh, kw).")
conv3d = _define(
    "conv3d", 3, "Convolve `x` (N, C, D, H, W) with `weight` (O, C / groups, kd, kh, kw)."
)
depthwise_conv2d = _define(
    "depthwise_conv2d",
    2,
    "Convolve each channel of `x` on its own, with `weight` (C * multiplier, 1, kh, kw).",
    "depthwise",
)
conv_transpose2d = _define(
    "conv_transpose2d",
    2,
    "Spread each pixel of `x` (N, C, H, W) through `weight` (C, O / groups, kh, kw).",
    "transposed",
)


def _forward(
    x_shape: Shape,
    filter: Filter,
    grad_output: Value,
    data: DataFormat,
    steps: tuple[Ints, Padding, Ints],
) -> tuple[Value, nodes.Window]:
    """Check `grad_output`. Returns it with its channels first, and the forward window."""
    _check_channels("the input", x_shape, data, filter.groups * filter.inputs, filter)
    geometry = slide(x_shape[2:], filter.kernel, *steps)
    wanted = data.shape_from_graph((x_shape[0], filter.groups * filter.outputs, *geometry.output))
    if grad_output.shape != wanted:
        raise ArgumentError(
            f"grad_output has shape {grad_output.shape}, but the convolution of "
            f"{data.shape_from_graph(x_shape)} with {filter.given} gives {wanted}"
        )
    return data.to_graph(grad_output, "grad_output", 2), geometry.window


@op
def conv2d_grad_input(
    input_shape: Sequence[int],
    weight: Value,
    grad_output: Value,
    *,
    stride: Ints = 1,
    padding: Padding = 0,
    dilation: Ints = 1,
    groups: int = 1,
    data_format: str = "NCHW",
    filter_format: str = "OIHW",
    add_to: Value | None = None,
) -> Value:
    """The gradient of `conv2d` with respect to its input, plus `add_to`."""
    data = DataFormat(data_format)
    shape = data.shape_to_graph(integers("input_shape", input_shape, least=0), "input_shape", 2)
    filter = Filter("weight", weight.shape, filter_format, groups, 2)
    gradient, window = _forward(shape, filter, grad_output, data, (stride, padding, dilation))
    backward = Geometry(dataclasses.replace(window, transposed=True), (0, 0), shape[2:])
    y = convolve(gradient, swap_channels(filter.to_graph(weight)), backward)
    return data.from_graph(epilogue.add_residual(y, add_to, data))


@op
def conv2d_grad_filter(
    x: Value,
    weight_shape: Sequence[int],
    grad_output: Value,
    *,
    stride: Ints = 1,
    padding: Padding = 0,
    dilation: Ints = 1,
    groups: int = 1,
    data_format: str = "NCHW",
    filter_format: str = "OIHW",
    add_to: Value | None = None,
) -> Value:
    """The gradient of `conv2d` with respect to its weight, plus `add_to`."""
    data = DataFormat(data_format)
    x = data.to_graph(x, "x", 2)
    x = build.reshape(x, [*map(int, x.shape)])  # its kernel follows no open size
    shape = integers("weight_shape", weight_shape, least=0)
    filter = Filter("weight_shape", shape, filter_format, groups, 2)
    gradient, window = _forward(x.shape, filter, grad_output, data, (stride, padding, dilation))
    y = Value(nodes.FilterGradient(window), (x, gradient), filter.shape)
    if add_to is not None:
        epilogue.check_residual(add_to, shape)
        y = y + filter.to_graph(add_to)
    return filter.from_graph(y)
