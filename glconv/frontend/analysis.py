"""Finds, before any size is known, the nodes to run and the inputs that shape the graph."""

from __future__ import annotations

import graphlib
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from glconv.arrays import Array
from glconv.errors import ModelError, UnsupportedError
from glconv.frontend.model_file import Node
from glconv.frontend.networks import TensorInfo
from glconv.frontend.registry import OperatorTable
from glconv.limits import MAX_RANK

_MOST_SCALES = 2 * MAX_RANK


def in_order(nodes: Sequence[Node], given: Collection[str], outputs: Iterable[str]) -> list[Node]:
    """The nodes on which `outputs` depend, each after those that it reads."""
    makers = {name: node for node in nodes for name in node.outputs}

    def makers_of(names: Iterable[str], reader: object) -> list[Node]:
        wanted = [name for name in names if name and name not in given]
        if missing := [name for name in wanted if name not in makers]:
            raise ModelError(f"{reader} reads {missing[0]!r}, which nothing in the model gives")
        return [makers[name] for name in wanted]

    sources: dict[Node, list[Node]] = {}
    pending = makers_of(outputs, "the graph's output")
    while pending:
        if (node := pending.pop()) not in sources:
            sources[node] = makers_of([*node.inputs, *(name for name, _ in node.guards)], node)
            pending += sources[node]
    try:
        ordered = list(graphlib.TopologicalSorter(sources).static_order())
    except graphlib.CycleError as error:
        raise ModelError(f"the graph has a cycle through {error.args[1][0]}") from None
    used = {*outputs, *(name for node in ordered for name in node.inputs)}
    used.update(name for node in ordered for name, _ in node.guards)
    for node in ordered:
        node.outputs = [name if name in used else "" for name in node.outputs]
    return ordered


def values_read(node: Node, operators: OperatorTable) -> list[str]:
    """The inputs whose values count, and not only their shapes or types."""
    known = operators.of(node)
    unread = known.positions(node, known.unread) if known else ()
    return [name for i, name in enumerate(node.inputs) if name and i not in unread]


def shaping_inputs(node: Node, operators: OperatorTable) -> list[str]:
    """The inputs whose values must be known while compiling."""
    known = operators.of(node)
    names = [node.inputs[i] for i in known.positions(node, known.static)] if known else []
    return [name for name in names if name]


def _is_parameter(info: TensorInfo) -> bool:
    """Whether an input looks like sizes or scales. Folding data would run the model on the CPU."""
    if info.shape is not None and len(info.shape) > 1:
        return False
    if np.dtype(info.dtype).kind in "ib" or info.shape is None:  # `check_static` sees the feed
        return True
    return info.fixed_shape is not None and sum(info.fixed_shape) <= _MOST_SCALES


def check_static(info: TensorInfo, feed: Array) -> None:
    """Refuse data in a static input whose shape the file leaves open."""
    if feed.ndim > 1 or (np.dtype(info.dtype).kind == "f" and feed.size > _MOST_SCALES):
        raise UnsupportedError(
            f"the values of input {info.name!r} shape the graph, so it must be a few sizes or "
            f"scales, not data of shape {feed.shape}"
        )


def static_inputs(
    nodes: Sequence[Node], inputs: Iterable[TensorInfo], operators: OperatorTable
) -> set[str]:
    """The names of the inputs whose values shape the graph."""
    needed: set[str] = set()
    for node in reversed(nodes):
        read = shaping_inputs if needed.isdisjoint(node.outputs) else values_read
        needed.update(read(node, operators))
    return {info.name for info in inputs if info.name in needed and _is_parameter(info)}
