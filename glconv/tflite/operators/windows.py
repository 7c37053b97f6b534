"""Convolution and pooling."""

from __future__ import annotations

from glconv.frontend.registry import Call
from glconv.frontend.tensorflow.sliding import outputs_first
from glconv.frontend.tensorflow.windows import image_part, sliding
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.tflite.operators.registry import operator

OHWI_TO_OIHW = (0, 3, 1, 2)


@operator("CONV_2D")
def conv(call: Call, x: Value, weight: Value, bias: Value | None = None) -> Value:
    return sliding(call, 2).convolve(x, build.transpose(weight, OHWI_TO_OIHW), bias)


@operator("CONV_3D")
def conv_3d(call: Call, x: Value, weight: Value, bias: Value | None = None) -> Value:
    return sliding(call, 3).convolve(x, outputs_first(weight), bias)


@operator("DEPTHWISE_CONV_2D")
def depthwise_conv(call: Call, x: Value, weight: Value, bias: Value | None = None) -> Value:
    return sliding(call, 2).convolve(x, build.transpose(weight, (3, 0, 1, 2)), bias)


@operator("TRANSPOSE_CONV", inputs=["output_sizes"], static=["output_sizes"])
def transposed_conv(call: Call, weight: Value, x: Value, bias: Value | None = None) -> Value:
    image = image_part(call, "output_sizes", 2)
    return sliding(call, 2).spread(x, build.transpose(weight, OHWI_TO_OIHW), image, bias)


@operator("L2_POOL_2D")
def l2_pool(call: Call, x: Value) -> Value:
    return apply("sqrt", sliding(call, 2).average_pool(x * x, image_part(call, "ksize", 2)))
