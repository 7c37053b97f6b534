"""Winograd's algorithm for dense 3x3 layers, in two forms.

`both_ways` saves the most products, but stores its points, so it suits layers with many channels.
`one_way` saves half of them, and stores nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from glconv.arrays import Shape
from glconv.graph.nodes import Conv, Window
from glconv.lowering.builder import Builder
from glconv.lowering.elementwise import Epilogue
from glconv.lowering.kernels import matmul
from glconv.lowering.kernels.accumulate import MAX_TERMS
from glconv.lowering.kernels.direct import contraction_of
from glconv.lowering.operands import Operand, Stored
from glconv.webgpu.builder import WebGpuBuilder
from glconv.webgpu.kernels.contraction import least_cost
from glconv.webgpu.kernels.winograd import both_ways, one_way


def _suits(window: Window, filter: Shape) -> bool:
    groups, outputs, inputs = filter[:3]
    is_plain = window.kernel == (3, 3) and {*window.stride, *window.dilation} == {1}
    is_dense = groups == 1 and min(inputs, outputs) >= 4 and not window.transposed
    return is_plain and is_dense and 9 * inputs <= 4 * MAX_TERMS


def auto(builder: Builder, op: Conv, x: Operand, weight: Operand, epilogue: Epilogue) -> Stored:
    """The cheapest of the plain sum and the two forms."""
    assert isinstance(builder, WebGpuBuilder)
    plain = partial(matmul.pointwise_or_direct, builder, op, x, weight, epilogue)
    if not (builder.model.is_gpu and _suits(op.window, weight.shape)):
        return plain()
    direct = contraction_of(op, x, weight, epilogue.shape)
    costs: dict[Callable[[], Stored], float] = {
        plain: least_cost(builder, direct),
        partial(one_way.convolve, builder, direct, epilogue): one_way.cost(builder, direct),
        partial(both_ways.convolve, builder, direct, epilogue): both_ways.cost(builder, direct),
    }
    return min(costs, key=costs.__getitem__)()
