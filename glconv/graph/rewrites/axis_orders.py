"""Chooses the order of axes in which to compute each value, so that transposes cancel.

A value's order is a permutation: what is computed is `value.transpose(order)`. For example, the
values of a channels-last network get the order (0, 3, 1, 2), in which its convolutions work.
"""

from __future__ import annotations

from collections.abc import Sequence

from glconv.arrays import Shape
from glconv.boxes import inverse, matching_axes
from glconv.graph import nodes
from glconv.graph.fuse import ANCHORS
from glconv.graph.graph import Graph
from glconv.graph.value import Value

ANY_ORDER = (nodes.Map, nodes.Reduce, nodes.Gather, nodes.Remap, nodes.Concat)
"""These operations can work in any order, if their inputs come in the same one."""


def natural(value: Value) -> Shape:
    return tuple(range(value.ndim))


def permuted(items: Sequence[int], order: Sequence[int]) -> Shape:
    return tuple(items[axis] for axis in order)


def choose_orders(graph: Graph) -> dict[Value, Shape]:
    """The order of each value but the transposes, which are never computed."""
    orders, fused = _follow_producers(graph)
    _follow_readers(graph, orders, fused)
    return {v: order for v, order in orders.items() if not isinstance(v.op, nodes.Transpose)}


def _follow_producers(graph: Graph) -> tuple[dict[Value, Shape], set[Value]]:
    """Give each value the order of its main input.

    Also returns the products and pools with their epilogues, which fuse only in that order.
    """
    orders: dict[Value, Shape] = {}
    depths: dict[Value, int] = {}
    fused: set[Value] = set()
    for value in graph.values:
        is_anchor = isinstance(value.op, ANCHORS)
        depths[value] = is_anchor + max((depths[x] for x in value.inputs), default=0)
        orders[value] = natural(value)
        continues = False
        if isinstance(value.op, nodes.Transpose):
            orders[value] = permuted(inverse(value.op.permutation), orders[value.inputs[0]])
            continues = value.inputs[0] in fused
        elif isinstance(value.op, ANY_ORDER):
            # Of two branches that meet, the longer one takes what follows as its epilogue.
            main = max(value.inputs, key=lambda x: (x.shape == value.shape, depths[x]))
            if main.ndim == value.ndim:
                orders[value] = orders[main]
            continues = (
                isinstance(value.op, nodes.Map)
                and main in fused
                and main.shape == value.shape
                and all(x is not None and isinstance(x.op, nodes.Map) for x in graph.users[main])
            )
        if continues or (is_anchor and not isinstance(value.op, ANY_ORDER)):
            fused.add(value)
    return orders, fused


def _follow_readers(graph: Graph, orders: dict[Value, Shape], fused: set[Value]) -> None:
    """Change the order of each value that is free to, where its readers agree on one."""
    wishes: dict[Value, set[Shape]] = {value: set() for value in graph.values}

    def wish_as_written(value: Value) -> None:
        # Such a reader gains nothing if a transpose is moved to an earlier place.
        if not isinstance(value.op, nodes.Transpose):
            wishes[value].add(natural(value))

    for value in graph.outputs.values():
        wish_as_written(value)
    for value in reversed(graph.values):
        wish = next(iter(wishes[value])) if len(wishes[value]) == 1 else None
        if isinstance(value.op, nodes.Transpose):
            wishes[value.inputs[0]] |= {permuted(value.op.permutation, w) for w in wishes[value]}
        elif isinstance(value.op, ANY_ORDER):
            if wish is not None and value not in fused:
                orders[value] = wish
            for source in value.inputs:
                if source.ndim == value.ndim:
                    wishes[source].add(orders[value])
        elif isinstance(value.op, nodes.Reshape) and wish and 0 not in value.shape:
            (source,) = value.inputs
            orders[value] = _order_of_reshape(value, wish, orders[source])
            if orders[value] == natural(value):
                wish_as_written(source)
            else:
                wishes[source].add(order_before_reshape(value, orders[value]))
        else:
            for source in value.inputs:
                wish_as_written(source)
            if isinstance(value.op, nodes.Conv | nodes.Pool):
                wishes[value.inputs[0]].add(natural(value.inputs[0]))


def _order_of_reshape(value: Value, wish: Shape, source_order: Shape) -> Shape:
    """An order that keeps together each run of axes that the reshape splits or merges."""
    runs = matching_axes(value.inputs[0].shape, value.shape)
    as_wished = sorted(runs, key=lambda run: wish.index(run[1][0]))
    if [a for _, new in as_wished for a in new] == [a for a in wish if value.shape[a] != 1]:
        return wish
    as_produced = sorted(runs, key=lambda run: source_order.index(run[0][0]))
    if as_produced == runs:
        return natural(value)
    return _with_unit_axes(value, [a for _, new in as_produced for a in new])


def order_before_reshape(value: Value, order: Shape) -> Shape:
    """The order in which the input of a reshape lists its values as the result does in `order`."""
    (source,) = value.inputs
    runs = sorted(matching_axes(source.shape, value.shape), key=lambda run: order.index(run[1][0]))
    return _with_unit_axes(source, [axis for old, _ in runs for axis in old])


def _with_unit_axes(value: Value, others: Sequence[int]) -> Shape:
    """An order in which the axes of size 1 stay where they are, and `others` fill the rest."""
    remaining = iter(others)
    return tuple(axis if size == 1 else next(remaining) for axis, size in enumerate(value.shape))
