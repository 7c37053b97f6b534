"""Dense layers and normalisation."""

from __future__ import annotations

import numpy as np

from glconv.frontend.builders.reductions import moments
from glconv.frontend.registry import Call
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.ops.arguments import axis_of
from glconv.ops.lookups import look_up
from glconv.tfjs.layers.activations import activate, unknown_activation
from glconv.tfjs.layers.registry import layer


@layer("Dense", inputs=["x", "kernel", "bias"], refuses=unknown_activation)
def dense(call: Call, x: Value, weight: Value, bias: Value | None) -> Value:
    call.dtype, y = np.dtype("float32"), build.matmul(x, weight)
    return activate(call, y if bias is None else y + bias)


@layer("Embedding", inputs=["x", "embeddings"])
def embedding(call: Call, indices: Value, table: Value) -> Value:
    call.dtype = np.dtype("float32")
    return look_up(table, 0, apply("floor", indices))


@layer("Rescaling")
def rescaling(call: Call, x: Value) -> Value:
    call.dtype = np.dtype("float32")
    return x * build.constant(call["scale"]) + build.constant(call.get("offset", 0.0))


def _axes(call: Call, x: Value) -> list[int]:
    return [axis_of("axis", axis, x.shape) for axis in call.ints("axis", [-1])]


def _normalised(call: Call, x: Value, *parameters: Value | None) -> Value:
    """The parameters are gamma and beta, and the mean and the variance if they are learnt."""
    call.dtype, axes = np.dtype("float32"), _axes(call, x)
    shape = [size if axis in axes else 1 for axis, size in enumerate(x.shape)]
    gamma, beta, *learnt = (None if p is None else build.reshape(p, shape) for p in parameters)
    mean, variance = [p for p in learnt if p is not None] or moments(x, axes)
    deviation = apply("sqrt", variance + call.get("epsilon", 1e-3))
    y = (x - mean) * ((1 if gamma is None else gamma) / deviation)
    return y if beta is None else y + beta


layer("BatchNormalization", inputs=["x", "gamma", "beta", "moving_mean", "moving_variance"])(
    _normalised
)
layer("LayerNormalization", inputs=["x", "gamma", "beta"])(_normalised)
