"""Turns a GraphProto into plain nodes and arrays, so that the file's bytes can be dropped."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from glconv.arrays import Array
from glconv.errors import ModelError, UnsupportedError
from glconv.frontend.model_file import Guards, Node
from glconv.frontend.networks import TensorInfo
from glconv.graph.graph import check_nodes

_STANDARD = ("", "ai.onnx")
_UNNAMED_SIZES = ("", "?", "-1", "None")
_CONSTANT_TYPES = {"value_float": "f4", "value_floats": "f4", "value_int": "i8", "value_ints": "i8"}


@functools.cache
def _schema(operator: str, opset: int) -> tuple[tuple[str, ...], dict[str, Any]] | None:
    """The names of an operator's inputs, and its attributes' defaults."""
    try:
        schema = onnx.defs.get_schema(operator, opset)
    except onnx.defs.SchemaError:
        return None
    defaults = (attribute.default_value for attribute in schema.attributes.values())
    return tuple(x.name for x in schema.inputs), {a.name: _attribute(a) for a in defaults if a.type}


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = helper.get_attribute_value(attribute)
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def describe(value: onnx.ValueInfoProto) -> TensorInfo:
    """An input or an output of the graph."""
    tensor = value.type.tensor_type
    try:
        dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type or onnx.TensorProto.FLOAT)
    except KeyError:
        raise ModelError(f"{value.name!r} has the unknown type {tensor.elem_type}") from None
    kind = value.type.WhichOneof("value") or "tensor_type"
    if kind != "tensor_type" or dtype.isbuiltin != 1 or dtype.kind not in "fiub":
        found = onnx.TensorProto.DataType.Name(tensor.elem_type) if tensor.elem_type else kind
        raise UnsupportedError(
            f"{value.name!r} is of {found.lower()}, but inputs and outputs must be tensors "
            "of floats, integers or booleans"
        )
    sizes: list[int | str | None] = [
        size.dim_value
        if size.HasField("dim_value") and size.dim_value >= 0
        else (None if size.dim_param in _UNNAMED_SIZES else size.dim_param)
        for size in tensor.shape.dim
    ]
    return TensorInfo(value.name, sizes if tensor.HasField("shape") else None, dtype.name)


class Parsed:
    """A model's nodes and constants. The branches of an If lie among the other nodes."""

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
        for tensor in graph.initializer:
            self.constants[names.get(tensor.name, tensor.name)] = self._array(tensor)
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
            self.nodes.append(node)

    def _add_branch(
        self, graph: onnx.GraphProto, names: Mapping[str, str], guards: Guards
    ) -> list[str]:
        """Two branches may use the same names, so each one's own get a prefix."""
        own = [*(x.name for x in graph.initializer), *(y for n in graph.node for y in n.output)]
        names = {**names, **{name: f"branch_{self._count}/{name}" for name in own if name}}
        self._count += 1
        self._add_graph(graph, names, guards)
        return [names.get(output.name, output.name) for output in graph.output]

    def _node(self, proto: onnx.NodeProto, names: Mapping[str, str], guards: Guards) -> Node:
        is_standard = proto.domain in _STANDARD
        schema = _schema(proto.op_type, self._opset) if is_standard else None
        attributes = dict(schema[1]) if schema else {}
        for attribute in proto.attribute:
            value = _attribute(attribute)
            is_tensor = isinstance(value, onnx.TensorProto)
            attributes[attribute.name] = self._array(value) if is_tensor else value
        outputs = [names.get(name, name) for name in proto.output] or [""]
        return Node(
            operator=proto.op_type if is_standard else f"{proto.domain}.{proto.op_type}",
            name=proto.name or outputs[0],
            opset=self._opset,
            inputs=[names.get(name, name) for name in proto.input],
            outputs=outputs,
            attributes=attributes,
            roles=schema[0] if schema else None,
            guards=guards,
        )

    def _array(self, tensor: onnx.TensorProto) -> Array:
        what, folder = f"tensor {tensor.name!r}", ""
        if onnx.external_data_helper.uses_external_data(tensor):
            for entry in tensor.external_data:
                if entry.key == "location":
                    what += f" from the external weights file {entry.value!r}"
                    folder, entry.value = self._locate(entry.value)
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


def _constant(node: Node) -> Array | None:
    """None for the rare kinds, sparse tensors and strings, which fold like any other node."""
    for key, value in node.attributes.items():
        if key == "value" or key in _CONSTANT_TYPES:
            return np.asarray(value, _CONSTANT_TYPES.get(key))
    return None
