"""Direct convolution: the window slides over the input where it lies."""

from __future__ import annotations

from glconv.arrays import Shape
from glconv.graph.nodes import Conv
from glconv.lowering.builder import Builder
from glconv.lowering.elementwise import Epilogue
from glconv.lowering.kernels.channelwise import depthwise
from glconv.lowering.kernels.contraction import Contraction
from glconv.lowering.operands import Operand, Stored

CHANNEL_AXIS = 2
"""Where the channels are in a grouped shape."""


def grouped(shape: Shape, groups: int) -> Shape:
    """(batch, groups, channels, *image). Each group starts a new vector, so NaNs stay in theirs."""
    return (shape[0], groups, shape[1] // groups, *shape[2:])


def as_weights(weight: Operand, image_rank: int, *depth: int) -> Operand:
    """A filter as a `Contraction` wants it: the same for every image and every pixel."""
    return weight.reshape((1, *weight.shape[:2], *[1] * image_rank, *depth))


def contraction_of(
    op: Conv, x: Operand, weight: Operand, shape: Shape, is_pointwise: bool = False
) -> Contraction:
    """A convolution's sum. If it `is_pointwise`, `x` has one pixel for each of the output's."""
    groups, rank = weight.shape[0], op.window.rank
    x, shape = x.reshape(grouped(x.shape, groups)), grouped(shape, groups)
    if is_pointwise:
        return Contraction(
            "matmul", x, as_weights(weight, rank, weight.shape[2]), shape, CHANNEL_AXIS
        )
    weight = as_weights(weight, rank, *weight.shape[2:])
    return Contraction("direct", x, weight, shape, CHANNEL_AXIS, op.window)


def direct(builder: Builder, op: Conv, x: Operand, weight: Operand, epilogue: Epilogue) -> Stored:
    groups, outputs, inputs = weight.shape[:3]
    if inputs == 1 and groups > 1 and outputs % 4:
        return depthwise(builder, op.window, x, weight, epilogue)
    return builder.target.contract(builder, contraction_of(op, x, weight, epilogue.shape), epilogue)
