"""Operators that onnxruntime's optimiser writes."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from glconv.errors import UnsupportedError
from glconv.frontend.builders.products import swap_last
from glconv.frontend.builders.rearranging import split
from glconv.frontend.model_file import Node
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.onnx.operators import normalization, windows
from glconv.onnx.operators.activations import named_activation
from glconv.onnx.operators.products import affine_product
from glconv.onnx.registry import Call, operator
from glconv.onnx.schemas import RUNTIME_DOMAIN as RUNTIME
from glconv.ops import activations
from glconv.ops.attention import attend, hiding, merge_heads, split_heads

_NO_STATE = "without a cache or rotation"


def _plus(x: Value, addend: Value | None) -> Value:
    return x if addend is None else x + addend


@operator(RUNTIME + "FusedConv")
def conv(
    call: Call, x: Value, weight: Value, bias: Value | None = None, residual: Value | None = None
) -> Value:
    y = _plus(windows.conv(call, x, weight, bias), residual)
    name = call["activation"]
    return named_activation(name, y, call.get("activation_params", ())) if name else y


@operator(RUNTIME + "FusedGemm")
def gemm(call: Call, a: Value, b: Value, c: Value | None = None) -> Value:
    y, name = affine_product(call, a, b, c), call["activation"]
    given = (call.get(f"activation_{role}") for role in ("alpha", "beta", "gamma"))
    return named_activation(name, y, [x for x in given if x is not None]) if name else y


@operator(RUNTIME + "FusedMatMul")
def matmul(call: Call, a: Value, b: Value) -> Value:
    def arranged(x: Value, side: str) -> Value:
        if call[f"transBatch{side}"]:
            x = build.transpose(x, (*range(1, x.ndim - 1), 0, x.ndim - 1))
        return swap_last(x) if call[f"trans{side}"] else x

    y = arranged(a, "A") @ arranged(b, "B")
    return y if call["alpha"] == 1 else y * call["alpha"]


@operator(RUNTIME + "Gelu", RUNTIME + "BiasGelu", RUNTIME + "FastGelu")
def gelu(call: Call, x: Value, bias: Value | None = None) -> Value:
    is_fast = call.operator.endswith("FastGelu")
    return activations.gelu(_plus(x, bias), approximate="tanh" if is_fast else "none")


@operator(RUNTIME + "QuickGelu")
def quick_gelu(call: Call, x: Value) -> Value:
    return x * apply("sigmoid", x * call["alpha"])


def _uses_statistics(node: Node) -> str | None:
    return "with its statistics as outputs" if any(node.outputs[1:3]) else None


@operator(RUNTIME + "SkipLayerNormalization", refuses=_uses_statistics)
def skip_layer_norm(
    call: Call,
    x: Value,
    skip: Value,
    scale: Value,
    shift: Value | None = None,
    bias: Value | None = None,
) -> list[Value]:
    total = _plus(x, bias) + skip
    return [*normalization.layer_norm(call, total, scale, shift), total]


@operator(RUNTIME + "SkipSimplifiedLayerNormalization", refuses=_uses_statistics)
def skip_rms_norm(
    call: Call, x: Value, skip: Value, scale: Value, bias: Value | None = None
) -> list[Value]:
    total = _plus(x, bias) + skip
    return [normalization.rms_norm(call, total, scale), total, total, total]


def refuses_state(*positions: int) -> Callable[[Node], str | None]:
    """Refuses what only language models use. The inputs at `positions` hold their cache."""

    def reason(node: Node) -> str | None:
        if any(name for i, name in enumerate(node.inputs) if i in positions) or any(
            node.outputs[1:]
        ):
            return "with a cache of keys and values"
        return "with rotary embeddings" if node.attributes.get("do_rotary") else None

    return reason


def _seen_keys(mask: Value, batch: int, keys: int) -> Value:
    """A mask holds each sequence's length, or a flag for each key, or for each query and key."""
    if mask.shape == (batch,):
        return apply("less", build.constant(np.arange(keys)), build.reshape(mask, (batch, 1, 1, 1)))
    if mask.ndim not in (2, 3):
        raise UnsupportedError(f"a mask of shape {mask.shape} is not supported")
    return apply(
        "less", 0, build.reshape(mask, (mask.shape[0], *[1] * (4 - mask.ndim), *mask.shape[1:]))
    )


def _attend(
    call: Call, q: Value, k: Value, v: Value, mask: Value | None, bias: Value | None
) -> Value:
    (batch, _, queries, _), keys = q.shape, k.shape[2]
    biases = [] if bias is None else [bias]
    if mask is not None:
        biases.append(apply("where", _seen_keys(mask, batch, keys), 0, call["mask_filter_value"]))
    if call["unidirectional"]:
        biases.append(hiding(build.constant(np.tri(queries, keys, dtype=bool))))
    total = build.wide(functools.reduce(Value.__add__, biases), *biases) if biases else None
    return merge_heads(attend(q, k, v, total, call["scale"] or None).result)


def packed_attention(call: Call, projected: Value, mask: Value | None, bias: Value | None) -> Value:
    """Attention on queries, keys and values that lie side by side along the last axis."""
    sizes = call.ints("qkv_hidden_sizes", [projected.shape[-1] // 3] * 3)
    q, k, v = (split_heads(x, call["num_heads"]) for x in split(projected, 2, sizes))
    return _attend(call, q, k, v, mask, bias)


@operator(RUNTIME + "Attention", refuses=refuses_state(4, 6), note=_NO_STATE)
def attention(
    call: Call,
    x: Value,
    weights: Value,
    bias: Value | None = None,
    mask: Value | None = None,
    past: None = None,
    score_bias: Value | None = None,
    past_length: None = None,
) -> Value:
    return packed_attention(call, _plus(x @ weights, bias), mask, score_bias)


@operator(RUNTIME + "MultiHeadAttention", refuses=refuses_state(6, 7, 8, 9), note=_NO_STATE)
def multi_head_attention(
    call: Call,
    q: Value,
    k: Value | None = None,
    v: Value | None = None,
    bias: Value | None = None,
    mask: Value | None = None,
    score_bias: Value | None = None,
    *cache: None,
) -> Value:
    if k is None or v is None:
        raise UnsupportedError("keys and values that are packed into one tensor are not supported")
    parts = [q, k, v]
    sizes = [x.shape[2] if x.ndim == 3 else x.shape[1] * x.shape[3] for x in parts]
    shifts = [None] * 3 if bias is None else split(bias, 0, sizes)
    # Keys and values that come split into heads have their bias already.
    q, k, v = (
        split_heads(_plus(x, shift), call["num_heads"]) if x.ndim == 3 else x
        for x, shift in zip(parts, shifts, strict=True)
    )
    return _attend(call, q, k, v, mask, score_bias)
