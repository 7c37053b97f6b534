"""Folds a crop into the window before it, which then computes only what is kept."""

from __future__ import annotations

import dataclasses

import numpy as np

from glconv.graph import nodes
from glconv.graph.graph import Graph
from glconv.graph.value import Value


def fold_crops(graph: Graph) -> Graph:
    def rule(old: Value, new: Value) -> Value | None:
        if not isinstance(crop := new.op, nodes.Gather) or len(graph.users[old.inputs[0]]) > 1:
            return None
        (source,) = new.inputs
        if not isinstance(op := source.op, nodes.Conv | nodes.Pool) or op.window.transposed:
            return None
        axis, start = crop.axis - (source.ndim - op.window.rank), int(crop.indices[0])
        kept = np.arange(source.shape[crop.axis])[max(start, 0) :][: crop.indices.size]
        if axis < 0 or not np.array_equal(crop.indices, kept):
            return None
        before = list(op.window.before)
        before[axis] -= start * op.window.stride[axis]
        if before[axis] < 0:
            return None
        op = dataclasses.replace(op, window=dataclasses.replace(op.window, before=tuple(before)))
        return Value(op, source.inputs, new.shape, new.name)

    return graph.rewrite(rule)
