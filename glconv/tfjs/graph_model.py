"""Reads a TensorFlow.js graph model, and names its inputs and outputs by its signature."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from glconv.errors import UnsupportedError
from glconv.frontend.model_file import ModelFile
from glconv.frontend.networks import TensorInfo
from glconv.frontend.tensorflow.dilation import restore_dilations
from glconv.tfjs.attributes import dtype_of, read_attributes, shape_of
from glconv.tfjs.frames import as_loops
from glconv.tfjs.graph_nodes import GraphNodes, node_of, tensor_of
from glconv.tfjs.switches import as_branches
from glconv.tfjs.weights import Weights

_CONVOLUTIONS = (
    "Conv2D",
    "DepthwiseConv2dNative",
    "FusedDepthwiseConv2dNative",
    "_FusedConv2D",
)


def parse(description: dict[str, Any], weights: Weights, cut: Sequence[str]) -> ModelFile:
    """`cut` are the tensors that the caller wants as outputs, if not the model's own."""
    topology, metadata = description["modelTopology"], description.get("userDefinedMetadata") or {}
    signature = metadata.get("signature") or description.get("signature") or {}
    protos = {proto["name"]: proto for proto in topology["node"]}
    inputs = _ports(signature.get("inputs"), protos) or {
        name: {"name": name} for name, proto in protos.items() if proto["op"] == "Placeholder"
    }
    outputs = _ports(signature.get("outputs"), protos) or _unread(protos)
    public = {name: tensor_of(port["name"]) for name, port in (inputs | outputs).items()}
    # A signature may give one tensor a name that another node has.
    hidden = {name: f"{name}/node" for name, tensor in public.items() if name != tensor}
    fed = {public[name]: name for name in inputs}

    def rename(name: str) -> str:
        return fed.get(name) or hidden.get(name, name)

    graph = GraphNodes(topology, weights)
    graph.add([p for p in protos.values() if p["name"] not in fed], rename, ())
    aliases = {name: rename(public[name]) for name in outputs}
    aliases |= {name: rename(tensor_of(name)) for name in cut if name not in public}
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


def _ports(entries: Mapping[str, Any] | None, protos: Mapping[str, Any]) -> dict[str, Any]:
    """The entries of a signature that are in the graph. TensorFlow.js ignores the others too."""
    return {
        tensor_of(key): port
        for key, port in (entries or {}).items()
        if node_of(port["name"])[0] in protos
    }


def _unread(protos: Mapping[str, Any]) -> dict[str, Any]:
    read = {node_of(x.lstrip("^"))[0] for proto in protos.values() for x in proto.get("input", ())}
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
