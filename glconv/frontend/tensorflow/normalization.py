"""Normalisation."""

from __future__ import annotations

from glconv.frontend.builders.normalization import local_response_norm
from glconv.frontend.model_file import Node
from glconv.frontend.registry import Call
from glconv.frontend.tensorflow.registry import data_format, operator
from glconv.graph import Value
from glconv.ops.normalization import batch_norm


def _trains(node: Node) -> str | None:
    return "in training mode" if node.attributes.get("is_training") else None


@operator(
    "FusedBatchNorm",
    "FusedBatchNormV2",
    "FusedBatchNormV3",
    refuses=_trains,
    note="not in training mode",
)
def fused_batch_norm(
    call: Call, x: Value, scale: Value, offset: Value, mean: Value, variance: Value
) -> Value:
    eps, order = call.get("epsilon", 0.001), data_format(call).name
    return batch_norm(x, mean, variance, scale, offset, eps=eps, data_format=order)


@operator("LRN")
def lrn(call: Call, x: Value) -> Value:
    data, size = data_format(call), 2 * call.get("depth_radius", 5) + 1
    alpha, bias, beta = call.get("alpha", 1.0), call.get("bias", 1.0), call.get("beta", 0.5)
    return data.from_graph(
        local_response_norm(data.to_graph(x, "the input", 2), size, alpha, bias, beta)
    )
