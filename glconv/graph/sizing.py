"""Puts sizes into a graph whose sizes are open."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from glconv.graph import build, facts, nodes, remaps
from glconv.graph.graph import Graph
from glconv.graph.value import Value
from glconv.sizes.formulas import Given, substitution


def resized(value: Value, inputs: Sequence[Value], size_for: Callable[[Any], Any]) -> Value:
    """What `value` is on new inputs, with `size_for` of each of its open sizes."""
    op, shape = value.op, tuple(map(size_for, value.shape))
    match op:
        case nodes.Size(size):
            return build.number(size_for(size))
        case nodes.Table(formula):
            return build.table(size_for(formula), shape[0])
        case nodes.Remap(axis, places, border, fill):
            return remaps.remap(inputs[0], axis, size_for(places), shape[axis], border, fill)
        case nodes.Conv(window) | nodes.Pool(window):
            before = tuple(map(size_for, window.before))
            op = dataclasses.replace(op, window=dataclasses.replace(window, before=before))
    return Value(op, inputs, shape)


def inherit(new: Value, old: Value) -> Value:
    """A node that was just made for `old`, with its name and type, and what is known of it."""
    if new.name:
        return new
    result = facts.carry_over(old, new.typed(old.dtype))
    result.name = old.name
    return result


def at_sizes(graph: Graph, given: Given) -> Graph:
    """The graph in which the symbols of these names are numbers, or other symbols."""
    size_for = substitution(given)
    new: dict[Value, Value] = {}
    for value in graph.values:
        new[value] = inherit(resized(value, [new[x] for x in value.inputs], size_for), value)
    outputs = {name: new[value] for name, value in graph.outputs.items()}
    return Graph([new[x] for x in graph.inputs], outputs).name_values()
