"""Arithmetic in which TFLite differs from TensorFlow.js."""

from __future__ import annotations

import numpy as np

from glconv.frontend.builders import integers
from glconv.frontend.registry import Call
from glconv.frontend.tensorflow import shapes
from glconv.graph import Value, build
from glconv.limits import check_shape
from glconv.sizes import is_open
from glconv.tflite.operators.registry import operator

_RANGE_INPUTS = ["start", "limit", "delta"]


@operator("DIV")
def divide(call: Call, a: Value, b: Value) -> Value:
    return integers.divide(a, b) if call.is_integer else a / b


@operator("RANGE", inputs=_RANGE_INPUTS, static=_RANGE_INPUTS, may_vary=["limit"])
def range_(call: Call) -> Value:
    """TFLite counts the steps in float32, and adds them up one by one."""
    if call["start"].dtype.kind != "f" or any(is_open(call[x].item()) for x in _RANGE_INPUTS):
        return shapes.range_(call)
    start, limit, delta = (np.float32(call[name].item()) for name in _RANGE_INPUTS)
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        count = max(int(np.ceil((limit - start) / delta)), 0)
    check_shape((count,), "the output")
    steps = np.full(count, delta)
    steps[:1] = start
    return build.constant(np.cumsum(steps))
