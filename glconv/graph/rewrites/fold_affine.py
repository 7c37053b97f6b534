"""Folds a scale and a shift for each output channel, as in batch norm, into constant weights."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from glconv.arrays import Array
from glconv.graph import build, nodes
from glconv.graph.graph import Graph
from glconv.graph.origins import computed
from glconv.graph.value import Value


class _Affine(NamedTuple):
    """A value that equals `product * scale + shift`."""

    product: Value
    scale: Array
    shift: Array


def fold_affine(graph: Graph) -> Graph:
    chains: dict[Value, _Affine] = {}

    def extends(user: Value | None) -> bool:
        return user is not None and _channel_operand(user, chains) is not None

    def rule(old: Value, new: Value) -> Value | None:
        is_product = isinstance(new.op, nodes.Conv | nodes.MatMul)
        if is_product and build.array_of(new.inputs[1]) is not None:
            chain = _Affine(new, np.ones(()), np.zeros(()))
        elif (found := _channel_operand(old, chains)) is not None:
            chain = _extend(old.op.label, *found)
        else:
            return None
        if len(graph.users[old]) == 1:
            chains[old] = chain
            if extends(graph.users[old][0]):
                return None
        return None if is_product else _folded(chain, old.name)

    return graph.rewrite(rule)


def _channel_axis(product: Value) -> int:
    return 1 if isinstance(product.op, nodes.Conv) else product.ndim - 1


def _channel_operand(value: Value, chains: dict[Value, _Affine]) -> tuple[_Affine, Array] | None:
    """If `value` scales or shifts each channel of a chain, that chain and the constant."""
    function = value.op.function if isinstance(value.op, nodes.Map) else None
    if function not in ("add", "subtract", "multiply", "divide"):
        return None
    source, other = value.inputs
    if source not in chains and function in ("add", "multiply"):
        source, other = other, source
    array = build.array_of(other)
    if source not in chains or array is None or value.shape != source.shape:
        return None
    shape = (1,) * (value.ndim - array.ndim) + array.shape
    if shape[_channel_axis(chains[source].product)] != array.size or not np.isfinite(array).all():
        return None
    # A zero would turn the infinities that division gives into NaNs.
    if function == "divide" and not array.all():
        return None
    return chains[source], array.astype(np.float64).reshape(shape)


def _extend(function: str, chain: _Affine, operand: Array) -> _Affine:
    if function in ("add", "subtract"):
        return chain._replace(shift=chain.shift + (operand if function == "add" else -operand))
    factor = operand if function == "multiply" else 1 / operand
    return _Affine(chain.product, chain.scale * factor, chain.shift * factor)


def _folded(chain: _Affine, name: str) -> Value:
    product, scale, shift = chain
    x, weight = product.inputs
    weights = build.array_of(weight)
    if weights is not None and (scale != 1).any():
        if isinstance(product.op, nodes.Conv) and scale.size > 1:
            scale = scale.reshape(weights.shape[:2] + (1,) * (weights.ndim - 2))
        factors = scale.astype(np.float32)
        weight = computed(weights * factors, weight * build.constant(factors))
    result = Value(product.op, (x, weight), product.shape)
    if shift.any():
        result = build.apply("add", result, build.constant(shift))
    result.name = name
    return result
