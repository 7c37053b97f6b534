"""Turns a TFLite file into plain nodes and arrays."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from glconv.arrays import Array
from glconv.errors import ModelError, UnsupportedError
from glconv.frontend.loops import Loop
from glconv.frontend.model_file import Guards, ModelFile, Node
from glconv.frontend.networks import TensorInfo
from glconv.graph.graph import check_nodes
from glconv.limits import check_shape
from glconv.tflite import tensors
from glconv.tflite.options import builtin_attributes, custom_attributes
from glconv.tflite.quantised import COPY, QuantisedTensors
from glconv.tflite.schema import name_in, read_model, schema
from glconv.tflite.signatures import signature_names
from glconv.tflite.tensors import listed

_MAX_DEPTH = 32
_EXTERNAL_BUFFER = 10
"""The slot of a tensor's field that the schema of version 2.18 lacks."""


class Parser:
    """The subgraphs that branches and composite operators call lie among the other nodes."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._model = read_model(data)
        self._names: set[str] = set()
        self._count = 0
        self._depth = 0
        self.nodes: list[Node] = []
        self.constants: dict[str, Array] = {}
        self._quantised = QuantisedTensors(self.nodes, self.constants)

    def model_file(self) -> ModelFile:
        main = self._model.subgraphs[0]
        names = self._add_subgraph(main, "", None, ())

        def ports(side: str) -> list[TensorInfo]:
            signed = signature_names(self._model, side)
            return [
                dataclasses.replace(
                    tensors.describe(main.tensors[i], names[i]), signature_name=signed.get(i)
                )
                for i in dict.fromkeys(listed(getattr(main, side)))
            ]

        inputs, outputs = ports("inputs"), ports("outputs")
        if not outputs:
            raise ValueError("it has no outputs")
        return ModelFile(self.nodes, self.constants, inputs, outputs)

    def _add_subgraph(
        self, subgraph: Any, prefix: str, arguments: Sequence[str] | None, guards: Guards
    ) -> list[str]:
        """Returns the names of its tensors. `arguments` take the place of its inputs."""
        self._count += len(subgraph.operators) + 1
        check_nodes(self._count)
        inputs, names = listed(subgraph.inputs), dict[int, str]()
        if arguments is not None:
            names = dict(zip(inputs, arguments, strict=True))
        # Where names clash, the inputs and the outputs keep theirs.
        for number in (*inputs, *listed(subgraph.outputs), *range(len(subgraph.tensors))):
            if number not in names:
                tensor = subgraph.tensors[number]
                names[number] = self._new_name(prefix + _text(tensor.name), number)
                self._add_tensor(tensor, names[number], number in inputs)
        in_order = [names[number] for number in range(len(subgraph.tensors))]
        for operator in subgraph.operators:
            self._add_operator(operator, subgraph.tensors, in_order, guards)
        return in_order

    def _new_name(self, name: str, number: int) -> str:
        while not name or name in self._names:
            name = f"{name or 'tensor'}_{number}"
        self._names.add(name)
        return name

    def _add_tensor(self, tensor: Any, name: str, is_input: bool) -> None:
        self._quantised.describe(name, tensor)
        if is_input:
            return
        data, dtype, shape = (
            self._bytes_of(tensor),
            tensors.dtype_of(tensor),
            tensors.shape_of(tensor),
        )
        if tensor.has_slot(_EXTERNAL_BUFFER):
            raise UnsupportedError(f"tensor {name!r} lies in another file, which is not supported")
        if data.size and (dtype is None or getattr(tensor.quantization, "detailsType", 0)):
            kind = "blockwise quantised" if dtype else tensors.type_name(tensor).lower()
            self.nodes.append(Node(f"a {kind} constant", name, [], [name], roles=None))
        elif data.size:
            self.constants[name] = tensors.values_of(tensor, name, data)
        elif tensor.isVariable or 0 in shape:
            check_shape(shape, f"tensor {name!r}")
            self.constants[name] = np.broadcast_to(np.zeros((), dtype), shape)

    def _bytes_of(self, tensor: Any) -> Array:
        if not tensor.buffer:
            return np.zeros(0, np.uint8)
        buffer = self._model.buffers[tensor.buffer]
        if buffer.offset > 1:  # the weights follow the flatbuffer
            return np.frombuffer(self._data, np.uint8, buffer.size, buffer.offset)
        return np.asarray(() if buffer.data is None else buffer.data, np.uint8)

    def _add_operator(
        self, operator: Any, described: Sequence[Any], names: Sequence[str], guards: Guards
    ) -> None:
        code = self._model.operatorCodes[operator.opcodeIndex]
        kind = name_in(schema.BuiltinOperator, code.builtinCode)
        inputs, outputs = (
            [names[i] if i >= 0 else "" for i in listed(numbers)]
            for numbers in (operator.inputs, operator.outputs)
        )
        if not outputs:
            return
        for name in outputs:
            self.constants.pop(name, None)
        if kind == "CUSTOM":
            kind = _text(code.customCode)
            attributes = custom_attributes(operator, kind)
        else:
            attributes = builtin_attributes(operator)
        result = described[operator.outputs[0]]
        dtype = tensors.dtype_of(result)
        attributes |= {
            "DstT": dtype,
            "output_type": dtype,
            "output_shape": tensors.shape_of(result),
        }
        if kind == "TOPK_V2":
            attributes["output_type"] = tensors.dtype_of(described[operator.outputs[1]])
        elif kind.startswith("NON_MAX_SUPPRESSION"):
            attributes["pad_to_max_output_size"] = True
        self._add_node(
            Node(kind, outputs[0], inputs, outputs, attributes, code.version, guards=guards)
        )

    def _add_node(self, node: Node) -> None:
        if node.operator == "STABLEHLO_COMPOSITE":
            number = node.attributes["decomposition_subgraph_index"]
            node.inputs = self._call(node, number, node.inputs, node.guards)
        elif node.operator == "WHILE":
            node = self._loop(node)
        elif node.operator == "IF":
            condition, *arguments = node.inputs
            node.inputs = [condition]
            for branch, taken in (("then", True), ("else", False)):
                number = node.attributes[f"{branch}_subgraph_index"]
                node.inputs += self._call(
                    node, number, arguments, (*node.guards, (condition, taken))
                )
        else:
            self._quantised.surround(node)
        self.nodes.append(node)
        if (activation := node.attributes.get("activation", "NONE")) != "NONE":
            result, node.outputs[0] = node.outputs[0], f"{node.name}/linear"
            self.nodes.append(
                Node(activation, node.name, [node.outputs[0]], [result], guards=node.guards)
            )

    def _loop(self, node: Node) -> Node:
        variables = [f"{node.name}/variable {i}" for i in range(len(node.inputs))]
        if any(name in self._quantised.steps for name in node.inputs):
            return dataclasses.replace(node, operator="WHILE on quantised tensors", roles=None)
        for source, name in zip(node.inputs, variables, strict=True):
            self.nodes.append(Node(COPY, name, [source], [name], guards=node.guards))
        numbers = [node.attributes[f"{part}_subgraph_index"] for part in ("cond", "body")]
        (condition,) = self._call(node, numbers[0], variables, node.guards)
        following = self._call(node, numbers[1], variables, (*node.guards, (condition, True)))
        loop = Loop(condition, node.inputs, variables, following)
        return loop.node("WHILE", node.name, node.outputs, node.guards)

    def _call(self, node: Node, number: int, arguments: Sequence[str], guards: Guards) -> list[str]:
        """Add a copy of a subgraph, and return the names of its results."""
        if self._depth >= _MAX_DEPTH:
            raise ModelError(f"the model's subgraphs call each other more than {_MAX_DEPTH} deep")
        subgraph = self._model.subgraphs[number]
        for name in arguments:
            self._quantised.real(name, node.guards)  # outside the branch, which may not be taken
        self._depth += 1
        names = self._add_subgraph(subgraph, f"{node.name}/{number}/", arguments, guards)
        self._depth -= 1
        return [names[i] for i in listed(subgraph.outputs)]


def _text(string: bytes | None) -> str:
    return (string or b"").decode(errors="replace")
