"""Turns TensorFlow's Switch and Merge nodes into branches.

A Switch passes its input to one of two outputs. What depends on the other output does not run,
and a Merge gives whichever of its inputs did.
"""

from __future__ import annotations

import graphlib
from collections.abc import Mapping, Sequence

from glconv.errors import ModelError
from glconv.frontend.model_file import Guards, Node


def as_branches(nodes: Sequence[Node], controls: Mapping[Node, Sequence[str]]) -> list[Node]:
    """The nodes with guards, and with an If for each Merge. `controls` are what each waits for."""
    if not any(node.operator == "Switch" for node in nodes):
        return list(nodes)
    makers = {name: node for node in nodes for name in node.outputs}
    reads = {node: [*node.inputs, *controls.get(node, ())] for node in nodes}
    sources = {node: [makers[x] for x in names if x in makers] for node, names in reads.items()}
    try:
        ordered = list(graphlib.TopologicalSorter(sources).static_order())
    except graphlib.CycleError as error:
        raise ModelError(f"the graph has a cycle through {error.args[1][0]}") from None
    guards: dict[str, Guards] = {}
    result: list[Node] = []
    for node in ordered:
        if node.operator == "Merge":
            new = [_merge(node, [guards.get(name, ()) for name in node.inputs])]
        else:
            # What a loop's node reads from its body does not put it in that body.
            outer = loop.initial if (loop := node.attributes.get("loop")) else reads[node]
            node.guards = _joined(node.guards, *(guards.get(name, ()) for name in outer))
            new = _switch(node, makers) if node.operator == "Switch" else [node]
        for added in new:
            guards.update(dict.fromkeys(added.outputs, added.guards))
        result += new
    return result


def _joined(*lists: Guards) -> Guards:
    return tuple(dict.fromkeys(guard for guards in lists for guard in guards))


def _switch(node: Node, makers: Mapping[str, Node]) -> list[Node]:
    data, condition = node.inputs
    while condition in makers and makers[condition].operator == "Identity":
        condition = makers[condition].inputs[0]
    return [
        Node("Identity", name, [data], [name], guards=_joined(node.guards, ((condition, taken),)))
        for name, taken in zip(node.outputs, (False, True), strict=False)
    ]


def _merge(node: Node, guards: Sequence[Guards]) -> Node:
    if len(guards) == 1:
        return Node("Identity", node.name, node.inputs, node.outputs[:1], guards=guards[0])
    if len(guards) == 2 and len(node.outputs) == 1:
        for condition, taken in guards[0]:
            if (condition, not taken) in guards[1]:
                branches = node.inputs if taken else node.inputs[::-1]
                outer = tuple(guard for guard in _joined(*guards) if guard[0] != condition)
                return Node("If", node.name, [condition, *branches], node.outputs, guards=outer)
    return node
