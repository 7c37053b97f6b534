"""Folds padding into the window that follows it."""

from __future__ import annotations

import dataclasses

import numpy as np

from glconv.graph import nodes
from glconv.graph.graph import Graph
from glconv.graph.value import Value


def fold_pads(graph: Graph) -> Graph:
    return graph.rewrite(_absorb_padding)


def _absorb_padding(old: Value, new: Value) -> Value | None:
    op = new.op
    if not isinstance(op, nodes.Conv | nodes.Pool) or op.window.transposed:
        return None
    neutral = nodes.IDENTITY[op.combine] if isinstance(op, nodes.Pool) else 0.0
    x, before = new.inputs[0], list(op.window.before)
    while isinstance(pad := x.op, nodes.Gather) and pad.fill == neutral:
        axis = pad.axis - (x.ndim - len(before))
        extent = x.inputs[0].shape[pad.axis]
        kept = np.flatnonzero((pad.indices >= 0) & (pad.indices < extent))
        is_whole = np.array_equal(pad.indices[kept], np.arange(extent))
        if axis < 0 or not is_whole or kept[-1] - kept[0] + 1 != extent:
            break
        before[axis] += int(kept[0])
        x = x.inputs[0]
    if x is new.inputs[0]:
        return None
    op = dataclasses.replace(op, window=dataclasses.replace(op.window, before=tuple(before)))
    return Value(op, (x, *new.inputs[1:]), new.shape, new.name)
