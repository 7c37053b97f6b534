"""Writes small TFLite models."""

from typing import NamedTuple

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

SAME, VALID = schema.Padding.SAME, schema.Padding.VALID
ACTIVATIONS = schema.ActivationFunctionType


class Fed(NamedTuple):
    """Marks an operand as an input of the model. Plain arrays and lists are constants."""

    array: np.ndarray


class Tensor(NamedTuple):
    number: int


def options(kind, **fields):
    table = getattr(schema, f"{kind}OptionsT")()
    assert fields.keys() <= vars(table).keys()
    vars(table).update(fields)
    return table


def narrow(values):
    """Python's numbers as the 32-bit types that models have."""
    array = np.asarray(values)
    is_python = not isinstance(values, np.ndarray | np.generic) and array.dtype.kind in "if"
    return array.astype(f"{array.dtype.kind}4") if is_python else array


class Builder:
    """Builds the main subgraph, or with a `parent` a further one of its model."""

    def __init__(self, parent=None):
        self.model = parent.model if parent else schema.ModelT()
        if not parent:
            self.model.version, self.model.buffers = 3, [schema.BufferT()]
            self.model.subgraphs, self.model.operatorCodes = [], []
        self.number, self.graph, self.feeds = len(self.model.subgraphs), schema.SubGraphT(), {}
        self.graph.tensors, self.graph.operators, self.graph.inputs = [], [], []
        self.model.subgraphs.append(self.graph)

    def __getitem__(self, tensor):
        return self.graph.tensors[tensor.number]

    def tensor(self, shape, dtype, steps=None, name=None):
        """`steps` are the scales, the zero points and their axis."""
        tensor, number = schema.TensorT(), len(self.graph.tensors)
        tensor.name, tensor.shape = name or f"t{number}", list(shape)
        tensor.type = getattr(schema.TensorType, np.dtype(dtype).name.upper())
        if steps:
            scales, zeros = np.broadcast_arrays(np.ravel(steps[0]), steps[1])
            tensor.quantization = given = schema.QuantizationParametersT()
            given.scale, given.zeroPoint = scales.tolist(), zeros.tolist()
            given.quantizedDimension = steps[2] if steps[2:] else 0
        self.graph.tensors.append(tensor)
        return Tensor(number)

    def input(self, array, steps=None, name=None):
        tensor = self.tensor(array.shape, array.dtype, steps, name)
        self.graph.inputs.append(tensor.number)
        self.feeds[self[tensor].name] = array
        return tensor

    def constant(self, values, steps=None):
        array, buffer = narrow(values), schema.BufferT()
        tensor = self.tensor(array.shape, array.dtype, steps)
        buffer.data = np.frombuffer(array.tobytes(), np.uint8)
        self[tensor].buffer = len(self.model.buffers)
        self.model.buffers.append(buffer)
        return tensor

    def _operand(self, x):
        if x is None:
            return -1
        if not isinstance(x, Tensor):
            x = self.input(narrow(x.array)) if isinstance(x, Fed) else self.constant(x)
        return x.number

    def op(self, name, inputs, table=None, dtype="f4", shape=(), steps=None):
        """`table` holds the options, as bytes for a custom operator. `dtype` may list several."""
        code, operator = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        code.version = 2 if name == "BROADCAST_TO" else 1
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        if code.builtinCode == schema.BuiltinOperator.CUSTOM:
            code.customCode, operator.customOptions = name, list(table or b"")
        elif table and hasattr(schema.BuiltinOptions, kind := type(table).__name__[:-1]):
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
            operator.builtinOptions = table
        elif table:
            operator.builtinOptions2Type = getattr(schema.BuiltinOptions2, kind)
            operator.builtinOptions2 = table
        operator.opcodeIndex = len(self.model.operatorCodes)
        operator.inputs = [self._operand(x) for x in inputs]
        outputs = [self.tensor(shape, kind, steps) for kind in dtype.split()]
        operator.outputs = [y.number for y in outputs]
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operator)
        return outputs if outputs[1:] else outputs[0]

    def finish(self, outputs):
        self.graph.outputs = [y.number for y in ([outputs] if type(outputs) is Tensor else outputs)]
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())


def conv_options(kind="Conv2D", stride=(1, 1), padding=SAME, **others):
    return options(kind, strideH=stride[0], strideW=stride[1], padding=padding, **others)


def pool_options(size, stride, padding=SAME, **others):
    return conv_options(
        "Pool2D", stride, padding, filterHeight=size[0], filterWidth=size[1], **others
    )
