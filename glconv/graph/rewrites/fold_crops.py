"""Folds a crop into the window before it, which then computes only what is kept."""

from __future__ import annotations

import dataclasses

from glconv.graph import nodes, remaps
from glconv.graph.graph import Graph
from glconv.graph.value import Value
from glconv.sizes import low_of


def fold_crops(graph: Graph) -> Graph:
    def rule(old: Value, new: Value) -> Value | None:
        crop = new.op
        if not isinstance(crop, nodes.Gather | nodes.Remap) or len(graph.users[old.inputs[0]]) > 1:
            return None
        (source,) = new.inputs
        if not isinstance(op := source.op, nodes.Conv | nodes.Pool) or op.window.transposed:
            return None
        axis, start = crop.axis - (source.ndim - op.window.rank), remaps.shift_of(new)
        if axis < 0 or start is None or low_of(start) < 0:
            return None
        before = list(op.window.before)
        before[axis] -= start * op.window.stride[axis]
        spare = source.shape[crop.axis] - start - new.shape[crop.axis]
        if low_of(before[axis]) < 0 or low_of(spare) < 0:
            return None
        op = dataclasses.replace(op, window=dataclasses.replace(op.window, before=tuple(before)))
        return Value(op, source.inputs, new.shape, new.name)

    return graph.rewrite(rule)
