"""Convolutions and pools as TensorFlow pads them, on images with the channels first or last."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

from glconv.arrays import Shape
from glconv.errors import ArgumentError
from glconv.graph import Value, build
from glconv.ops import epilogue
from glconv.ops.arguments import DataFormat, Ints
from glconv.ops.convolution import convolve
from glconv.ops.geometry import Geometry, Padding, slide
from glconv.ops.pool import average, pool
from glconv.sizes import agree


def outputs_first(weight: Value) -> Value:
    """A filter (*kernel, inputs, outputs) as (outputs, inputs, *kernel)."""
    return build.transpose(weight, (weight.ndim - 1, weight.ndim - 2, *range(weight.ndim - 2)))


def depthwise_filter(weight: Value) -> Value:
    """A filter (*kernel, channels, multiplier) as (outputs, 1, *kernel)."""
    *kernel, channels, multiplier = weight.shape
    return outputs_first(build.reshape(weight, (*kernel, 1, channels * multiplier)))


@dataclass(frozen=True)
class Sliding:
    """How a window moves over an image. Filters are (outputs, inputs of a group, *kernel)."""

    data: DataFormat
    strides: Ints
    padding: Padding
    dilations: Ints = 1

    def geometry(self, image: Shape, kernel: Shape) -> Geometry:
        return slide(image, kernel, self.strides, self.padding, self.dilations)

    def convolve(self, x: Value, weight: Value, bias: Value | None = None) -> Value:
        """The number of groups follows from the shapes."""
        x = self.data.to_graph(x, "the input", weight.ndim - 2)
        return self._convolved(x, weight, bias, self.geometry(x.shape[2:], weight.shape[2:]))

    def spread(self, x: Value, weight: Value, image: Shape, bias: Value | None = None) -> Value:
        """The transpose of the convolution that would turn an image of size `image` into `x`."""
        x = self.data.to_graph(x, "the input", weight.ndim - 2)
        forward = self.geometry(image, weight.shape[2:])
        if not agree(forward.output, x.shape[2:]):
            raise ArgumentError(f"an input of size {x.shape[2:]} cannot give the size {image}")
        window = dataclasses.replace(forward.window, transposed=True)
        return self._convolved(x, weight, bias, Geometry(window, forward.after, image))

    def max_pool(self, x: Value, kernel: Shape) -> Value:
        x = self.data.to_graph(x, "the input", len(kernel))
        return self.data.from_graph(pool(x, self.geometry(x.shape[2:], kernel), "max"))

    def average_pool(self, x: Value, kernel: Shape) -> Value:
        x = self.data.to_graph(x, "the input", len(kernel))
        geometry = self.geometry(x.shape[2:], kernel)
        if kernel == x.shape[2:] and {*geometry.window.before, *geometry.after} == {0}:
            return self.data.from_graph(build.mean(x, range(2, x.ndim)))
        return self.data.from_graph(average(x, geometry, count_padding=False))

    def _convolved(self, x: Value, weight: Value, bias: Value | None, geometry: Geometry) -> Value:
        outputs, inputs = weight.shape[:2]
        groups, left_over = divmod(int(x.shape[1]), inputs)
        if left_over or outputs % groups:
            raise ArgumentError(
                f"the input has {x.shape[1]} channels, "
                f"but the filter turns groups of {inputs} into {outputs} in all"
            )
        weight = build.reshape(weight, (groups, outputs // groups, *weight.shape[1:]))
        return self.data.from_graph(epilogue.add_bias(convolve(x, weight, geometry), bias))
