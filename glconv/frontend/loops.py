"""Unrolls loops whose conditions are known while compiling, such as one over the batch.

The nodes of a loop's first round lie among the model's others. They start from the loop's
variables, which are copies of its initial values, and those of the body have the condition as a
guard. The loop's own node comes after them, and gives the variables' last values.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from glconv.errors import LimitError, UnsupportedError
from glconv.frontend.conversion import Conversion
from glconv.frontend.model_file import Guards, Node

MAX_ROUNDS = 1024


class Loop(NamedTuple):
    """Names of tensors. Each list has an entry for each variable."""

    condition: str
    initial: Sequence[str]
    variables: Sequence[str]
    following: Sequence[str]
    """What one round makes of the variables."""

    def node(self, operator: str, name: str, outputs: list[str], guards: Guards = ()) -> Node:
        inputs = [self.condition, *self.initial, *self.variables, *self.following]
        return Node(operator, name, inputs, outputs, {"loop": self}, guards=guards)


def add_node(conversion: Conversion, nodes: Sequence[Node], position: int) -> None:
    """Convert one of `nodes`, which are in order. A loop converts some before it again."""
    node = nodes[position]
    if not isinstance(loop := node.attributes.get("loop"), Loop):
        conversion.add_node(node)
    elif conversion.runs(node):
        _unroll(conversion, node, loop, _depending_on(loop, nodes[:position]))


def _depending_on(loop: Loop, nodes: Sequence[Node]) -> list[Node]:
    """The nodes that each round converts again. With an inner loop come all of its own."""
    changing, found = set(loop.variables), set[Node]()
    for position, node in enumerate(nodes):
        if not changing.isdisjoint([*node.inputs, *(name for name, _ in node.guards)]):
            changing.update(filter(None, node.outputs))
            found.add(node)
            if isinstance(inner := node.attributes.get("loop"), Loop):
                found.update(_depending_on(inner, nodes[:position]))
    return [node for node in nodes if node in found]


def _unroll(conversion: Conversion, node: Node, loop: Loop, body: Sequence[Node]) -> None:
    values = loop.initial
    for _ in range(MAX_ROUNDS + 1):
        conversion.copy(values, loop.variables)
        for position, member in enumerate(body):
            is_guarded = (loop.condition, True) in member.guards
            if is_guarded and not conversion.is_settled(loop.condition):
                break
            add_node(conversion, body, position)
        if not conversion.is_settled(loop.condition):
            raise UnsupportedError(f"{node}: its condition depends on the data")
        if not conversion.is_true(loop.condition):
            conversion.copy(loop.variables, node.outputs)
            return
        values = loop.following
    raise LimitError(f"{node} runs more than {MAX_ROUNDS:,} times, which is the limit")
