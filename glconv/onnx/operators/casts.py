"""Types."""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx import TensorProto, helper

from glconv.frontend.builders import integers
from glconv.graph import Value
from glconv.onnx.registry import Call, operator


def dtype_of(code: int | str) -> np.dtype[Any]:
    number = TensorProto.DataType.Value(code) if isinstance(code, str) else code
    return helper.tensor_dtype_to_np_dtype(number)


def _cast(call: Call, x: Value, dtype: np.dtype[Any]) -> Value:
    source, call.dtype = call.dtype, dtype
    return integers.cast(x, source, dtype)


@operator("Cast")
def cast(call: Call, x: Value) -> Value:
    return _cast(call, x, dtype_of(call["to"]))


@operator("CastLike", unread=["target_type"])
def cast_like(call: Call, x: Value, target: Value) -> Value:
    return _cast(call, x, call.dtypes[1])
