"""Quantisation. An operator on quantised tensors dequantises, works in floats, and quantises."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np
from onnx import TensorProto

from glconv.errors import ArgumentError
from glconv.frontend.builders.integers import summed
from glconv.frontend.builders.quantisation import Quantisation, range_of
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.onnx.operators import activations, windows
from glconv.onnx.operators.casts import dtype_of
from glconv.onnx.operators.fused import packed_attention, refuses_state
from glconv.onnx.operators.products import affine_product
from glconv.onnx.registry import Call, operator
from glconv.onnx.schemas import RUNTIME_DOMAIN as RUNTIME
from glconv.ops.activations import leak
from glconv.ops.arguments import DataFormat, axis_of

Zero = Value | None
"""A zero point, which a node may leave out."""

_ONE = np.float32(1)


def _real(q: Value, scale: Value, zero: Zero, axis: int = 0) -> Value:
    return Quantisation(scale, zero, axis).dequantise(q)


def _whole(call: Call, x: Value, scale: Value, zero: Zero) -> Value:
    return Quantisation(scale, zero).quantise(x, call.dtype)


def _steps(q: Value, zero: Zero, axis: int) -> Value:
    return Quantisation(build.constant(_ONE), zero, axis).steps(q)


def _as_declared(call: Call, x: Value, scale: Value, zero: Zero) -> Quantisation:
    is_single = scale.shape in ((), (1,))
    axis = 0 if is_single else axis_of("axis", call.get("axis", 1), x.shape)
    return Quantisation(scale, zero, axis, call.get("block_size", 0))


@operator("DequantizeLinear", RUNTIME + "DequantizeLinear")
def dequantize(call: Call, x: Value, scale: Value, zero: Zero = None) -> Value:
    call.dtype = dtype_of(call["output_dtype"]) if call.get("output_dtype") else call.dtypes[1]
    return _as_declared(call, x, scale, zero).dequantise(x)


@operator("QuantizeLinear", RUNTIME + "QuantizeLinear", note="to integers of 8 or 16 bits")
def quantize(call: Call, x: Value, scale: Value, zero: Zero = None) -> Value:
    default = dtype_of(call.get("output_dtype") or TensorProto.UINT8)
    call.dtype = default if zero is None else call.dtypes[2]
    return _as_declared(call, x, scale, zero).quantise(x, call.dtype)


@operator("DynamicQuantizeLinear")
def quantize_dynamically(call: Call, x: Value) -> list[Value]:
    call.dtype, call.other_dtypes[1] = np.dtype("uint8"), np.dtype("float32")
    return _quantised_to_fit(x)


def _quantised_to_fit(x: Value) -> list[Value]:
    """`x` in bytes that span its range, and their scale and zero point."""
    ends = range_of(x)
    own = Quantisation.covering(*ends)
    assert own.zero is not None
    # With a scale of its own to work out, each reader needs no pass that stores it.
    return [own.quantise(x, np.dtype("uint8")), Quantisation.covering(*ends).scale, own.zero]


@operator("ConvInteger")
def conv_integer(call: Call, x: Value, w: Value, x_zero: Zero = None, w_zero: Zero = None) -> Value:
    call.dtype = np.dtype("int32")
    x, w = _steps(x, x_zero, 1), _steps(w, w_zero, 0)
    # The fastest kernels work with fractions, and so may miss a large sum by a few units.
    call.exact = summed(functools.partial(windows.conv, call, algorithm="direct"), x, w)
    return apply("rint", windows.conv(call, x, w))


def _row_axis(a: Value) -> int:
    return max(a.ndim - 2, 0)


@operator("MatMulInteger")
def matmul_integer(
    call: Call, a: Value, b: Value, a_zero: Zero = None, b_zero: Zero = None
) -> Value:
    call.dtype = np.dtype("int32")
    a, b = _steps(a, a_zero, _row_axis(a)), _steps(b, b_zero, b.ndim - 1)
    call.exact = summed(build.matmul, a, b)
    return a @ b


@operator(RUNTIME + "MatMulIntegerToFloat")
def matmul_to_float(
    call: Call,
    a: Value,
    b: Value,
    a_scale: Value,
    b_scale: Value,
    a_zero: Zero = None,
    b_zero: Zero = None,
    bias: Value | None = None,
) -> Value:
    call.dtype = np.dtype("float32")
    y = _steps(a, a_zero, _row_axis(a)) @ _real(b, b_scale, b_zero, b.ndim - 1) * a_scale
    return y if bias is None else y + bias


@operator(RUNTIME + "DynamicQuantizeMatMul")
def matmul_dynamically(
    call: Call, a: Value, b: Value, b_scale: Value, b_zero: Zero = None, bias: Value | None = None
) -> Value:
    q, scale, zero = _quantised_to_fit(a)
    return matmul_to_float(call, q, b, scale, b_scale, zero, b_zero, bias)


def _as_stored(call: Call, x: Value, work: Callable[[Value], Value]) -> Value:
    """Do `work`, which takes the channels second, on an image that may have them last."""
    data = DataFormat("NHWC" if call.get("channels_last") else "NCHW")
    return data.from_graph(work(data.to_graph(x, "the input", x.ndim - 2)))


@operator("QLinearConv", RUNTIME + "QLinearConv")
def conv(
    call: Call,
    x: Value,
    x_scale: Value,
    x_zero: Zero,
    w: Value,
    w_scale: Value,
    w_zero: Zero,
    y_scale: Value,
    y_zero: Zero,
    bias: Value | None = None,
) -> Value:
    call.dtype = call.dtypes[7]
    weight = _real(w, w_scale, w_zero)
    shift = None if bias is None else bias * (x_scale * w_scale)

    def convolve(image: Value) -> Value:
        return _whole(call, windows.conv(call, image, weight, shift), y_scale, y_zero)

    return _as_stored(call, _real(x, x_scale, x_zero), convolve)


@operator("QLinearMatMul")
def matmul(call: Call, a: Value, a_scale: Value, a_zero: Zero, b: Value, *others: Value) -> Value:
    call.dtype = call.dtypes[7]
    b_scale, b_zero, y_scale, y_zero = others
    y = _real(a, a_scale, a_zero, _row_axis(a)) @ _real(b, b_scale, b_zero, b.ndim - 1)
    return _whole(call, y, y_scale, y_zero)


@operator(RUNTIME + "QGemm")
def gemm(
    call: Call,
    a: Value,
    a_scale: Value,
    a_zero: Zero,
    b: Value,
    b_scale: Value,
    b_zero: Zero,
    bias: Value | None = None,
    y_scale: Value | None = None,
    y_zero: Zero = None,
) -> Value:
    shift = None if bias is None else bias * (a_scale * b_scale * call["alpha"])
    weight = _real(b, b_scale, b_zero, 0 if call["transB"] else 1)
    y = affine_product(call, _real(a, a_scale, a_zero), weight, shift)
    if y_scale is None:
        call.dtype = np.dtype("float32")
        return y
    call.dtype = call.dtype if y_zero is None else call.dtypes[-1]
    return _whole(call, y, y_scale, y_zero)


@operator(RUNTIME + "QLinearAdd", RUNTIME + "QLinearMul")
def binary(
    call: Call,
    a: Value,
    a_scale: Value,
    a_zero: Zero,
    b: Value,
    b_scale: Value,
    b_zero: Zero,
    y_scale: Value,
    y_zero: Zero = None,
) -> Value:
    function = "add" if call.operator.endswith("Add") else "multiply"
    y = apply(function, _real(a, a_scale, a_zero), _real(b, b_scale, b_zero))
    return _whole(call, y, y_scale, y_zero)


_UNARY: dict[str, Callable[[Call, Value], Value]] = {
    RUNTIME + "QLinearAveragePool": windows.average_pool,
    RUNTIME + "QLinearGlobalAveragePool": windows.global_average_pool,
    RUNTIME + "QLinearLeakyRelu": lambda call, x: leak(x, call["alpha"]),
    RUNTIME + "QLinearSigmoid": lambda call, x: apply("sigmoid", x),
    RUNTIME + "QLinearSoftmax": activations.softmax,
}


@operator(*_UNARY)
def unary(
    call: Call, x: Value, x_scale: Value, x_zero: Zero, y_scale: Value, y_zero: Zero = None
) -> Value:
    def work(real: Value) -> Value:
        return _whole(call, _UNARY[call.operator](call, real), y_scale, y_zero)

    return _as_stored(call, _real(x, x_scale, x_zero), work)


@operator(RUNTIME + "NhwcMaxPool")
def max_pool(call: Call, x: Value) -> Value:
    data = DataFormat("NHWC")
    return data.from_graph(windows.max_pool(call, data.to_graph(x, "the input", x.ndim - 2)))


def _reals(triples: tuple[Value, ...]) -> list[Value]:
    if not triples or len(triples) % 3:
        raise ArgumentError("each of its tensors needs a scale and a zero point")
    return [
        _real(*triple) for triple in zip(triples[::3], triples[1::3], triples[2::3], strict=True)
    ]


@operator(RUNTIME + "QLinearConcat")
def concat(call: Call, y_scale: Value, y_zero: Zero, *triples: Value) -> Value:
    call.dtype, parts = call.dtypes[1], _reals(triples)
    return _whole(call, build.concat(parts, call.axis(parts[0].shape)), y_scale, y_zero)


@operator(RUNTIME + "QLinearWhere")
def where(call: Call, condition: Value, *others: Value) -> Value:
    call.dtype = call.dtypes[1]
    return _whole(call, apply("where", condition, *_reals(others[:6])), *others[6:])


@operator(RUNTIME + "QAttention", refuses=refuses_state(8), note="without a cache or rotation")
def attention(
    call: Call,
    x: Value,
    w: Value,
    bias: Value,
    x_scale: Value,
    w_scale: Value,
    mask: Value | None = None,
    x_zero: Zero = None,
    w_zero: Zero = None,
    *cache: None,
) -> Value:
    call.dtype = call.dtypes[2]
    projected = _steps(x, x_zero, 0) @ _real(w, w_scale, w_zero, 1) * x_scale + bias
    return packed_attention(call, projected, mask, None)
