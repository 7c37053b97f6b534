"""Types."""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx import TensorProto, helper

from glconv.boxes import on_axis
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.onnx.errors import UnsupportedError
from glconv.onnx.operators.arithmetic import truncate, wrap
from glconv.onnx.registry import Call, operator
from glconv.ops.activations import clip
from glconv.ops.arguments import axis_of


def _dtype(code: int | str) -> np.dtype[Any]:
    number = TensorProto.DataType.Value(code) if isinstance(code, str) else code
    return helper.tensor_dtype_to_np_dtype(number)


def _cast(call: Call, x: Value, dtype: np.dtype[Any]) -> Value:
    source, call.dtype = call.dtype, dtype
    if dtype.name != "bfloat16" and (dtype.isbuiltin != 1 or dtype.kind not in "fiub"):
        raise UnsupportedError(f"a cast to {dtype} is not supported")
    if np.can_cast(source, dtype):
        return x
    if dtype.kind == "b":
        return 1 - apply("equal", x, 0)
    if not call.is_integer:
        return x
    return wrap(call, x if source.kind in "iu" else truncate(x))


@operator("Cast", note="a cast to float16 or bfloat16 keeps float32's precision")
def cast(call: Call, x: Value) -> Value:
    return _cast(call, x, _dtype(call["to"]))


@operator("CastLike", unread=["target_type"])
def cast_like(call: Call, x: Value, target: Value) -> Value:
    return _cast(call, x, call.dtypes[1])


def _per_value(call: Call, x: Value, parameter: Value) -> Value:
    """A scale or a zero point, which holds for the tensor, for each slice or for each block."""
    if parameter.shape in ((), (1,)):
        return build.reshape(parameter, ())
    axis = axis_of("axis", call.get("axis", 1), x.shape)
    if block := call.get("block_size"):
        return build.gather(parameter, axis, np.arange(x.shape[axis]) // block)
    return build.reshape(parameter, on_axis(x.ndim, axis, x.shape[axis]))


@operator("DequantizeLinear")
def dequantize(call: Call, x: Value, scale: Value, zero: Value | None = None) -> Value:
    call.dtype = _dtype(call["output_dtype"]) if call.get("output_dtype") else call.dtypes[1]
    return (x if zero is None else x - _per_value(call, x, zero)) * _per_value(call, x, scale)


@operator("QuantizeLinear", note="to integers of 8 or 16 bits")
def quantize(call: Call, x: Value, scale: Value, zero: Value | None = None) -> Value:
    default = _dtype(call.get("output_dtype") or TensorProto.UINT8)
    call.dtype = default if zero is None else call.dtypes[2]
    if not call.is_integer:
        raise UnsupportedError(f"quantising to {call.dtype} is not supported")
    steps, limits = apply("rint", x / _per_value(call, x, scale)), np.iinfo(call.dtype)
    return clip(
        steps if zero is None else steps + _per_value(call, x, zero), limits.min, limits.max
    )
