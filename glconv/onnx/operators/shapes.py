"""Shape arithmetic."""

from __future__ import annotations

import math

import numpy as np

from glconv.graph import Value, build, counts
from glconv.limits import check_shape
from glconv.onnx.registry import Call, operator


def _known(call: Call, array: np.typing.ArrayLike) -> Value:
    call.dtype = np.asarray(array).dtype
    return build.constant(array)


@operator("Shape", unread=["data"])
def shape(call: Call, x: Value) -> Value:
    axes = range(x.ndim)[call.get("start") : call.get("end")]
    known = _known(call, np.array([x.shape[axis] for axis in axes], np.int64))
    if x.count is None or x.count.axis not in axes:
        return known
    return build.concat([build.reshape(counts.real_size(x, axis), [1]) for axis in axes], 0)


@operator("Size", unread=["data"])
def size(call: Call, x: Value) -> Value:
    known = _known(call, np.int64(math.prod(x.shape)))
    if x.count is None:
        return known
    return counts.real_size(x, x.count.axis) * (math.prod(x.shape) // x.shape[x.count.axis])


@operator("ConstantOfShape", static=["input"])
def constant_of_shape(call: Call) -> Value:
    check_shape(sizes := call.ints("input"), "the output")
    return _known(call, np.broadcast_to(np.reshape(call.get("value", np.float32(0)), ()), sizes))


@operator("Range", static=["start", "limit", "delta"])
def range_(call: Call) -> Value:
    start, limit, delta = (call[name].item() for name in ("start", "limit", "delta"))
    check_shape((count := max(math.ceil((limit - start) / delta), 0),), "the output")
    return _known(call, (start + np.arange(count) * delta).astype(call["start"].dtype))


@operator("If", static=["cond"], note="only the branch that is taken is compiled")
def branch(call: Call, *taken: Value) -> tuple[Value, ...]:
    """Gets the outputs of the branch that the condition chose."""
    call.other_dtypes = dict(enumerate(call.dtypes))
    return taken
