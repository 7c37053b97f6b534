"""Scaled dot-product attention, on tensors of shape (batch, heads, tokens, features)."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from glconv.errors import ArgumentError
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.ops.activations import softmax


class Attended(NamedTuple):
    """The result of attention, and the stages on the way to it."""

    result: Value
    products: Value
    capped: Value
    biased: Value
    shares: Value


def attend(
    queries: Value,
    keys: Value,
    values: Value,
    bias: Value | None = None,
    scale: float | None = None,
    cap: float = 0.0,
) -> Attended:
    """`softmax(queries @ keys.T * scale + bias) @ values`.

    Several heads of queries may share one of keys and values. A positive `cap` limits the scores
    softly to that size. A query whose bias hides every key with -inf gives zeros.
    """
    heads = queries.shape[1]
    if {queries.ndim, keys.ndim, values.ndim} != {4} or not keys.shape[1] or heads % keys.shape[1]:
        raise ArgumentError(
            f"queries {queries.shape}, keys {keys.shape} and values {values.shape} do not fit"
        )
    if keys.shape[1] > 1:
        shared = np.arange(heads) // (heads // keys.shape[1])
        keys, values = (build.gather(x, 1, shared) for x in (keys, values))
    scale = queries.shape[3] ** -0.5 if scale is None else scale
    products = build.matmul(queries, build.transpose(keys, (0, 1, 3, 2))) * scale
    capped = apply("tanh", products / cap) * cap if cap > 0 else products
    if bias is None:
        biased, shares = capped, softmax(capped)
    else:
        biased = build.wide(capped + bias, capped, bias)  # a mask may hold the lowest float32
        sees_nothing = apply("equal", build.reduce(bias, [bias.ndim - 1], "max"), -math.inf)
        shares = apply("where", sees_nothing, 0, softmax(biased))
    return Attended(build.matmul(shares, values), products, capped, biased, shares)


def hiding(is_seen: Value) -> Value:
    """The bias that hides the keys where `is_seen` is false."""
    return build.wide(apply("where", is_seen, 0, -math.inf), is_seen)


def split_heads(x: Value, heads: int) -> Value:
    """From (batch, tokens, heads * features)."""
    if x.ndim != 3 or heads < 1 or x.shape[2] % heads:
        raise ArgumentError(f"a tensor of shape {x.shape} does not split into {heads} heads")
    split = build.reshape(x, (*x.shape[:2], heads, x.shape[2] // heads))
    return build.transpose(split, (0, 2, 1, 3))


def merge_heads(x: Value) -> Value:
    """To (batch, tokens, heads * features)."""
    batch, heads, tokens, features = x.shape
    return build.reshape(build.transpose(x, (0, 2, 1, 3)), (batch, tokens, heads * features))
