"""Reductions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from glconv.frontend.builders.integers import truncate, whole_quotient
from glconv.frontend.builders.reductions import position_of, product, running_sum
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.graph.nodes import Combine
from glconv.onnx.registry import Call, operator
from glconv.ops.activations import clip
from glconv.ops.arguments import axis_of

Axes = Sequence[int]


def _sum(x: Value, axes: Axes) -> Value:
    return build.reduce(x, axes, "sum")


def _log_sum_exp(x: Value, axes: Axes) -> Value:
    shift = clip(build.reduce(x, axes, "max"), -3e38, 3e38)  # an infinity less itself is NaN
    return apply("log", _sum(apply("exp", x - shift), axes)) + shift


_REDUCTIONS: dict[str, Callable[[Value, Axes], Value]] = {
    "ReduceL1": lambda x, axes: _sum(apply("abs", x), axes),
    "ReduceL2": lambda x, axes: apply("sqrt", _sum(x * x, axes)),
    "ReduceLogSum": lambda x, axes: apply("log", _sum(x, axes)),
    "ReduceLogSumExp": _log_sum_exp,
    "ReduceMax": lambda x, axes: build.reduce(x, axes, "max"),
    "ReduceMean": build.mean,
    "ReduceMin": lambda x, axes: build.reduce(x, axes, "min"),
    "ReduceProd": product,
    "ReduceSum": _sum,
    "ReduceSumSquare": lambda x, axes: _sum(x * x, axes),
}


@operator(*_REDUCTIONS, static=["axes"])
def reduction(call: Call, x: Value) -> Value:
    axes = sorted(
        set(call.axes(x.shape, () if call.get("noop_with_empty_axes") else range(x.ndim)))
    )
    y = _REDUCTIONS[call.operator](x, axes)
    if call.is_integer and call.operator == "ReduceMean":
        y = whole_quotient(_sum(x, axes), math.prod(x.shape[axis] for axis in axes))
    elif call.is_integer and call.operator.startswith(("ReduceL2", "ReduceLog")):
        y = truncate(y)
    elif call.dtype.kind == "b":  # an empty set gives an infinity
        y = clip(y, 0, 1)
    return y if call["keepdims"] else build.drop_axes(y, axes)


@operator("ArgMax", "ArgMin")
def arg_extreme(call: Call, x: Value) -> Value:
    axis = call.axis(x.shape)
    combine: Combine = "max" if call.operator == "ArgMax" else "min"
    y = position_of(x, axis, combine, last=bool(call.get("select_last_index")))
    call.dtype = np.dtype("int64")
    return y if call["keepdims"] else build.drop_axes(y, [axis])


@operator("CumSum", static=["axis"])
def cumulative_sum(call: Call, x: Value) -> Value:
    axis = axis_of("axis", call.ints("axis")[0], x.shape)
    return running_sum(x, axis, bool(call["reverse"]), bool(call["exclusive"]))
