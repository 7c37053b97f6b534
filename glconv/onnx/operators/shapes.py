"""Shape arithmetic."""

from __future__ import annotations

import numpy as np

from glconv.frontend.builders import sizes
from glconv.graph import Value, build
from glconv.limits import check_shape
from glconv.onnx.registry import Call, operator


def _known(call: Call, array: np.typing.ArrayLike) -> Value:
    call.dtype = np.asarray(array).dtype
    return build.constant(array)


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
    check_shape(shape := call.ints("input"), "the output")
    return _known(call, np.broadcast_to(np.reshape(call.get("value", np.float32(0)), ()), shape))


@operator("Range", static=["start", "limit", "delta"])
def range_(call: Call) -> Value:
    call.dtype = call["start"].dtype
    return sizes.arange(call["start"], call["limit"], call["delta"])


@operator("If", static=["cond"], note="only the branch that is taken is compiled")
def branch(call: Call, *taken: Value) -> tuple[Value, ...]:
    """Gets the outputs of the branch that the condition chose."""
    call.other_dtypes = dict(enumerate(call.dtypes))
    return taken
