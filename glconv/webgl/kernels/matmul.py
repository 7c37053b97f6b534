"""Matrix products, and pointwise convolution as one."""

from __future__ import annotations

from glconv.graph.nodes import Conv
from glconv.webgl.kernels.builder import Builder
from glconv.webgl.kernels.contraction import contract
from glconv.webgl.kernels.direct import CHANNEL_AXIS, as_weights, grouped
from glconv.webgl.kernels.elementwise import Epilogue
from glconv.webgl.kernels.im2col import patches
from glconv.webgl.kernels.operands import Operand, Stored


def matmul(builder: Builder, a: Operand, b: Operand, epilogue: Epilogue) -> Stored:
    *batch, depth, columns = b.shape
    rank = len(b.shape)
    weight = b.transpose((*range(rank - 2), rank - 1, rank - 2)).reshape(
        (*batch, 1, columns, depth)
    )
    return contract(
        builder, "matmul", a, weight, shape=epilogue.shape, axis=rank - 1, epilogue=epilogue
    )


def keeps_pixels(op: Conv, x: Operand, epilogue: Epilogue) -> bool:
    """Whether each output pixel is a product of the input pixel in the same place."""
    window = op.window
    is_plain = {*window.kernel, *window.stride} == {1} and not any(window.before)
    return is_plain and x.shape[2:] == epilogue.shape[2:]


def pointwise(
    builder: Builder, op: Conv, x: Operand, weight: Operand, epilogue: Epilogue
) -> Stored:
    """Pixels are the rows and channels the shared dimension. A stride picks its rows first."""
    groups, _, inputs = weight.shape[:3]
    rows = x.reshape(grouped(x.shape, groups))
    if not keeps_pixels(op, x, epilogue):
        rows = patches(rows, op.window, epilogue.shape[2:])
    return contract(
        builder,
        "matmul",
        rows,
        as_weights(weight, op.window.rank, inputs),
        shape=grouped(epilogue.shape, groups),
        axis=CHANNEL_AXIS,
        epilogue=epilogue,
    )
