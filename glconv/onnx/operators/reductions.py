"""Reductions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from glconv.boxes import on_axis
from glconv.errors import ArgumentError
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.onnx.operators.arithmetic import truncate, whole_quotient
from glconv.onnx.registry import Call, operator
from glconv.ops.activations import clip
from glconv.ops.arguments import axis_of

Axes = Sequence[int]


def _sum(x: Value, axes: Axes) -> Value:
    return build.reduce(x, axes, "sum")


def _product(x: Value, axes: Axes) -> Value:
    """By halves, as no kernel multiplies along an axis."""
    for axis in axes:
        while x.shape[axis] != 1:
            half = np.arange(max((x.shape[axis] + 1) // 2, 1))
            x = build.gather(x, axis, half, 1) * build.gather(x, axis, half + half.size, 1)
    return x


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
    "ReduceProd": _product,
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
    if not (size := x.shape[axis]):
        raise ArgumentError(f"axis {axis} of shape {x.shape} is empty")
    if call.operator == "ArgMax":
        is_beaten = apply("less", x, build.reduce(x, [axis], "max"))
    else:
        is_beaten = apply("less", build.reduce(x, [axis], "min"), x)
    positions = build.constant(np.arange(size).reshape(on_axis(x.ndim, axis, size)))
    if call.get("select_last_index"):
        y = build.reduce(apply("where", is_beaten, 0, positions), [axis], "max")
    else:
        y = build.reduce(apply("where", is_beaten, size - 1, positions), [axis], "min")
    call.dtype = np.dtype("int64")
    return y if call["keepdims"] else build.drop_axes(y, [axis])


@operator("CumSum", static=["axis"])
def cumulative_sum(call: Call, x: Value) -> Value:
    axis = axis_of("axis", call.ints("axis")[0], x.shape)
    positions, step = np.arange(x.shape[axis]), 1 if call["reverse"] else -1
    if call["exclusive"]:
        x = build.gather(x, axis, positions + step)
    while abs(step) < positions.size:
        x, step = x + build.gather(x, axis, positions + step), 2 * step
    return x
