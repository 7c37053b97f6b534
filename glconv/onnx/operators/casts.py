"""Types."""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx import TensorProto, helper

from glconv.frontend.builders import integers
from glconv.frontend.builders.quantisation import Quantisation
from glconv.graph import Value
from glconv.onnx.registry import Call, operator
from glconv.ops.arguments import axis_of


def _dtype(code: int | str) -> np.dtype[Any]:
    number = TensorProto.DataType.Value(code) if isinstance(code, str) else code
    return helper.tensor_dtype_to_np_dtype(number)


def _cast(call: Call, x: Value, dtype: np.dtype[Any]) -> Value:
    source, call.dtype = call.dtype, dtype
    return integers.cast(x, source, dtype)


@operator("Cast", note="a cast to float16 or bfloat16 keeps float32's precision")
def cast(call: Call, x: Value) -> Value:
    return _cast(call, x, _dtype(call["to"]))


@operator("CastLike", unread=["target_type"])
def cast_like(call: Call, x: Value, target: Value) -> Value:
    return _cast(call, x, call.dtypes[1])


def _quantisation(call: Call, x: Value, scale: Value, zero: Value | None) -> Quantisation:
    is_single = scale.shape in ((), (1,))
    axis = 0 if is_single else axis_of("axis", call.get("axis", 1), x.shape)
    return Quantisation(scale, zero, axis, call.get("block_size", 0))


@operator("DequantizeLinear")
def dequantize(call: Call, x: Value, scale: Value, zero: Value | None = None) -> Value:
    call.dtype = _dtype(call["output_dtype"]) if call.get("output_dtype") else call.dtypes[1]
    return _quantisation(call, x, scale, zero).dequantise(x)


@operator("QuantizeLinear", note="to integers of 8 or 16 bits")
def quantize(call: Call, x: Value, scale: Value, zero: Value | None = None) -> Value:
    default = _dtype(call.get("output_dtype") or TensorProto.UINT8)
    call.dtype = default if zero is None else call.dtypes[2]
    return _quantisation(call, x, scale, zero).quantise(x, call.dtype)
