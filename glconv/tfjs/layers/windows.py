"""Convolution and pooling."""

from __future__ import annotations

import numpy as np

from glconv.arrays import Shape
from glconv.frontend.registry import Call
from glconv.frontend.tensorflow.sliding import Sliding, depthwise_filter, outputs_first
from glconv.graph import Value, build
from glconv.ops.arguments import choice, integers
from glconv.ops.geometry import Padding
from glconv.tfjs.layers.activations import activate, unknown_activation
from glconv.tfjs.layers.registry import data_format, image_axes, layer


def _sliding(call: Call, kernel: Shape, strides: int | Shape = 1) -> Sliding:
    call.dtype = np.dtype("float32")
    padding: Padding = choice("padding", call.get("padding", "valid"), ("valid", "same", "causal"))
    dilations = integers("dilation_rate", call.get("dilation_rate", 1), len(kernel))
    if padding == "causal":
        padding = [((size - 1) * step, 0) for size, step in zip(kernel, dilations, strict=True)]
    return Sliding(data_format(call), call.get("strides", strides), padding, dilations)


@layer("Conv1D", "Conv2D", "Conv3D", inputs=["x", "kernel", "bias"], refuses=unknown_activation)
def conv(call: Call, x: Value, weight: Value, bias: Value | None) -> Value:
    y = _sliding(call, weight.shape[:-2]).convolve(x, outputs_first(weight), bias)
    return activate(call, y)


@layer("DepthwiseConv2D", inputs=["x", "depthwise_kernel", "bias"], refuses=unknown_activation)
def depthwise_conv(call: Call, x: Value, weight: Value, bias: Value | None) -> Value:
    y = _sliding(call, weight.shape[:-2]).convolve(x, depthwise_filter(weight), bias)
    return activate(call, y)


@layer(
    "SeparableConv2D",
    inputs=["x", "depthwise_kernel", "pointwise_kernel", "bias"],
    refuses=unknown_activation,
)
def separable_conv(
    call: Call, x: Value, depthwise: Value, pointwise: Value, bias: Value | None
) -> Value:
    x = _sliding(call, depthwise.shape[:-2]).convolve(x, depthwise_filter(depthwise))
    y = Sliding(data_format(call), 1, "valid").convolve(x, outputs_first(pointwise), bias)
    return activate(call, y)


@layer(
    "Conv2DTranspose",
    "Conv3DTranspose",
    inputs=["x", "kernel", "bias"],
    refuses=unknown_activation,
)
def transposed_conv(call: Call, x: Value, weight: Value, bias: Value | None) -> Value:
    kernel, rank = weight.shape[:-2], weight.ndim - 2
    window = _sliding(call, kernel)
    sizes = np.array([x.shape[axis] for axis in image_axes(call, x)])
    steps = np.array(integers("strides", window.strides, rank))
    reach = (np.array(kernel) - 1) * window.dilations + 1
    if (extra := call.get("output_padding")) is not None:
        image = (sizes - 1) * steps + (reach % 2 if window.padding == "same" else reach) + extra
    else:
        image = sizes * steps + (0 if window.padding == "same" else np.maximum(reach - steps, 0))
    weight = build.transpose(weight, (rank, rank + 1, *range(rank)))
    return activate(call, window.spread(x, weight, tuple(image.tolist()), bias))


@layer(*(f"{kind}Pooling{rank}D" for kind in ("Average", "Max") for rank in (1, 2, 3)))
def pool(call: Call, x: Value) -> Value:
    kernel = integers("pool_size", call.get("pool_size", 2), x.ndim - 2)
    window = _sliding(call, kernel, strides=kernel)
    return (window.max_pool if "Max" in call.operator else window.average_pool)(x, kernel)


@layer(*(f"Global{kind}Pooling{rank}D" for kind in ("Average", "Max") for rank in (1, 2)))
def global_pool(call: Call, x: Value) -> Value:
    call.dtype, axes = np.dtype("float32"), image_axes(call, x)
    y = build.reduce(x, axes, "max") if "Max" in call.operator else build.mean(x, axes)
    return y if call.get("keepdims") else build.drop_axes(y, axes)
