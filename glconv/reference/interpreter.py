"""Evaluates a graph in float64 NumPy. It shares no arithmetic with the kernels."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from glconv.arrays import Array
from glconv.errors import ArgumentError
from glconv.graph import Graph, Value, counts, nodes
from glconv.reference import suppression, windows
from glconv.reference.erf import erf


def _round_to_bfloat16(x: Array) -> Array:
    mantissa, exponent = np.frexp(x)
    return np.asarray(np.ldexp(np.rint(mantissa * 256), exponent - 8), np.float32)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "copy": lambda x: x,
    "divide_in_float32": lambda a, b: np.asarray(a, np.float32) / np.asarray(b, np.float32),
    "round_to_float32": lambda x: np.asarray(x, np.float32),
    "round_to_float16": lambda x: np.asarray(x, np.float32).astype(np.float16),
    "round_to_bfloat16": _round_to_bfloat16,
    "relu": lambda x: np.maximum(x, 0),
    "if_negative": lambda x, negative: np.where(x < 0, negative, x),
    "sigmoid": lambda x: np.exp(-np.logaddexp(0, -x)),
    "softplus": lambda x: np.logaddexp(0, x),
    "erf": erf,
    "where": lambda condition, a, b: np.where(condition != 0, a, b),
}
"""The elementwise functions that NumPy does not have under the same name."""
_COMBINE = {"sum": np.add, "max": np.maximum, "min": np.minimum}


def evaluate(graph: Graph, feeds: Mapping[str, Array]) -> Iterator[tuple[Value, Array]]:
    """Every value of the graph, in order. Each is dropped after its last use."""
    waiting = Counter(source for value in graph.values for source in value.inputs)
    known: dict[Value, Array] = {}
    for value in graph.values:
        if isinstance(value.op, nodes.Input):
            known[value] = feeds[value.name].astype(np.float64)
        else:
            known[value] = compute(value, [known[source] for source in value.inputs])
        yield value, known[value]
        waiting.subtract(value.inputs)
        for source in {value, *value.inputs}:
            if not waiting[source]:
                del known[source]


def outputs(graph: Graph, feeds: Mapping[str, Array]) -> list[Array]:
    wanted = set(graph.outputs.values())
    wanted |= {part[1] for part in map(counts.real_part, wanted) if part}
    results = {value: array for value, array in evaluate(graph, feeds) if value in wanted}
    return [
        np.array(real_part(value, results), np.float64, order="C")
        for value in graph.outputs.values()
    ]


def real_part(value: Value, results: Mapping[Value, Array]) -> Array:
    """A result without its spare entries. If it has a count, `results` must hold that too."""
    if (part := counts.real_part(value)) is None:
        return results[value]
    return results[value].take(range(int(results[part[1]])), part[0])


def compute(value: Value, inputs: Sequence[Array]) -> Array:
    """The result of one node. Nodes that only move values keep their type."""
    match value.op:
        case nodes.Constant(array):
            return array
        case nodes.Reshape():
            return inputs[0].reshape(value.shape)
        case nodes.Transpose(permutation):
            return inputs[0].transpose(permutation)
        case nodes.Concat(axis):
            return np.concatenate(inputs, axis)
        case nodes.Checked(error, message) if inputs[1]:
            raise error(message)
        case nodes.Checked() | nodes.Counted():
            return inputs[0]
    with np.errstate(all="ignore"):
        result = _arithmetic(value, [np.asarray(x, np.float64) for x in inputs])
    return np.broadcast_to(np.asarray(result, np.float64), value.shape)


def _gather(x: Array, axis: int, indices: Array, fill: float) -> Array:
    extent = x.shape[axis]
    if (outside := (indices < 0) | (indices >= extent)).any():
        x = np.insert(x, extent, fill, axis)
    return x.take(np.where(outside, extent, indices), axis)


def _arithmetic(value: Value, inputs: Sequence[Array]) -> Any:
    x = inputs[0]
    match value.op:
        case nodes.Map(function):
            return (_FUNCTIONS.get(function) or getattr(np, function))(*inputs)
        case nodes.Conv(window):
            return windows.convolve(x, inputs[1], window, value.shape)
        case nodes.FilterGradient(window):
            return windows.filter_gradient(x, inputs[1], window, value.shape)
        case nodes.Pool(window, combine):
            return windows.pool(x, window, value.shape, _COMBINE[combine], nodes.IDENTITY[combine])
        case nodes.MatMul() if math.prod(inputs[1].shape[:-2]) == 1:
            # One large product is much quicker than a stack of small ones.
            rows = x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
            return (rows @ inputs[1].reshape(inputs[1].shape[-2:])).reshape(value.shape)
        case nodes.MatMul():
            return x @ inputs[1]
        case nodes.Reduce(combine):
            axes = tuple(axis for axis, extent in enumerate(value.shape) if extent == 1)
            return _COMBINE[combine].reduce(x, axes, keepdims=True, initial=nodes.IDENTITY[combine])
        case nodes.Gather(axis, indices, fill):
            return _gather(x, axis, indices, fill)
        case nodes.Take(axis):
            indices = np.nan_to_num(inputs[1], nan=x.shape[axis]).astype(np.int64)
            return _gather(x, axis, indices + (indices < 0) * x.shape[axis], math.nan)
        case nodes.Suppress():
            return suppression.suppress(value.shape[2], *inputs)
        case nodes.Custom(name=name, reference=reference):
            if reference is None:
                raise ArgumentError(
                    f"kernel {name} has nothing to compare with: give it reference="
                )
            if (shape := np.shape(result := reference(*inputs))) != value.shape:
                raise ArgumentError(
                    f"the reference of {name} gives shape {shape}, not {value.shape}"
                )
            return result
    raise NotImplementedError(value.op)
