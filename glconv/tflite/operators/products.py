"""Matrix products."""

from __future__ import annotations

import functools

import numpy as np

from glconv.frontend.builders.integers import summed
from glconv.frontend.model_file import Node
from glconv.frontend.registry import Call
from glconv.frontend.tensorflow.products import matmul
from glconv.graph import Value, build
from glconv.ops import arithmetic, movement
from glconv.tflite.operators.registry import operator


def _is_shuffled(node: Node) -> str | None:
    is_plain = node.attributes.get("weights_format", "DEFAULT") == "DEFAULT"
    return None if is_plain else "with shuffled weights"


@operator("FULLY_CONNECTED", refuses=_is_shuffled)
def fully_connected(call: Call, x: Value, weight: Value, bias: Value | None = None) -> Value:
    rows = x if call.get("keep_num_dims") else movement.reshape(x, (-1, weight.shape[-1]))
    bias = bias if bias is None else build.reshape(bias, weight.shape[:1])
    return arithmetic.linear(rows, weight, bias)


def _drops_zero_points(node: Node) -> str | None:
    reason = "into int32 with a zero point other than 0"
    return reason if node.attributes.get("drops_zero_points") else None


@operator("BATCH_MATMUL", refuses=_drops_zero_points, note="into int32, zero points must be 0")
def batch_matmul(call: Call, a: Value, b: Value) -> Value:
    if not call.is_integer:
        return matmul(call, a, b)
    call.dtype = np.dtype("int32")
    return summed(functools.partial(matmul, call), a, b)
