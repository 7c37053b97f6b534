"""Gives each reader of `x - mean` a copy, which it computes on the way and which is never stored.

Exporters write a norm with one such difference, which both the variance and the result read.
"""

from __future__ import annotations

import math

from glconv.graph import nodes
from glconv.graph.graph import Graph
from glconv.graph.value import Value

_MOST_READERS = 3


def _is_centring(graph: Graph, value: Value) -> bool:
    if value.op != nodes.Map("subtract"):
        return False
    (x, mean), readers = value.inputs, set(graph.users[value])
    return (
        x.shape == value.shape
        and math.prod(mean.shape) != math.prod(x.shape)
        and len(set(graph.users[x])) > 1  # so `x` is stored anyway
        and 1 < len(readers) <= _MOST_READERS
        and all(y is not None and isinstance(y.op, nodes.Map) for y in readers)
    )


def repeat_centring(graph: Graph) -> Graph:
    repeated = {value for value in graph.values if _is_centring(graph, value)}

    def rule(old: Value, new: Value) -> Value | None:
        pairs = zip(old.inputs, new.inputs, strict=True)
        copies = {x: x.with_inputs(x.inputs) for source, x in pairs if source in repeated}
        return new.with_inputs([copies.get(x, x) for x in new.inputs]) if copies else None

    return graph.rewrite(rule) if repeated else graph
