"""Activations."""

from __future__ import annotations

from collections.abc import Callable

from glconv.frontend.registry import Call
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.ops import activations
from glconv.ops.activations import clip
from glconv.tflite.operators.registry import operator


def _unit_length(x: Value) -> Value:
    length = apply("sqrt", build.reduce(x * x, [x.ndim - 1], "sum"))
    return x / apply("maximum", length, 1e-6)


_FORMULAS: dict[str, Callable[[Call, Value], Value]] = {
    "GELU": lambda call, x: activations.gelu(
        x, approximate="tanh" if call.get("approximate") else "none"
    ),
    "HARD_SWISH": lambda call, x: activations.hard_swish(x),
    "L2_NORMALIZATION": lambda call, x: _unit_length(x),
    "RELU_0_TO_1": lambda call, x: clip(x, 0, 1),
    "RELU_N1_TO_1": lambda call, x: clip(x, -1, 1),
    "SOFTMAX": lambda call, x: activations.softmax(x if call["beta"] == 1 else x * call["beta"]),
}


@operator(*_FORMULAS)
def activation(call: Call, x: Value) -> Value:
    return _FORMULAS[call.operator](call, x)
