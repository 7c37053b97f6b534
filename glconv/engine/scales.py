"""Finds the scale by which each part of an output is judged.

A detector puts boxes of hundreds of pixels beside scores of less than one, and the boxes must not
excuse wrong scores. But a channel that merely happens to be near zero has the same rounding errors
as its neighbours, and must not be held to its own tiny size. So the parts come from the graph: from
what was joined, and from constants and weights that scale the channels differently.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

import numpy as np

from glconv.arrays import Array, peak
from glconv.graph import Graph, Value, build, nodes
from glconv.graph.precision import is_product, upstream
from glconv.reference import interpreter

# Parts that differ by less than this factor share one scale.
_APART = 8
# A slice with fewer values than this may be small by chance.
_FEWEST = 8
_ADDING = ("add", "subtract", "copy", "negative", "abs", "relu", "if_negative")
_BOUNDING = ("maximum", "minimum")


class Scales:
    """Is shown each value of a graph in order, and then knows the scales of its outputs."""

    def __init__(self, graph: Graph) -> None:
        self._wanted = upstream(graph.outputs.values(), _has_parts_of_its_inputs)
        self._scales: dict[Value, Array] = {}

    def note(self, value: Value, array: Array) -> None:
        if value in self._wanted:
            with np.errstate(all="ignore"):
                scale = self._scale(value, array) if array.size else 0
                self._scales[value] = _shrunk(np.asarray(scale, np.float32))

    def __getitem__(self, output: Value) -> Array:
        """An array that broadcasts to the output's shape."""
        scale = self._scales[output]
        return _shrunk(np.where(scale * _APART > peak(scale), peak(scale), scale))

    def _scale(self, value: Value, array: Array) -> Array | float:
        sources = [self._scales[x] for x in value.inputs if x in self._scales]
        match value.op:
            case nodes.Constant():
                return np.abs(np.nan_to_num(array.astype(np.float32), posinf=0, neginf=0))
            case nodes.Input() | nodes.Custom():
                return _by_slices(array)
            case nodes.Conv() | nodes.MatMul():
                return _by_weights(value, array)
            case nodes.Reshape() | nodes.Transpose() | nodes.Concat():
                return _moved(value, sources)
        largest = min(peak(array), float(np.finfo(np.float32).max))
        match value.op:
            case nodes.Map("sigmoid") if 0 < largest < 1 / math.e:
                return -largest * math.log(largest)  # it has the error of its large operand
            case nodes.Map(function):
                return np.fmin(_of_function(function, value.inputs, sources), largest)
            case nodes.Gather():
                return np.fmin(_moved(value, sources), largest)
            case nodes.FilterGradient() | nodes.Reduce("sum") | nodes.Pool(_, "sum"):
                return largest
        return np.fmin(_over_mixed_axes(value, sources[0]), largest)


def _has_parts_of_its_inputs(value: Value) -> bool:
    return not is_product(value) and not isinstance(value.op, nodes.Custom)


def _shrunk(scale: Array) -> Array:
    """`scale`, with a size of 1 along each axis on which it does not change."""
    for axis in range(scale.ndim):
        if scale.shape[axis] > 1 and (scale == (first := scale.take([0], axis))).all():
            scale = first
    return scale


def _moved(value: Value, sources: Sequence[Array]) -> Array:
    if all(x.size == 1 for x in sources) and len({x.item() for x in sources}) == 1:
        return sources[0].reshape(())
    whole = [np.broadcast_to(x, own.shape) for x, own in zip(sources, value.inputs, strict=True)]
    return np.abs(interpreter.compute(value, whole))


def _over_mixed_axes(value: Value, scale: Array) -> Array:
    """The scale after a node that picks among the positions along some axes."""
    shape = value.inputs[0].shape
    if len(shape) != value.ndim:
        return np.asarray(peak(scale))
    mixed = {axis for axis, size in enumerate(shape) if size != value.shape[axis]}
    match value.op:
        case nodes.Take(axis):
            mixed.add(axis)
        case nodes.Pool(window):
            mixed.update(range(value.ndim - window.rank, value.ndim))
    ranked = scale.reshape((1,) * (value.ndim - scale.ndim) + scale.shape)
    return np.asarray(ranked.max(tuple(mixed), keepdims=True))


def _of_function(function: str, operands: Sequence[Value], sources: Sequence[Array]) -> Array:
    """An upper bound on the scale of a function's result. It is infinite where none is known."""
    variables = [x for x, own in zip(sources, operands, strict=True) if build.array_of(own) is None]
    if function == "multiply":
        return np.asarray(sources[0] * sources[1])
    if function == "divide" and build.array_of(operands[1]) is not None:
        return np.asarray(sources[0] / sources[1])
    if function == "where":
        return np.asarray(np.maximum(sources[1], sources[2]))
    if function in _ADDING or (function in _BOUNDING and variables):
        return functools.reduce(np.maximum, sources if function in _ADDING else variables)
    return np.array(math.inf)


def _peaks_along(array: Array, axis: int) -> Array:
    """The largest magnitude at each position of one axis, or infinity if there is one."""
    others = tuple(a for a in range(array.ndim) if a != axis)
    most, least = (f.reduce(array, others, keepdims=True) for f in (np.fmax, np.fmin))
    return np.asarray(np.fmax(most, -least.astype(np.float64)))


def _by_slices(array: Array) -> Array:
    """Where the graph tells nothing, a slice that is far smaller than the whole is a part."""
    largest = peak(array)
    scale = np.array(largest)
    for axis, size in enumerate(array.shape):
        if size > 1 and array.size >= _FEWEST * size:
            own = _APART * _peaks_along(array, axis)
            is_apart = (own > 0) & (own * _APART < largest)
            scale = np.fmin(scale, _shrunk(np.where(is_apart, own / _APART, largest)))
    return scale


def _by_weights(value: Value, array: Array) -> Array | float:
    """The rounding error of each channel of a product goes with the size of its weights."""
    largest, weight = peak(array), value.inputs[1]
    constants = upstream([weight], lambda _: True)
    if any(isinstance(x.op, nodes.Input) for x in constants):
        return largest
    *_, (_, weights) = interpreter.evaluate(Graph([], {"": weight}), {})
    if isinstance(value.op, nodes.Conv):
        axis, rows = 1, weights.reshape(value.shape[1], -1)
    else:
        axis, rows = value.ndim - 1, weights.reshape(-1, value.shape[-1]).T
    own = _peaks_along(array, axis)
    norms = np.linalg.norm(rows, axis=1).reshape(own.shape)
    scale = np.fmax(own, largest * norms / norms.max())
    return np.where(scale * _APART < largest, scale, largest)
