"""Shape arithmetic."""

from __future__ import annotations

import numpy as np

from glconv.frontend.builders import sizes
from glconv.graph import Value, build
from glconv.onnx.registry import Call, operator


@operator("Shape", unread=["data"])
def shape(call: Call, x: Value) -> Value:
    call.dtype = np.dtype("int64")
    return sizes.shape_of(x, range(x.ndim)[call.get("start") : call.get("end")])


@operator("Size", unread=["data"])
def size(call: Call, x: Value) -> Value:
    call.dtype = np.dtype("int64")
    return sizes.size_of(x)


@operator("ConstantOfShape", static=["input"])
def constant_of_shape(call: Call) -> Value:
    value = np.reshape(call.get("value", np.float32(0)), ())
    call.dtype = value.dtype
    return build.full(call.ints("input"), value)


@operator("Range", static=["start", "limit", "delta"], may_vary=["limit"])
def range_(call: Call) -> Value:
    call.dtype = call.static_dtypes["start"]
    return sizes.arange(call["start"], call["limit"], call["delta"], call.dtype)


@operator("If", static=["cond"], note="only the branch that is taken is compiled")
def branch(call: Call, *taken: Value) -> tuple[Value, ...]:
    """Gets the outputs of the branch that the condition chose."""
    call.other_dtypes = dict(enumerate(call.dtypes))
    return taken
