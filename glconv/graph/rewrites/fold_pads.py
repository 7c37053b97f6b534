"""Folds padding into the window that follows it."""

from __future__ import annotations

import dataclasses

from glconv.graph import nodes, remaps
from glconv.graph.graph import Graph
from glconv.graph.value import Value
from glconv.sizes import high_of, low_of


def fold_pads(graph: Graph) -> Graph:
    return graph.rewrite(_absorb_padding)


def _absorb_padding(old: Value, new: Value) -> Value | None:
    op = new.op
    if not isinstance(op, nodes.Conv | nodes.Pool) or op.window.transposed:
        return None
    neutral = nodes.IDENTITY[op.combine] if isinstance(op, nodes.Pool) else 0.0
    x, before = new.inputs[0], list(op.window.before)
    while isinstance(pad := x.op, nodes.Gather | nodes.Remap) and pad.fill == neutral:
        axis, start = pad.axis - (x.ndim - len(before)), remaps.shift_of(x)
        if axis < 0 or start is None or high_of(start) > 0:
            break
        if low_of(x.shape[pad.axis] + start - x.inputs[0].shape[pad.axis]) < 0:
            break  # it cuts the end off
        before[axis] -= start
        x = x.inputs[0]
    if x is new.inputs[0]:
        return None
    op = dataclasses.replace(op, window=dataclasses.replace(op.window, before=tuple(before)))
    return Value(op, (x, *new.inputs[1:]), new.shape, new.name)
