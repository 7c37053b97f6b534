"""Reductions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from glconv.frontend.builders.integers import summed, truncate, whole_quotient, wrap
from glconv.frontend.builders.reductions import running_sum
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.graph.checks import exactly
from glconv.graph.nodes import Combine
from glconv.onnx.registry import Call, operator
from glconv.ops.activations import clip
from glconv.ops.arguments import axis_of
from glconv.ops.reductions import position_of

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
    "ReduceProd": build.product,
    "ReduceSum": _sum,
    "ReduceSumSquare": lambda x, axes: _sum(x * x, axes),
}


def _of_floats(call: Call, x: Value, axes: Axes) -> Value:
    return _REDUCTIONS[call.operator](x, axes)


def _of_integers(call: Call, x: Value, axes: Axes) -> Value:
    total = summed(lambda terms: _sum(terms, axes), x)
    match call.operator:
        case "ReduceSum":
            return wrap(total, call.dtype)
        case "ReduceMean":
            count = math.prod(x.shape[axis] for axis in axes)
            return whole_quotient(exactly(total, "its sum"), count)
        case "ReduceL2":
            squares = exactly(_sum(x * x, axes), "its sum of squares")
            root = apply("rint", apply("sqrt", squares))  # a shader's root may fall short
            return root - apply("less", squares, root * root)
        case "ReduceLogSum" | "ReduceLogSumExp":
            return truncate(_of_floats(call, x, axes))
        case "ReduceMax" | "ReduceMin":
            return _of_floats(call, x, axes)
    return wrap(_of_floats(call, x, axes), call.dtype)


@operator(*_REDUCTIONS, static=["axes"])
def reduction(call: Call, x: Value) -> Value:
    axes = sorted(
        set(call.axes(x.shape, () if call.get("noop_with_empty_axes") else range(x.ndim)))
    )
    y = (_of_integers if call.is_integer else _of_floats)(call, x, axes)
    if call.dtype.kind == "b":  # an empty set gives an infinity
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

    def sums(terms: Value) -> Value:
        return running_sum(terms, axis, bool(call["reverse"]), bool(call["exclusive"]))

    return wrap(summed(sums, x), call.dtype) if call.is_integer else sums(x)
