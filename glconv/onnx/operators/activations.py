"""Activations."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from glconv.errors import UnsupportedError
from glconv.frontend.builders import integers
from glconv.frontend.model_file import Node
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.onnx.registry import Call, operator
from glconv.ops import activations
from glconv.ops.activations import below_zero, leak
from glconv.ops.arguments import per_channel


def _hard_sigmoid(x: Value, alpha: float, beta: float) -> Value:
    return apply("minimum", apply("relu", x * alpha + beta), 1)


def _shrink(call: Call, x: Value) -> Value:
    is_large = apply("less", call["lambd"], apply("abs", x))
    y = apply("where", is_large, x - apply("sign", x) * call["bias"], 0)
    return integers.cast(y, np.dtype("float32"), call.dtype) if call.is_integer else y


_FORMULAS: dict[str, Callable[[Call, Value], Value]] = {
    "Celu": lambda call, x: below_zero(x, apply("expm1", x / call["alpha"]) * call["alpha"]),
    "Elu": lambda call, x: activations.elu(x, call["alpha"]),
    "Gelu": lambda call, x: activations.gelu(x, approximate=call["approximate"]),
    "HardSigmoid": lambda call, x: _hard_sigmoid(x, call["alpha"], call["beta"]),
    "HardSwish": lambda call, x: x * _hard_sigmoid(x, 1 / 6, 0.5),
    "LeakyRelu": lambda call, x: leak(x, call["alpha"]),
    "Mish": lambda call, x: x * apply("tanh", apply("softplus", x)),
    "Relu": lambda call, x: apply("relu", x),
    "Selu": lambda call, x: activations.elu(x, call["alpha"]) * call["gamma"],
    "Shrink": _shrink,
    "Sigmoid": lambda call, x: apply("sigmoid", x),
    "Softplus": lambda call, x: apply("softplus", x),
    "Softsign": lambda call, x: x / (apply("abs", x) + 1),
    "Swish": lambda call, x: x * apply("sigmoid", x * call["alpha"]),
    "Tanh": lambda call, x: apply("tanh", x),
    "ThresholdedRelu": lambda call, x: apply("where", apply("less", call["alpha"], x), x, 0),
}


@operator(*_FORMULAS)
def activation(call: Call, x: Value) -> Value:
    return _FORMULAS[call.operator](call, x)


def named_activation(name: str, x: Value, parameters: Sequence[float]) -> Value:
    """The activation that onnxruntime has fused into another node, with its attributes in order."""
    if name == "Clip":
        return activations.clip(x, *parameters)
    if name not in _FORMULAS:
        raise UnsupportedError(f"the activation {name!r} is not supported")
    roles = ("alpha", "gamma") if name == "Selu" else ("alpha", "beta")
    node = Node(name, name, [], [], dict(zip(roles, parameters, strict=False)))
    return _FORMULAS[name](Call(node, {}, []), x)


@operator("PRelu")
def prelu(call: Call, x: Value, slopes: Value) -> Value:
    is_per_channel = call.opset < 7 and slopes.ndim == 1
    y = leak(x, per_channel(slopes, x.ndim) if is_per_channel else slopes)
    return integers.wrap(y, call.dtype)


@operator("Clip")
def clip(call: Call, x: Value, low: Value | None = None, high: Value | None = None) -> Value:
    if call.opset < 11:
        low, high = (
            build.constant(call[k]) if call.get(k) is not None else None for k in ("min", "max")
        )
    if low is not None:
        x = (
            apply("relu", x)
            if build.scalar_of(low) == 0
            else apply("maximum", x, build.reshape(low, ()))
        )
    return x if high is None else apply("minimum", x, build.reshape(high, ()))


@operator("Softmax", "LogSoftmax")
def softmax(call: Call, x: Value) -> Value:
    function = activations.log_softmax if call.operator == "LogSoftmax" else activations.softmax
    axis = call.axis(x.shape)
    if call.get("opset", call.opset) >= 13 or math.prod(x.shape[axis + 1 :]) == 1:
        return function(x, axis)
    return build.reshape(
        function(build.reshape(x, (*x.shape[:axis], math.prod(x.shape[axis:]))), axis), x.shape
    )
