"""Computes once what a graph computes twice.

An elementwise function is shared only where both copies would be stored. One that its reader
computes on the way, as softmax and the norms arrange, is cheaper to repeat than to store.
"""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from glconv.arrays import Array
from glconv.graph import nodes
from glconv.graph.fuse import fuse
from glconv.graph.graph import Graph
from glconv.graph.value import Value

_NOTES = ("origin", "grid", "twin")
"""The fields of an op that do not change its values."""


class _Contents:
    """An array as a key. The hash reads only its start, as weights are large and seldom equal."""

    def __init__(self, array: Array) -> None:
        self._array = array
        self._hash = hash((array.shape, array.dtype, array.flat[:16].tobytes()))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _Contents):
            return False
        a, b = self._array, other._array
        return a is b or ((a.shape, a.dtype) == (b.shape, b.dtype) and a.tobytes() == b.tobytes())


def share_subexpressions(graph: Graph, wide: Collection[str] = ()) -> Graph:
    """`wide` names the values that stay in float32. No narrower twin may stand in for one."""
    numbers = _number_values(graph, wide)
    computed = [numbers[value] for value in graph.values if value.inputs]
    if len(set(computed)) == len(computed):
        return graph
    stored = {group.output for group in fuse(graph, max_operands=len(graph.values))}
    shared: dict[int, Value] = {}

    def rule(old: Value, new: Value) -> Value | None:
        if not old.inputs:
            return None
        if old in stored:
            return shared.setdefault(numbers[old], new)
        return None if isinstance(old.op, nodes.Map) else shared.get(numbers[old])

    return graph.rewrite(rule)


def _number_values(graph: Graph, wide: Collection[str]) -> dict[Value, int]:
    """Give equal numbers to the values that apply the same operation to equal inputs."""
    numbers: dict[Value, int] = {}
    known: dict[object, int] = {}
    for value in graph.values:
        settings = [
            _Contents(np.asarray(item)) if isinstance(item, np.ndarray | float) else item
            for field, item in vars(value.op).items()
            if field not in _NOTES
        ]
        inputs = [numbers[source] for source in value.inputs]
        key = (type(value.op), *settings, *inputs, value.shape, value.name in wide)
        is_input = isinstance(value.op, nodes.Input)
        numbers[value] = known.setdefault(value if is_input else key, len(known))
    return numbers
