"""Attention."""

from __future__ import annotations

import functools
import math

from glconv.errors import ArgumentError
from glconv.graph import Value, build, remaps
from glconv.graph.build import apply
from glconv.onnx.registry import Call, operator
from glconv.ops.attention import attend, hiding, merge_heads, split_heads


def _mask_bias(call: Call, mask: Value, keys: int) -> Value:
    """A mask that is shorter than the keys hides the rest of them."""
    bias = hiding(mask) if call.dtypes[3].kind == "b" else mask
    return remaps.first(bias, mask.ndim - 1, keys, -math.inf)


def _window_bias(call: Call, queries: int, keys: int, offset: Value) -> list[Value]:
    """Hides the keys that lie too far before or after each query, which is `offset` tokens in."""
    ahead = build.wide(build.positions((1, keys), 1) - build.positions((queries, 1), 0)) - offset
    before, after = call.get("left_window_size", -1), call.get("right_window_size", -1)
    reaches = [(-ahead, before), (ahead, 0 if call["is_causal"] else after)]
    return [hiding(apply("less_equal", gap, reach)) for gap, reach in reaches if reach >= 0]


@operator("Attention")
def attention(
    call: Call,
    q: Value,
    k: Value,
    v: Value,
    mask: Value | None = None,
    past_keys: Value | None = None,
    past_values: Value | None = None,
    lengths: Value | None = None,
) -> list[Value]:
    if is_merged := q.ndim == 3:
        q = split_heads(q, call["q_num_heads"])
        k, v = (split_heads(x, call["kv_num_heads"]) for x in (k, v))
    if (past_keys is None) != (past_values is None):
        raise ArgumentError("past_key and past_value must be given together")
    queries, offset, biases = q.shape[2], build.constant(0.0), []
    if past_keys is not None and past_values is not None:
        k, v = build.concat([past_keys, k], 2), build.concat([past_values, v], 2)
        offset = build.number(past_keys.shape[2])
    if mask is not None:
        biases.append(_mask_bias(call, mask, k.shape[2]))
    if lengths is not None:
        ends = build.reshape(lengths, (q.shape[0], 1, 1, 1))
        offset = build.wide(ends - queries, ends)
        biases.append(hiding(apply("less", build.positions(k.shape[2:3], 0), ends)))
    if call["is_causal"] or max(call.get(f"{x}_window_size", -1) for x in ("left", "right")) >= 0:
        biases += _window_bias(call, queries, k.shape[2], offset)
    bias = build.wide(functools.reduce(Value.__add__, biases), *biases) if biases else None
    y, *stages = attend(q, k, v, bias, call.get("scale"), call["softcap"])
    call.other_dtypes[2] = call.dtypes[2]
    return [merge_heads(y) if is_merged else y, k, v, stages[call["qk_matmul_output_mode"]]]
