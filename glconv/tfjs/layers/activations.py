"""Activations."""

from __future__ import annotations

from collections.abc import Callable

from glconv.frontend.model_file import Node
from glconv.frontend.registry import Call
from glconv.frontend.tensorflow.activations import FUNCTIONS
from glconv.frontend.tensorflow.registry import number
from glconv.graph import Value
from glconv.graph.build import apply
from glconv.ops import activations
from glconv.ops.activations import clip, leak
from glconv.tfjs.layers.registry import layer

_BY_NAME: dict[str, Callable[[Value], Value]] = {
    **{name.lower(): function for name, function in FUNCTIONS.items()},
    "exponential": lambda x: apply("exp", x),
    "gelu": activations.gelu,
    "hardsigmoid": lambda x: clip(x * 0.2 + 0.5, 0, 1),
    "linear": lambda x: x,
    "mish": lambda x: x * apply("tanh", apply("softplus", x)),
    "silu": activations.silu,
    "softsign": lambda x: x / (apply("abs", x) + 1),
    "swish": activations.silu,
}


def _key(name: object) -> str:
    """Keras writes hard_sigmoid where TensorFlow.js writes hardSigmoid."""
    return str(name).replace("_", "").lower()


def unknown_activation(node: Node) -> str | None:
    names = (node.attributes.get(key, "linear") for key in ("activation", "recurrent_activation"))
    unknown = [name for name in names if _key(name) not in _BY_NAME]
    return f"with the activation {unknown[0]!r}" if unknown else None


def activation_named(name: object) -> Callable[[Value], Value]:
    return _BY_NAME[_key(name)]


@layer("Activation", refuses=unknown_activation)
def activate(call: Call, x: Value) -> Value:
    return activation_named(call.get("activation", "linear"))(x)


@layer("ReLU")
def relu(call: Call, x: Value) -> Value:
    slope, threshold = call.get("negative_slope", 0), call.get("threshold", 0)
    if threshold:
        x = apply("where", apply("less", threshold, x), x, (x - threshold) * slope)
    else:
        x = leak(x, slope) if slope else activations.relu(x)
    return x if call.get("max_value") is None else apply("minimum", x, call["max_value"])


_FORMULAS: dict[str, Callable[[Call, Value], Value]] = {
    "ELU": lambda call, x: activations.elu(x, call.get("alpha", 1.0)),
    "LeakyReLU": lambda call, x: leak(x, call.get("alpha", 0.3)),
    "Softmax": lambda call, x: activations.softmax(x, number(call, "axis", -1)),
    "ThresholdedReLU": lambda call, x: apply("where", apply("less", call.get("theta", 1), x), x, 0),
}


@layer(*_FORMULAS)
def formula(call: Call, x: Value) -> Value:
    return _FORMULAS[call.operator](call, x)


@layer("PReLU", inputs=["x", "alpha"])
def prelu(call: Call, x: Value, slopes: Value) -> Value:
    return leak(x, slopes)
