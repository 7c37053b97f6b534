"""MediaPipe's custom operators."""

from __future__ import annotations

import math

import numpy as np

from glconv.frontend.model_file import Node
from glconv.frontend.registry import Call
from glconv.frontend.tensorflow.windows import image_part, sliding
from glconv.graph import Value, build, remaps
from glconv.graph.build import apply
from glconv.limits import check_shape
from glconv.tflite.operators.registry import operator
from glconv.tflite.operators.windows import OHWI_TO_OIHW


@operator("Convolution2DTransposeBias")
def transposed_conv(call: Call, x: Value, weight: Value, bias: Value) -> Value:
    """Several sizes may fit the input. The one in the file counts, if it is among them."""
    window, kernel, strides = sliding(call, 2), weight.shape[1:3], image_part(call, "strides", 2)
    image = []
    for axis, (size, taps, step) in enumerate(zip(x.shape[1:3], kernel, strides, strict=True)):
        least = (size - 1) * step + (1 if window.padding == "same" else taps)
        usual = size * step if window.padding == "same" else least
        declared = call["output_shape"][1 + axis] if len(call["output_shape"]) == 4 else usual
        image.append(declared if least <= declared < least + step else usual)
    return window.spread(x, build.transpose(weight, OHWI_TO_OIHW), tuple(image), bias)


@operator("MaxPoolingWithArgmax2D", note="its second output counts a window's pixels row by row")
def max_pool_with_positions(call: Call, x: Value) -> tuple[Value, Value]:
    window, kernel = sliding(call, 2), image_part(call, "ksize", 2)
    geometry, largest = window.geometry(x.shape[1:3], kernel), window.max_pool(x, kernel)
    check_shape((*kernel, *largest.shape), "the windows")

    def tap(offsets: tuple[int, ...]) -> Value:
        y, steps, before = x, geometry.window.stride, geometry.window.before
        for axis, offset in enumerate(offsets):
            length = geometry.output[axis]
            starts = remaps.counter(y, 1 + axis, length) * steps[axis] - before[axis]
            y = remaps.remap(y, 1 + axis, starts + offset, length, fill=-math.inf)
        return y

    position = build.constant(0.0)
    for number, offsets in reversed(list(enumerate(np.ndindex(kernel)))):
        position = apply("where", apply("equal", tap(offsets), largest), number, position)
    return largest, position


def _overlaps(node: Node) -> str | None:
    is_tiled = node.attributes["strides"] == node.attributes["ksize"]
    return None if is_tiled else "with a stride other than its window"


@operator("MaxUnpooling2D", refuses=_overlaps, note="the stride must be the window's size")
def unpool(call: Call, x: Value, position: Value) -> Value:
    kernel, offsets = image_part(call, "ksize", 2), []
    for axis, size in enumerate(kernel, start=1):
        offsets.append(remaps.counter(x, axis, x.shape[axis] * size) % size)
        x, position = remaps.repeated(x, axis, size), remaps.repeated(position, axis, size)
    own = build.along(x, 1, offsets[0] * kernel[1]) + build.along(x, 2, offsets[1])
    return apply("where", apply("equal", apply("floor", position), own), x, 0)
