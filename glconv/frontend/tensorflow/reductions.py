"""Reductions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from glconv.frontend.builders.integers import summed, whole_quotient
from glconv.frontend.builders.reductions import running_sum
from glconv.frontend.registry import Call
from glconv.frontend.tensorflow.registry import axis, index_type, number, operator
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.graph.checks import exactly
from glconv.ops.activations import clip
from glconv.ops.ranking import top_k
from glconv.ops.reductions import position_of

_REDUCTIONS: dict[str, Callable[[Value, Sequence[int]], Value]] = {
    # An empty set gives an infinity, which the clip makes a boolean.
    "All": lambda x, axes: clip(build.reduce(x, axes, "min"), 0, 1),
    "Any": lambda x, axes: clip(build.reduce(x, axes, "max"), 0, 1),
    "EuclideanNorm": lambda x, axes: apply("sqrt", build.reduce(x * x, axes, "sum")),
    "Max": lambda x, axes: build.reduce(x, axes, "max"),
    "Mean": build.mean,
    "Min": lambda x, axes: build.reduce(x, axes, "min"),
    "Prod": build.product,
    "Sum": lambda x, axes: build.reduce(x, axes, "sum"),
}


@operator(*_REDUCTIONS, inputs=["x", "axes"], static=["axes"])
def reduction(call: Call, x: Value) -> Value:
    axes = sorted(set(call.axes(x.shape)))
    if call.is_integer and call.operator in ("Sum", "Mean"):
        y = summed(lambda terms: build.reduce(terms, axes, "sum"), x)
        if call.operator == "Mean":
            y = whole_quotient(exactly(y, "its sum"), math.prod(x.shape[a] for a in axes))
    else:
        y = _REDUCTIONS[call.operator](x, axes)
    return y if call.get("keep_dims") else build.drop_axes(y, axes)


@operator("ArgMax", "ArgMin", inputs=["x", "axis"], static=["axis"])
def arg_extreme(call: Call, x: Value) -> Value:
    call.dtype, along = index_type(call), axis(call, x.shape)
    y = position_of(x, along, "max" if call.operator == "ArgMax" else "min")
    return build.drop_axes(y, [along])


@operator("Cumsum", inputs=["x", "axis"], static=["axis"])
def cumulative_sum(call: Call, x: Value) -> Value:
    reverse, exclusive = bool(call.get("reverse")), bool(call.get("exclusive"))
    return running_sum(x, axis(call, x.shape), reverse, exclusive)


@operator("TopKV2", inputs=["x", "k"], static=["k"], may_vary=["k"])
def largest(call: Call, x: Value) -> Sequence[Value]:
    call.other_dtypes[1] = index_type(call)
    return top_k(x, number(call, "k"), x.ndim - 1)
