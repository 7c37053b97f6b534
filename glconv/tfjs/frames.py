"""Turns the cycles that TensorFlow writes for a while loop into loops.

A variable comes in by an Enter node and meets its next value, a NextIteration, in a Merge. A Switch
on the LoopCond then sends it to the body or to an Exit. The Enter nodes name their loop, or frame.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from glconv.frontend.loops import Loop
from glconv.frontend.model_file import Node

_COPIES = ("Enter", "Exit", "LoopCond", "NextIteration")


def as_loops(nodes: Sequence[Node]) -> list[Node]:
    """Changes `nodes` in place, and returns them with a new node for each loop."""
    makers = {name: node for node in nodes for name in node.outputs}
    frames: dict[str, list[Node]] = defaultdict(list)
    for node in nodes:
        sources = [makers[name] for name in node.inputs] if node.operator == "Merge" else []
        if [source.operator for source in sources] == ["Enter", "NextIteration"]:
            frames[sources[0].attributes["frame_name"]].append(node)
    conditions = {
        node.inputs[0]: node.inputs[1]
        for node in nodes
        if node.operator == "Switch" and _is_made_by(node.inputs[1], "LoopCond", makers)
    }
    loops = []
    for frame, heads in frames.items():
        variables = [head.name for head in heads]
        initial, following = ([head.inputs[i] for head in heads] for i in (0, 1))
        (condition,) = {conditions[name] for name in variables if name in conditions}
        loop = Loop(condition, initial, variables, following)
        loops.append(loop.node("While", frame, [f"{name}/last" for name in variables]))
        for head in heads:
            head.operator, head.inputs = "IdentityN", head.inputs[:1]
    for node in nodes:
        if node.operator == "Exit":
            node.inputs = [f"{makers[node.inputs[0]].inputs[0]}/last"]
        if node.operator in _COPIES:
            node.operator = "Identity"
    return [*nodes, *loops]


def _is_made_by(tensor: str, operator: str, makers: dict[str, Node]) -> bool:
    return tensor in makers and makers[tensor].operator == operator
