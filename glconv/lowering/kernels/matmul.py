"""Matrix products, and pointwise convolution as one."""

from __future__ import annotations

from glconv.graph.nodes import Conv
from glconv.lowering.builder import Builder
from glconv.lowering.elementwise import Epilogue
from glconv.lowering.kernels.contraction import Contraction
from glconv.lowering.kernels.direct import CHANNEL_AXIS, as_weights, direct, grouped
from glconv.lowering.kernels.im2col import patches
from glconv.lowering.operands import Operand, Stored


def matmul(builder: Builder, a: Operand, b: Operand, epilogue: Epilogue) -> Stored:
    *batch, depth, columns = b.shape
    rank = len(b.shape)
    weight = b.transpose((*range(rank - 2), rank - 1, rank - 2)).reshape(
        (*batch, 1, columns, depth)
    )
    contraction = Contraction("matmul", a, weight, epilogue.shape, rank - 1)
    return builder.target.contract(builder, contraction, epilogue)


def keeps_pixels(op: Conv, x: Operand, epilogue: Epilogue) -> bool:
    """Whether each output pixel is a product of the input pixel in the same place."""
    window = op.window
    is_plain = {*window.kernel, *window.stride} == {1} and not any(window.before)
    return is_plain and x.shape[2:] == epilogue.shape[2:]


def pointwise_or_direct(
    builder: Builder, op: Conv, x: Operand, weight: Operand, epilogue: Epilogue
) -> Stored:
    kernel = pointwise if keeps_pixels(op, x, epilogue) and weight.shape[2] > 1 else direct
    return kernel(builder, op, x, weight, epilogue)


def pointwise(
    builder: Builder, op: Conv, x: Operand, weight: Operand, epilogue: Epilogue
) -> Stored:
    """Pixels are the rows and channels the shared dimension. A stride picks its rows first."""
    groups, _, inputs = weight.shape[:3]
    rows = x.reshape(grouped(x.shape, groups))
    if not keeps_pixels(op, x, epilogue):
        rows = patches(rows, op.window, epilogue.shape[2:])
    weights, shape = as_weights(weight, op.window.rank, inputs), grouped(epilogue.shape, groups)
    contraction = Contraction("matmul", rows, weights, shape, CHANNEL_AXIS)
    return builder.target.contract(builder, contraction, epilogue)
