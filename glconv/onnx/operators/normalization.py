"""Normalisation."""

from __future__ import annotations

import numpy as np

from glconv.errors import ArgumentError
from glconv.frontend.builders.normalization import local_response_norm
from glconv.frontend.builders.reductions import moments
from glconv.frontend.model_file import Node
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.onnx.registry import Call, operator
from glconv.ops.powers import power


def _inverse_deviation(call: Call, variance: Value) -> Value:
    return 1 / apply("sqrt", variance + call["epsilon"])


def _along_channels(x: Value, parameter: Value) -> Value:
    if parameter.shape[:1] != (x.shape[1:2] or (1,)):
        raise ArgumentError(f"a parameter of shape {parameter.shape} does not fit input {x.shape}")
    return build.reshape(parameter, parameter.shape + (1,) * (x.ndim - 1 - parameter.ndim))


def _trains(node: Node) -> str | None:
    is_training = node.attributes.get("training_mode") or any(node.outputs[1:])
    return "in training mode" if is_training else None


@operator("BatchNormalization", refuses=_trains, note="not in training mode")
def batch_norm(call: Call, x: Value, *parameters: Value) -> Value:
    scale, bias, mean, variance = (_along_channels(x, parameter) for parameter in parameters)
    return (x - mean) * (scale * _inverse_deviation(call, variance)) + bias


@operator("InstanceNormalization")
def instance_norm(call: Call, x: Value, scale: Value, bias: Value) -> Value:
    mean, variance = moments(x, range(2, x.ndim))
    factor = _inverse_deviation(call, variance) * _along_channels(x, scale)
    return (x - mean) * factor + _along_channels(x, bias)


@operator("GroupNormalization")
def group_norm(call: Call, x: Value, scale: Value, bias: Value) -> Value:
    groups, (batch, channels, *image) = call["num_groups"], x.shape
    if groups < 1 or channels % groups:
        raise ArgumentError(f"{groups} groups do not divide {channels} channels")
    group_of = np.arange(channels) // (channels // groups)

    def over_groups(per_channel: Value) -> Value:
        means = build.mean(build.reshape(per_channel, (batch, groups, channels // groups)), [2])
        return build.gather(build.reshape(means, (batch, groups, *[1] * len(image))), 1, group_of)

    # Only the statistics are regrouped, so the image is read in the layout that it has.
    mean = over_groups(build.mean(x, range(2, x.ndim)))
    centred = x - mean
    variance = over_groups(build.mean(centred * centred, range(2, x.ndim)))
    if call.opset < 21 and scale.shape == (groups,):
        scale, bias = (build.gather(parameter, 0, group_of) for parameter in (scale, bias))
    factor = _inverse_deviation(call, variance) * _along_channels(x, scale)
    return (x - mean) * factor + _along_channels(x, bias)


@operator("LayerNormalization")
def layer_norm(call: Call, x: Value, scale: Value, bias: Value | None = None) -> list[Value]:
    mean, variance = moments(x, range(call.axis(x.shape), x.ndim))
    factor = _inverse_deviation(call, variance)
    y = (x - mean) * factor * scale
    call.other_dtypes = dict.fromkeys((1, 2), np.dtype("float32"))
    return [y if bias is None else y + bias, mean, factor]


@operator("RMSNormalization", "SimplifiedLayerNormalization")
def rms_norm(call: Call, x: Value, scale: Value) -> Value:
    mean_square = build.mean(x * x, range(call.axis(x.shape), x.ndim))
    return x * _inverse_deviation(call, mean_square) * scale


@operator("MeanVarianceNormalization")
def mean_variance_norm(call: Call, x: Value) -> Value:
    mean, variance = moments(x, call.axes(x.shape))
    return (x - mean) / (apply("sqrt", variance) + float(call.get("epsilon", 1e-9)))


@operator("LpNormalization")
def lp_norm(call: Call, x: Value) -> Value:
    total = build.reduce(power(apply("abs", x), call["p"]), [call.axis(x.shape)], "sum")
    norm = power(total, 1 / call["p"])
    return x / apply("where", norm, norm, 1)


@operator("LRN")
def lrn(call: Call, x: Value) -> Value:
    size = call["size"]
    return local_response_norm(x, size, call["alpha"] / size, call["bias"], call["beta"])
