"""Computes, while compiling, whatever does not depend on the inputs."""

from __future__ import annotations

import numpy as np

from glconv.arrays import Array
from glconv.graph import Graph, Value, build, nodes
from glconv.graph.origins import computed
from glconv.reference import interpreter
from glconv.sizes import is_open


def fold_constants(graph: Graph) -> Graph:
    return graph.rewrite(_fold)


def _known(value: Value) -> Array | None:
    """An empty tensor is known too, so no kernel ever meets one."""
    return np.zeros(value.extents) if 0 in value.shape else build.array_of(value)


def _fold(old: Value, new: Value) -> Value | None:
    if not new.inputs:
        return None
    array = _known(new)
    if array is None:
        if is_open(*nodes.sizes_in(new.op), *(n for x in (new, *new.inputs) for n in x.shape)):
            return None
        inputs = [known for source in new.inputs if (known := _known(source)) is not None]
        if len(inputs) < len(new.inputs) or isinstance(new.op, nodes.Custom):
            return None
        array = interpreter.compute(new, inputs)
        if all(isinstance(source.op, nodes.Constant) for source in new.inputs):
            return computed(array, new, new.name)
    return Value(nodes.Constant(array), (), new.shape, new.name)


def folded(value: Value) -> Value:
    """One node whose inputs are constants, as a constant."""
    result = _fold(value, value)
    return value if result is None else result
