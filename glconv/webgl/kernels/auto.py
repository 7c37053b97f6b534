"""Picks the algorithm for a convolution.

im2col and the 2x2 packing are never the answer: for every layer they fetch more texels for each
multiply than the blocked kernels do.
"""

from __future__ import annotations

from glconv.graph.nodes import Conv
from glconv.webgl.kernels import matmul, winograd
from glconv.webgl.kernels.builder import Builder
from glconv.webgl.kernels.direct import direct
from glconv.webgl.kernels.elementwise import Epilogue
from glconv.webgl.kernels.operands import Operand, Stored


def auto(builder: Builder, op: Conv, x: Operand, weight: Operand, epilogue: Epilogue) -> Stored:
    if matmul.keeps_pixels(op, x, epilogue) and weight.shape[2] > 1:
        return matmul.pointwise(builder, op, x, weight, epilogue)
    if (filters := winograd.worthwhile(builder, op.window, x, weight, epilogue.shape)) is not None:
        return winograd.winograd(builder, op.window, x, filters, epilogue)
    return direct(builder, op, x, weight, epilogue)
