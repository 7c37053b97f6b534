"""Picks the algorithm for a convolution.

im2col and the 2x2 packing are never the answer: for every layer they fetch more texels for each
multiply than the blocked kernels do.
"""

from __future__ import annotations

from glconv.graph.nodes import Conv
from glconv.lowering.builder import Builder
from glconv.lowering.elementwise import Epilogue
from glconv.lowering.kernels import matmul
from glconv.lowering.operands import Operand, Stored
from glconv.webgl.kernels import winograd


def auto(builder: Builder, op: Conv, x: Operand, weight: Operand, epilogue: Epilogue) -> Stored:
    if winograd.is_worthwhile(builder, op.window, x, weight, epilogue):
        return winograd.winograd(builder, op.window, x, weight, epilogue)
    return matmul.pointwise_or_direct(builder, op, x, weight, epilogue)
