"""Collects the nodes of a graph model, with those of the functions that it calls.

The first output of a node has the node's name, and later ones are `name:1`, `name:2` and so on.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from glconv.errors import ModelError
from glconv.frontend.loops import Loop
from glconv.frontend.model_file import Guards, Node
from glconv.graph.graph import check_nodes
from glconv.limits import MAX_NODES
from glconv.tfjs.attributes import read_attributes
from glconv.tfjs.weights import Weights

_LATER_OUTPUTS = {
    ("TopKV2", "indices"): 1,
    ("NonMaxSuppressionV4", "valid_outputs"): 1,
    ("NonMaxSuppressionV5", "selected_scores"): 1,
    ("NonMaxSuppressionV5", "valid_outputs"): 2,
    ("Switch", "output_true"): 1,
}
"""Inside a function an output goes by its role. These are the roles that do not come first."""
_MAX_DEPTH = 32


def tensor_of(reference: str) -> str:
    return reference.removesuffix(":0")


def node_of(tensor: str) -> tuple[str, int]:
    name, colon, position = tensor.rpartition(":")
    return (name, int(position)) if colon and position.isdecimal() else (tensor, 0)


class GraphNodes:
    """Each call of a function, by a branch or a loop too, adds a copy of its nodes."""

    def __init__(self, topology: dict[str, Any], weights: Weights) -> None:
        functions = (topology.get("library") or {}).get("function") or ()
        self._functions = {function["signature"]["name"]: function for function in functions}
        self._weights = weights
        self._weight_names = set(weights.names)
        self._nodes: list[Node] = []
        self._depth = 0
        self.controls: dict[Node, list[str]] = {}
        """The nodes that each node waits for, without reading them."""

    def add(self, protos: Sequence[Any], rename: Callable[[str], str], guards: Guards) -> None:
        for proto in protos:
            references, name = proto.get("input") or (), rename(proto["name"])
            inputs = [rename(tensor_of(x)) for x in references if not x.startswith("^")]
            attributes = read_attributes(proto.get("attr") or {})
            node = Node(proto["op"], name, inputs, [name], attributes, guards=guards)
            if node.operator == "Const":
                self._bind_weight(node, proto["name"])
            elif node.operator == "ConcatV2":
                node.inputs = [inputs[-1], *inputs[:-1]]
            elif node.operator in ("If", "StatelessIf"):
                self._add_branches(node)
            elif node.operator in ("While", "StatelessWhile"):
                node = self._loop(node)
            elif node.operator in ("PartitionedCall", "StatefulPartitionedCall"):
                node.operator, node.inputs = "IdentityN", self._call(node, "f", inputs, guards)
            self.controls[node] = [rename(x[1:]) for x in references if x.startswith("^")]
            self._nodes.append(node)
            check_nodes(len(self._nodes))

    def _bind_weight(self, node: Node, weight: str) -> None:
        """A constant becomes a copy of its weight, so that it can lie in a branch."""
        if weight not in self._weight_names:
            raise ModelError(f"the model's weightsManifest lacks the constant {weight!r}")
        node.operator, node.inputs = "Identity", [self._weights.tensor(weight)]

    def _add_branches(self, node: Node) -> None:
        condition, *arguments = node.inputs
        node.operator, node.inputs = "If", [condition]
        for branch, taken in (("then_branch", True), ("else_branch", False)):
            node.inputs += self._call(node, branch, arguments, (*node.guards, (condition, taken)))
        node.outputs = _outputs(node.name, len(node.inputs) // 2)

    def _loop(self, node: Node) -> Node:
        guards, variables = node.guards, [f"{node.name}/x{i}" for i in range(len(node.inputs))]
        for source, name in zip(node.inputs, variables, strict=True):
            self._nodes.append(Node("IdentityN", name, [source], [name], guards=guards))
        (condition,) = self._call(node, "cond", variables, guards)
        following = self._call(node, "body", variables, (*guards, (condition, True)))
        loop = Loop(condition, node.inputs, variables, following)
        return loop.node("While", node.name, _outputs(node.name, len(variables)), guards)

    def _call(self, node: Node, key: str, arguments: Sequence[str], guards: Guards) -> list[str]:
        """Add a copy of the function that the attribute `key` names, and return its results."""
        if self._depth >= _MAX_DEPTH:
            raise ModelError(f"the model's functions call each other more than {_MAX_DEPTH} deep")
        function = self._functions[node.attributes[key]]
        signature, protos = function["signature"], function.get("nodeDef") or ()
        names = [argument["name"] for argument in signature.get("inputArg", ())]
        given = dict(zip(names, arguments, strict=True))
        operators = {proto["name"]: proto["op"] for proto in protos}

        def rename(reference: str) -> str:
            name, *rest = reference.split(":")
            if name in given:
                return given[name]
            role = rest.pop(0) if rest and not rest[0].isdecimal() else ""
            position = _LATER_OUTPUTS.get((operators[name], role), 0) + (
                int(rest[0]) if rest else 0
            )
            return _outputs(f"{node.name}/{key}/{name}", position + 1)[-1]

        self._depth += 1
        self.add(protos, rename, guards)
        self._depth -= 1
        return [rename(function["ret"][result["name"]]) for result in signature["outputArg"]]

    def add_aliases(self, aliases: Mapping[str, str]) -> None:
        """Give tensors further names. One that names no node is left for the cut to refuse."""
        nodes = {node.name for node in self._nodes}
        for alias, tensor in aliases.items():
            if alias != tensor and (node_of(tensor)[0] in nodes or ":" not in alias):
                self._nodes.append(Node("Identity", alias, [tensor], [alias]))

    def finish(self, wanted: Sequence[str]) -> list[Node]:
        """Give each node the outputs that are read, as the file does not list them."""
        counts: dict[str, int] = defaultdict(int)
        for tensor in (*wanted, *(x for node in self._nodes for x in node.inputs)):
            name, position = node_of(tensor)
            counts[name] = max(counts[name], position + 1)
        for node in self._nodes:
            if counts[node.name] > len(node.outputs):
                node.outputs = _outputs(node.name, counts[node.name])
        return self._nodes


def _outputs(name: str, count: int) -> list[str]:
    return [name, *(f"{name}:{position}" for position in range(1, min(count, MAX_NODES)))]
