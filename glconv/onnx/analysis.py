"""Finds, before any size is known, the nodes to run, what folds, and what cannot be built."""

from __future__ import annotations

import graphlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from glconv.frontend.networks import TensorInfo
from glconv.limits import MAX_RANK
from glconv.onnx.errors import ModelError, UnsupportedError
from glconv.onnx.operators import OPERATORS
from glconv.onnx.parsing import Node

_NEVER_FOLDED = ("Random", "Bernoulli", "Multinomial", "Loop", "Scan", "SequenceMap")
_NAMES_SHOWN = 5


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
    for node in ordered:
        node.outputs = [name if name in used else "" for name in node.outputs]
    return ordered


def values_read(node: Node) -> list[str]:
    """The inputs whose values count, and not only their shapes or types."""
    known = OPERATORS.get(node.operator)
    unread = known.positions(node, known.unread) if known else ()
    return [name for i, name in enumerate(node.inputs) if name and i not in unread]


def _shaping(node: Node) -> list[str]:
    known = OPERATORS.get(node.operator)
    names = [node.inputs[i] for i in known.positions(node, known.static)] if known else []
    return [name for name in names if name]


def _is_parameter(info: TensorInfo) -> bool:
    """Whether an input looks like sizes or scales. Folding data would run the model on the CPU."""
    if info.shape is not None and len(info.shape) > 1:
        return False
    if np.dtype(info.dtype).kind in "ib":
        return True
    return info.fixed_shape is not None and sum(info.fixed_shape) <= 2 * MAX_RANK


def static_inputs(nodes: Sequence[Node], inputs: Iterable[TensorInfo]) -> set[str]:
    """The names of the inputs whose values shape the graph."""
    needed: set[str] = set()
    for node in reversed(nodes):
        needed.update(_shaping(node) if needed.isdisjoint(node.outputs) else values_read(node))
    return {info.name for info in inputs if info.name in needed and _is_parameter(info)}


def check_support(nodes: Sequence[Node], given: Iterable[str]) -> None:
    """Raise one error for all nodes that neither fold nor run. `given` are known already."""
    known = set(given)
    refused: dict[str, list[str]] = defaultdict(list)
    for node in nodes:
        folds = known.issuperset(values_read(node)) and not node.operator.startswith(_NEVER_FOLDED)
        folds = folds and node.roles is not None
        if folds:
            known.update(node.outputs)
        if node.roles is None or (operator := OPERATORS.get(node.operator)) is None:
            if not folds:
                refused[node.operator].append(node.name)
        elif reason := operator.refuses(node):
            refused[f"{node.operator} {reason}"].append(node.name)
        elif not known.issuperset(_shaping(node)):
            refused[f"{node.operator} with a shape that depends on the data"].append(node.name)
    if refused:
        lines = [f"  {what} ({len(names)}): {_some(names)}" for what, names in refused.items()]
        count = sum(map(len, refused.values()))
        raise UnsupportedError(
            "\n".join([f"glconv does not support {count} of the model's nodes:", *sorted(lines)])
        )


def _some(names: Sequence[str]) -> str:
    more = f", and {len(names) - _NAMES_SHOWN} more" if names[_NAMES_SHOWN:] else ""
    return ", ".join(map(repr, names[:_NAMES_SHOWN])) + more
