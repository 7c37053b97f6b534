"""Turns a GraphProto into plain nodes and arrays, so that the file's bytes can be dropped."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from glconv.arrays import Array
from glconv.errors import ModelError, UnsupportedError
from glconv.frontend.loops import Loop
from glconv.frontend.model_file import Guards, Node
from glconv.frontend.networks import TensorInfo
from glconv.graph.graph import check_nodes
from glconv.onnx.schemas import attribute_value, schema_of

_STANDARD = ("", "ai.onnx")
_UNNAMED_SIZES = ("", "?", "-1", "None")
_CONSTANT_TYPES = {"value_float": "f4", "value_floats": "f4", "value_int": "i8", "value_ints": "i8"}


def text(name: str | bytes) -> str:
    """A name as a string. Protobuf gives bytes if it is not UTF-8, and those are escaped."""
    return name.decode(errors="backslashreplace") if isinstance(name, bytes) else name


def check_distinct(names: Iterable[str], what: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ModelError(f"the model has {count} {what} named {name!r}")


def describe(value: onnx.ValueInfoProto) -> TensorInfo:
    """Describe an input or an output of the graph."""
    name, tensor = text(value.name), value.type.tensor_type
    if not name:
        raise ModelError("an input or an output of the model has no name")
    try:
        dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type or onnx.TensorProto.FLOAT)
    except KeyError:
        raise ModelError(f"{name!r} has the unknown type {tensor.elem_type}") from None
    kind = value.type.WhichOneof("value") or "tensor_type"
    if kind != "tensor_type" or dtype.isbuiltin != 1 or dtype.kind not in "fiub":
        found = onnx.TensorProto.DataType.Name(tensor.elem_type) if tensor.elem_type else kind
        raise UnsupportedError(
            f"{name!r} is of {found.lower()}, but inputs and outputs must be tensors "
            "of floats, integers or booleans"
        )
    sizes: list[int | str | None] = [
        size.dim_value
        if size.HasField("dim_value") and size.dim_value >= 0
        else (None if size.dim_param in _UNNAMED_SIZES else text(size.dim_param))
        for size in tensor.shape.dim
    ]
    return TensorInfo(name, sizes if tensor.HasField("shape") else None, dtype.name)


class Parsed:
    """A model's nodes and constants. Branches and the bodies of loops lie among the other nodes."""

    def __init__(self, model: onnx.ModelProto, path: Path | None) -> None:
        self._path = path
        self._opset = max(
            (o.version for o in model.opset_import if o.domain in _STANDARD), default=0
        )
        self._count = 0
        self.nodes: list[Node] = []
        self.constants: dict[str, Array] = {}
        self._add_graph(model.graph, {}, ())

    def _add_graph(self, graph: onnx.GraphProto, names: Mapping[str, str], guards: Guards) -> None:
        self._count += len(graph.node)
        check_nodes(self._count)
        weights = [text(tensor.name) for tensor in graph.initializer]
        inputs = [text(x.name) for x in graph.input]
        check_distinct(inputs, "inputs")
        check_distinct(weights, "initializers")
        check_distinct([*{*inputs, *weights}, *_made_in(graph)], "tensors")
        for name, tensor in zip(weights, graph.initializer, strict=True):
            self.constants[names.get(name, name)] = self._array(tensor)
        for proto in graph.node:
            node = self._node(proto, names, guards)
            if node.operator == "Constant" and (array := _constant(node)) is not None:
                self.constants[node.outputs[0]] = array
                continue
            if node.operator == "If" and node.inputs:
                for key, taken in (("then_branch", True), ("else_branch", False)):
                    branch = node.attributes.pop(key, onnx.GraphProto())
                    inner = (*guards, (node.inputs[0], taken))
                    node.inputs += self._add_branch(branch, names, inner)
            if node.operator == "Loop" and node.roles is not None:
                self._add_loop(node, names)
            else:
                self.nodes.append(node)

    def _add_branch(
        self, graph: onnx.GraphProto, names: Mapping[str, str], guards: Guards
    ) -> list[str]:
        """Returns the branch's outputs. Its tensors get a prefix, as branches may share names."""
        own = [*(text(x.name) for x in graph.initializer), *_made_in(graph)]
        names = {**names, **{name: f"branch_{self._count}/{name}" for name in own if name}}
        self._count += 1
        self._add_graph(graph, names, guards)
        return _renamed((output.name for output in graph.output), names)

    def _add_loop(self, node: Node, names: Mapping[str, str]) -> None:
        """Its variables are the round's number, its condition, the carried values, and a sequence
        for each output that lists a value from every round.
        """
        body, prefix = node.attributes.pop("body", onnx.GraphProto()), f"loop_{self._count}/"
        most, goes_on, *carried = [*node.inputs, "", ""][: max(len(node.inputs), 2)]
        inputs = [text(x.name) for x in body.input]
        listed = len(body.output) - 1 - len(carried)
        if len(inputs) != 2 + len(carried) or listed < 0 or node.outputs[len(body.output) - 1 :]:
            raise ModelError(f"the body of {node} does not fit its inputs and outputs")

        def add(operator: str, *sources: str, guards: Guards = node.guards, **options: int) -> str:
            name = f"{prefix}{len(self.nodes)}"
            self.nodes.append(
                Node(operator, node.name, [*sources], [name], options, self._opset, guards=guards)
            )
            return name

        zero, one, always = (prefix + name for name in ("zero", "one", "always"))
        self.constants |= {zero: np.array(0, "i8"), one: np.array(1, "i8"), always: np.array(True)}
        initial = [
            zero,
            goes_on or always,
            *carried,
            *(add("SequenceEmpty") for _ in range(listed)),
        ]
        variables = [add("Identity", name) for name in initial]
        number, condition = variables[:2]
        if most:
            is_due = add("Less", number, most)
            condition = add("And", is_due, condition) if goes_on else is_due
        inner, lists = (*node.guards, (condition, True)), variables[len(inputs) :]
        results = self._add_branch(
            body, {**names, **dict(zip(inputs, variables, strict=False))}, inner
        )
        following = [add("Add", number, one, guards=inner), *results[: len(inputs) - 1]]
        for sequence, item in zip(lists, results[len(inputs) - 1 :], strict=True):
            following.append(add("SequenceInsert", sequence, item, guards=inner))
        finals = [f"{name}/last" for name in variables]
        loop = Loop(condition, initial, variables, following)
        self.nodes.append(loop.node("Loop", node.name, list(finals), node.guards))
        for position, name in enumerate(node.outputs):
            if position < len(carried):
                add("Identity", finals[2 + position])
            else:
                add("ConcatFromSequence", finals[2 + position], axis=0, new_axis=1)
            self.nodes[-1].outputs = [name]

    def _node(self, proto: onnx.NodeProto, names: Mapping[str, str], guards: Guards) -> Node:
        domain = "" if proto.domain in _STANDARD else f"{text(proto.domain)}."
        operator = domain + text(proto.op_type)
        schema = schema_of(operator, self._opset)
        outputs = _renamed(proto.output, names) or [""]
        node = Node(
            operator=operator,
            name=text(proto.name) or outputs[0],
            opset=self._opset,
            inputs=_renamed(proto.input, names),
            outputs=outputs,
            roles=None,
            guards=guards,
        )
        if schema is None:  # it is refused if an output needs it, whatever its attributes are
            return node
        node.roles, node.attributes = schema.inputs, dict(schema.defaults)
        check_distinct((text(a.name) for a in proto.attribute), f"attributes of {node}")
        for attribute in proto.attribute:
            name = text(attribute.name)
            if not name.startswith("__"):  # ONNX leaves these to tools
                schema.check(name, attribute, node)
                value = attribute_value(attribute)
                is_tensor = isinstance(value, onnx.TensorProto)
                node.attributes[name] = self._array(value) if is_tensor else value
        return node

    def _array(self, tensor: onnx.TensorProto) -> Array:
        what, folder = f"tensor {text(tensor.name)!r}", ""
        if onnx.external_data_helper.uses_external_data(tensor):
            for entry in tensor.external_data:
                if entry.key == "location":
                    what += f" from the external weights file {text(entry.value)!r}"
                    folder, entry.value = self._locate(text(entry.value))
        try:
            return numpy_helper.to_array(tensor, folder)
        except (OSError, onnx.checker.ValidationError) as error:
            raise ModelError(f"cannot read {what}: {error}") from error
        except (ValueError, TypeError, KeyError) as error:
            raise ModelError(f"{what} is truncated or damaged: {error}") from error

    def _locate(self, name: str) -> tuple[str, str]:
        """The folder of a file of external weights, and its name there."""
        if self._path is None:
            raise ModelError(
                f"the model has external weights in {name!r}: give it by its path, "
                "so that they can be found beside it"
            )
        folder = self._path.parent
        if not (file := folder / name).exists():
            raise ModelError(
                f"the external weights file {name!r} is missing: "
                f"it must lie beside the model, in {folder.absolute()}"
            )
        # onnx follows no link, lest a model read other files. Download caches link both the model
        # and its weights into one folder, which gives it no more than it could read anyway.
        if (real := file.resolve()).parent == self._path.resolve().parent:
            return str(real.parent), real.name
        return str(folder), name


def _made_in(graph: onnx.GraphProto) -> list[str]:
    return [text(name) for node in graph.node for name in node.output if name]


def _renamed(given: Iterable[str | bytes], names: Mapping[str, str]) -> list[str]:
    return [names.get(name, name) for name in map(text, given)]


def _constant(node: Node) -> Array | None:
    """The value of a Constant node. Sparse tensors and strings give None, and fold later."""
    for key, value in node.attributes.items():
        if key == "value" or key in _CONSTANT_TYPES:
            return np.asarray(value, _CONSTANT_TYPES.get(key))
    return None
