"""Moves transposes through the operations between them, until they meet and cancel.

A channels-last network then fuses as its channels-first twin does. For example,
`conv(transpose(relu(transpose(conv(x)))))` becomes `conv(relu(conv(x)))`.
"""

from __future__ import annotations

import dataclasses
import itertools
import math

from glconv.arrays import Shape
from glconv.boxes import inverse
from glconv.graph import build, nodes
from glconv.graph.graph import Graph
from glconv.graph.rewrites.axis_orders import (
    ANY_ORDER,
    choose_orders,
    natural,
    order_before_reshape,
    permuted,
)
from glconv.graph.value import Value


def sink_transposes(graph: Graph) -> tuple[Graph, dict[str, Shape]]:
    """The new graph, and by name the axes of the values that it holds in another order.

    Values keep their names: the new one of a name is the old one's `transpose(axes[name])`.
    """
    if not any(isinstance(value.op, nodes.Transpose) for value in graph.values):
        return graph, {}
    sunk = _Sunk(graph)
    outputs = {name: sunk.read(value, natural(value)) for name, value in graph.outputs.items()}
    return Graph(graph.inputs, outputs), sunk.axes


class _Sunk:
    """The values of a graph, each computed in its chosen order."""

    def __init__(self, graph: Graph) -> None:
        self.axes: dict[str, Shape] = {}
        self._old_names = {value.name for value in graph.values}
        self._given_names: set[str] = set()
        self._numbers = itertools.count(1)
        self._views: dict[tuple[Value, Shape, int], Value] = {}
        self._held: dict[Value, tuple[Value, Shape]] = {}
        """For each old value, the new one that holds it, and in which order."""
        orders = choose_orders(graph)
        for value in graph.values:
            if isinstance(value.op, nodes.Transpose):
                new, order = self._held[value.inputs[0]]
                self._held[value] = new, permuted(inverse(value.op.permutation), order)
            else:
                self._held[value] = self._compute(value, orders[value]), orders[value]

    def read(self, value: Value, order: Shape) -> Value:
        """`value` in `order`. A longer order first adds leading axes, as broadcasting does."""
        new, held_in = self._held[value]
        added = len(order) - value.ndim
        held_in = (*range(added), *(axis + added for axis in held_in))
        permutation = permuted(inverse(held_in), order)
        if list(permutation) == sorted(permutation):
            return new
        key = (new, permutation, added)
        if key not in self._views:
            if added:
                new = Value(
                    nodes.Reshape(), [new], (1,) * added + new.shape, self._new_name("reshape")
                )
            view = build.transpose(new, permutation)
            view.name = self._new_name("transpose") if added else self._name(value, order)
            self._views[key] = view
        return self._views[key]

    def _compute(self, value: Value, order: Shape) -> Value:
        op, name = value.op, self._name(value, order)
        if not value.inputs:
            return value
        if order == natural(value):
            inputs = [self.read(x, natural(x)) for x in value.inputs]
        elif isinstance(op, ANY_ORDER):
            inputs = [
                self._held[x][0] if math.prod(x.shape) == 1 else self.read(x, order)
                for x in value.inputs
            ]
            if isinstance(op, nodes.Gather | nodes.Remap | nodes.Concat):
                op = dataclasses.replace(op, axis=order.index(op.axis))
        else:
            inputs = [self._read_for_reshape(value.inputs[0], order_before_reshape(value, order))]
        return Value(op, inputs, permuted(value.shape, order), name)

    def _read_for_reshape(self, value: Value, order: Shape) -> Value:
        """A reshape does not mind where its input has the axes of size 1."""
        new, held_in = self._held[value]
        held, wanted = ([a for a in axes if value.shape[a] != 1] for axes in (held_in, order))
        return new if held == wanted else self.read(value, order)

    def _name(self, value: Value, order: Shape) -> str:
        """The old value's name for the first new one that holds it, and a new name for others."""
        if value.name in self._given_names:
            return self._new_name(value.name)
        if value.name:
            self._given_names.add(value.name)
            if order != natural(value):
                self.axes[value.name] = order
        return value.name

    def _new_name(self, stem: str) -> str:
        """A name that the old graph lacks, so that nothing is compared with the wrong value."""
        names = (f"{stem}_view_{number}" for number in self._numbers)
        return next(name for name in names if name not in self._old_names)
