"""Direct convolution: the window slides over the input where it lies."""

from __future__ import annotations

from glconv.arrays import Shape
from glconv.graph.nodes import Conv
from glconv.webgl.kernels.builder import Builder
from glconv.webgl.kernels.channelwise import depthwise
from glconv.webgl.kernels.contraction import contract
from glconv.webgl.kernels.elementwise import Epilogue
from glconv.webgl.kernels.operands import Operand, Stored

CHANNEL_AXIS = 2
"""In a grouped shape."""


def grouped(shape: Shape, groups: int) -> Shape:
    """(batch, groups, channels, *image). Each group starts a new texel, so NaNs stay in theirs."""
    return (shape[0], groups, shape[1] // groups, *shape[2:])


def as_weights(weight: Operand, image_rank: int, *depth: int) -> Operand:
    """A filter as `contract` wants it: the same for every image of the batch and every pixel."""
    return weight.reshape((1, *weight.shape[:2], *[1] * image_rank, *depth))


def direct(builder: Builder, op: Conv, x: Operand, weight: Operand, epilogue: Epilogue) -> Stored:
    groups, outputs, inputs = weight.shape[:3]
    if inputs == 1 and groups > 1 and outputs % 4:
        return depthwise(builder, op.window, x, weight, epilogue)
    return contract(
        builder,
        "direct",
        x.reshape(grouped(x.shape, groups)),
        as_weights(weight, op.window.rank, *weight.shape[2:]),
        shape=grouped(epilogue.shape, groups),
        axis=CHANNEL_AXIS,
        window=op.window,
        epilogue=epilogue,
    )
