"""Convolution and pooling."""

from __future__ import annotations

from glconv.arrays import Shape
from glconv.frontend.registry import Call
from glconv.frontend.tensorflow.activations import fused, unknown_fusion
from glconv.frontend.tensorflow.registry import data_format, operator, pairs
from glconv.frontend.tensorflow.sliding import Sliding, depthwise_filter, outputs_first
from glconv.graph import Value, build
from glconv.ops.arguments import choice
from glconv.ops.geometry import Padding


def image_part(call: Call, name: str, rank: int) -> Shape:
    """The image's part of an option that has a number for every axis. A missing one is all 1."""
    return data_format(call).shape_to_graph(call.ints(name, [1] * (rank + 2)), name, rank)[2:]


def sliding(call: Call, rank: int) -> Sliding:
    data = data_format(call)
    padding: Padding = choice("padding", call["padding"].lower(), ("same", "valid", "explicit"))
    if padding == "explicit":
        pads = pairs(call, "explicit_paddings")
        padding = pads[1:-1] if data.channels_last else pads[2:]
    strides, dilations = (image_part(call, name, rank) for name in ("strides", "dilations"))
    return Sliding(data, strides, padding, dilations)


@operator("Conv2D", "Conv3D", "_FusedConv2D", refuses=unknown_fusion)
def conv(call: Call, x: Value, weight: Value, *others: Value) -> Value:
    return fused(call, sliding(call, weight.ndim - 2).convolve(x, outputs_first(weight)), others)


@operator(
    "DepthwiseConv2d", "DepthwiseConv2dNative", "FusedDepthwiseConv2dNative", refuses=unknown_fusion
)
def depthwise_conv(call: Call, x: Value, weight: Value, *others: Value) -> Value:
    return fused(call, sliding(call, 2).convolve(x, depthwise_filter(weight)), others)


@operator("Conv2DBackpropInput", inputs=["input_sizes"], static=["input_sizes"])
def transposed_conv(call: Call, weight: Value, x: Value) -> Value:
    sizes = call.ints("input_sizes")
    image = sizes if len(sizes) == 2 else image_part(call, "input_sizes", 2)
    return sliding(call, 2).spread(x, build.transpose(weight, (2, 3, 0, 1)), image)


@operator("MaxPool", "MaxPool3D")
def max_pool(call: Call, x: Value) -> Value:
    return sliding(call, x.ndim - 2).max_pool(x, image_part(call, "ksize", x.ndim - 2))


@operator("AvgPool", "AvgPool3D")
def average_pool(call: Call, x: Value) -> Value:
    return sliding(call, x.ndim - 2).average_pool(x, image_part(call, "ksize", x.ndim - 2))
