"""Turns a TensorFlow.js graph model into plain nodes.

The first output of a node has the node's name, and later ones are `name:1`, `name:2` and so on.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from glconv.errors import ModelError, UnsupportedError
from glconv.frontend.loops import Loop
from glconv.frontend.model_file import Guards, ModelFile, Node
from glconv.frontend.networks import TensorInfo
from glconv.frontend.tensorflow.dilation import restore_dilations
from glconv.graph.graph import check_nodes
from glconv.limits import MAX_NODES
from glconv.tfjs.attributes import dtype_of, read_attributes, shape_of
from glconv.tfjs.frames import as_loops
from glconv.tfjs.switches import as_branches
from glconv.tfjs.weights import Weights

_CONVOLUTIONS = (
    "Conv2D",
    "DepthwiseConv2dNative",
    "FusedDepthwiseConv2dNative",
    "_FusedConv2D",
)
_LATER_OUTPUTS = {
    ("TopKV2", "indices"): 1,
    ("NonMaxSuppressionV4", "valid_outputs"): 1,
    ("NonMaxSuppressionV5", "selected_scores"): 1,
    ("NonMaxSuppressionV5", "valid_outputs"): 2,
    ("Switch", "output_true"): 1,
}
"""Inside a function an output goes by its role. These are the roles that do not come first."""
_MAX_DEPTH = 32


def parse(description: dict[str, Any], weights: Weights, cut: Sequence[str]) -> ModelFile:
    """`cut` are the tensors that the caller wants as outputs, if not the model's own."""
    topology, metadata = description["modelTopology"], description.get("userDefinedMetadata") or {}
    signature = metadata.get("signature") or description.get("signature") or {}
    protos = {proto["name"]: proto for proto in topology["node"]}
    inputs = _ports(signature.get("inputs"), protos) or {
        name: {"name": name} for name, proto in protos.items() if proto["op"] == "Placeholder"
    }
    outputs = _ports(signature.get("outputs"), protos) or _unread(protos)
    public = {name: _tensor(port["name"]) for name, port in (inputs | outputs).items()}
    # A signature may give one tensor a name that another node has.
    hidden = {name: f"{name}/node" for name, tensor in public.items() if name != tensor}
    fed = {public[name]: name for name in inputs}

    def rename(name: str) -> str:
        return fed.get(name) or hidden.get(name, name)

    graph = _Graph(topology, weights)
    graph.add([p for p in protos.values() if p["name"] not in fed], rename, ())
    aliases = {name: rename(public[name]) for name in outputs}
    aliases |= {name: rename(_tensor(name)) for name in cut if name not in public}
    graph.add_aliases(aliases)
    nodes = as_branches(as_loops(graph.finish([*aliases.values()])), graph.controls)
    kept = cut or list(outputs)
    restore_dilations(
        nodes, weights.constants, kept, "SpaceToBatchND", _CONVOLUTIONS, "BatchToSpaceND"
    )
    return ModelFile(
        nodes,
        weights.constants,
        [_input(name, port, protos[public[name]]) for name, port in inputs.items()],
        [_output(name, port) for name, port in outputs.items()],
    )


def _tensor(reference: str) -> str:
    return reference.removesuffix(":0")


def _node_of(tensor: str) -> tuple[str, int]:
    name, colon, position = tensor.rpartition(":")
    return (name, int(position)) if colon and position.isdecimal() else (tensor, 0)


def _ports(entries: Mapping[str, Any] | None, protos: Mapping[str, Any]) -> dict[str, Any]:
    """The entries of a signature that are in the graph. TensorFlow.js ignores the others too."""
    return {
        _tensor(key): port
        for key, port in (entries or {}).items()
        if _node_of(port["name"])[0] in protos
    }


def _unread(protos: Mapping[str, Any]) -> dict[str, Any]:
    read = {_node_of(x.lstrip("^"))[0] for proto in protos.values() for x in proto.get("input", ())}
    return {name: {"name": name} for name in protos if name not in read}


def _input(name: str, port: dict[str, Any], proto: dict[str, Any]) -> TensorInfo:
    """The node counts before the signature, as TensorFlow.js checks a feed against the node."""
    attributes = read_attributes(proto.get("attr") or {})
    dtype = attributes.get("dtype") or dtype_of(port.get("dtype", "DT_FLOAT"))
    if dtype == "object":
        raise UnsupportedError(f"input {name!r} must be a tensor of floats, integers or booleans")
    shape = attributes["shape"] if "shape" in attributes else shape_of(port.get("tensorShape"))
    return TensorInfo(name, shape, dtype)


def _output(name: str, port: dict[str, Any]) -> TensorInfo:
    dtype = dtype_of(port.get("dtype", "DT_FLOAT"))
    shape = shape_of(port.get("tensorShape") or None)
    return TensorInfo(name, shape, "float32" if dtype == "object" else dtype)


class _Graph:
    """Collects nodes. The functions that branches call lie among the others."""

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
            inputs = [rename(_tensor(x)) for x in references if not x.startswith("^")]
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
            if alias != tensor and (_node_of(tensor)[0] in nodes or ":" not in alias):
                self._nodes.append(Node("Identity", alias, [tensor], [alias]))

    def finish(self, wanted: Sequence[str]) -> list[Node]:
        """Give each node the outputs that are read, as the file does not list them."""
        counts: dict[str, int] = defaultdict(int)
        for tensor in (*wanted, *(x for node in self._nodes for x in node.inputs)):
            name, position = _node_of(tensor)
            counts[name] = max(counts[name], position + 1)
        for node in self._nodes:
            if counts[node.name] > len(node.outputs):
                node.outputs = _outputs(node.name, counts[node.name])
        return self._nodes


def _outputs(name: str, count: int) -> list[str]:
    return [name, *(f"{name}:{position}" for position in range(1, min(count, MAX_NODES)))]
