"""Matrix products, and pointwise convolution as one."""

from __future__ import annotations

from glconv.arrays import Shape
from glconv.graph.nodes import Conv
from glconv.lowering.builder import Builder
from glconv.lowering.elementwise import Epilogue
from glconv.lowering.kernels.contraction import Contraction
from glconv.lowering.kernels.direct import contraction_of, direct, grouped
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


def keeps_pixels(op: Conv, source: Shape, result: Shape) -> bool:
    """Whether each output pixel is a product of the input pixel in the same place."""
    window = op.window
    is_plain = {*window.kernel, *window.stride} == {1} and set(window.before) <= {0}
    return is_plain and source[2:] == result[2:]


def pointwise_or_direct(
    builder: Builder, op: Conv, x: Operand, weight: Operand, epilogue: Epilogue
) -> Stored:
    kernel = (
        pointwise if keeps_pixels(op, x.shape, epilogue.shape) and weight.shape[2] > 1 else direct
    )
    return kernel(builder, op, x, weight, epilogue)


def pointwise(
    builder: Builder, op: Conv, x: Operand, weight: Operand, epilogue: Epilogue
) -> Stored:
    """Pixels are the rows and channels the shared dimension. A stride picks its rows first."""
    if not keeps_pixels(op, x.shape, epilogue.shape):
        rows = patches(x.reshape(grouped(x.shape, weight.shape[0])), op.window, epilogue.shape[2:])
        x = rows.reshape((*x.shape[:2], *epilogue.shape[2:]))
    contraction = contraction_of(op, x, weight, epilogue.shape, is_pointwise=True)
    return builder.target.contract(builder, contraction, epilogue)
