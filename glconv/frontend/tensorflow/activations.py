"""Activations."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from glconv.frontend.model_file import Node
from glconv.frontend.registry import Call
from glconv.frontend.tensorflow.registry import data_format, operator
from glconv.graph import Value
from glconv.graph.build import apply
from glconv.ops import activations
from glconv.ops.activations import leak
from glconv.ops.arguments import per_channel

FUNCTIONS: dict[str, Callable[[Value], Value]] = {
    "Elu": activations.elu,
    "LogSoftmax": activations.log_softmax,
    "Relu": activations.relu,
    "Relu6": activations.relu6,
    "Selu": lambda x: activations.elu(x, 1.6732632423543772) * 1.0507009873554805,
    "Sigmoid": activations.sigmoid,
    "Softmax": activations.softmax,
    "Softplus": lambda x: apply("softplus", x),
    "Tanh": activations.tanh,
}
_FUSED_FUNCTIONS: dict[str, Callable[[Value], Value]] = {
    **FUNCTIONS,
    "GeluApproximate": lambda x: activations.gelu(x, approximate="tanh"),
    "GeluExact": activations.gelu,
    "NoOp": lambda x: x,
}


@operator(*FUNCTIONS)
def activation(call: Call, x: Value) -> Value:
    return FUNCTIONS[call.operator](x)


@operator("LeakyRelu")
def leaky_relu(call: Call, x: Value) -> Value:
    return leak(x, call.get("alpha", 0.2))


@operator("Prelu")
def prelu(call: Call, x: Value, slopes: Value) -> Value:
    return leak(x, slopes)


def add_bias(call: Call, x: Value, bias: Value) -> Value:
    return x + (bias if data_format(call).channels_last else per_channel(bias, x.ndim))


def unknown_fusion(node: Node) -> str | None:
    known = {*_FUSED_FUNCTIONS, "BiasAdd", "LeakyRelu", "Prelu"}
    unknown = [step for step in node.attributes.get("fused_ops", ()) if step not in known]
    return f"fused with {unknown[0]}" if unknown else None


def fused(call: Call, y: Value, operands: Sequence[Value]) -> Value:
    """Apply the steps that a converter fused into the node. Each takes the `operands` it needs."""
    left = list(operands)
    for step in call.get("fused_ops", ()):
        if step == "BiasAdd":
            y = add_bias(call, y, left.pop(0))
        elif step == "Prelu":
            y = leak(y, left.pop(0))
        elif step == "LeakyRelu":
            y = leak(y, call.get("leakyrelu_alpha", 0.2))
        else:
            y = _FUSED_FUNCTIONS[step](y)
    return y
