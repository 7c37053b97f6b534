"""Builds the graph for one size of the inputs, node by node."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from glconv.arrays import Array
from glconv.errors import Error, ModelError
from glconv.frontend.analysis import values_read
from glconv.frontend.model_file import Node
from glconv.frontend.networks import fits_shaders
from glconv.frontend.registry import Call, Evaluator, Operator, OperatorTable
from glconv.graph import Graph, Value, build
from glconv.graph.graph import check_nodes
from glconv.reference import interpreter


class _Tensor(NamedTuple):
    """Shaders hold floats only, so the type that the format gives a value is kept beside it."""

    value: Value
    dtype: np.dtype[Any]


def _known(array: Array) -> _Tensor:
    return _Tensor(build.constant(array), array.dtype)


def _fold(value: Value, dtype: np.dtype[Any]) -> Array:
    """What a converter built on constants, in the type that the format gives it."""
    array = build.array_of(value)
    if array is None:
        *_, (_, array) = interpreter.evaluate(Graph([], {"": value}), {})
    with np.errstate(all="ignore"):
        return np.asarray(array, dtype)


class Conversion:
    def __init__(
        self, constants: Mapping[str, Array], operators: OperatorTable, evaluator: Evaluator
    ) -> None:
        self._operators = operators
        self._evaluator = evaluator
        self._constants = constants
        self._tensors: dict[str, _Tensor] = {}
        self._inputs: list[Value] = []
        self._exact: list[Value] = []
        self._count = 0

    def add_input(self, name: str, shape: Sequence[int], dtype: str) -> None:
        self._inputs.append(build.placeholder(name, shape))
        self._tensors[name] = _Tensor(self._inputs[-1], np.dtype(dtype))

    def add_node(self, node: Node) -> None:
        try:
            if all(self._is_true(name) == taken for name, taken in node.guards):
                results = self._results(node)
                for position, name in enumerate(node.outputs):
                    if name:
                        self._define(name, results[position])
        except Error as error:
            raise type(error)(f"{node}: {error}") from error
        except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
            shapes = [self._tensors[x].value.shape for x in node.inputs if x in self._tensors]
            raise ModelError(
                f"{node} is not valid on inputs of shapes {shapes}: {error}"
            ) from error

    def dtype(self, name: str) -> np.dtype[Any]:
        return self._tensor(name).dtype

    def graph(self, outputs: Sequence[str]) -> Graph:
        values = {name: self._operand(name) for name in outputs}
        graph = Graph(self._inputs, values).name_values()
        graph.exact = frozenset(value.name for value in self._exact)
        return graph

    def _tensor(self, name: str) -> _Tensor:
        if name not in self._tensors:
            self._define(name, _known(self._constants[name]))
        return self._tensors[name]

    def _array(self, name: str) -> Array | None:
        return build.array_of(self._tensor(name).value)

    def _is_true(self, name: str) -> bool:
        return bool(np.asarray(self._array(name)).item())

    def _operand(self, name: str) -> Value:
        array = self._array(name)
        if array is not None and array.dtype.isbuiltin != 1:  # bfloat16, int4 and the like
            return build.constant(array.astype(np.float32))
        return self._tensor(name).value

    def _define(self, name: str, tensor: _Tensor) -> None:
        """The values inside a node are named after its output, so that a layer leads back to it."""
        self._tensors[name] = tensor
        needs_width = tensor.dtype.kind in "iu" and tensor.dtype.itemsize > 1
        pending = [tensor.value]
        while pending:
            if not (value := pending.pop()).name:
                value.name = name if value is tensor.value else f"{name}/{value.op.label}"
                pending += value.inputs
                self._count += bool(value.inputs)
                if needs_width:
                    self._exact.append(value)
        check_nodes(self._count)

    def _results(self, node: Node) -> list[_Tensor]:
        if node.operator == "If":
            first = 1 if self._is_true(node.inputs[0]) else 1 + len(node.outputs)
            taken = node.inputs[first : first + len(node.outputs)]
            node = dataclasses.replace(node, inputs=[node.inputs[0], *taken])
        names = values_read(node, self._operators)
        arrays = {name: array for name in names if (array := self._array(name)) is not None}
        folds = all(name in arrays for name in names)
        operator = self._operators.of(node)
        results = self._convert(node, operator) if operator else []
        if not folds:
            return results
        is_done = all(build.array_of(result.value) is not None for result in results)
        is_exact = is_done or all(map(fits_shaders, arrays.values()))
        if operator and (is_exact or not self._evaluator.accepts(node)):
            return [_known(_fold(*result)) for result in results]
        return [_known(array) for array in self._evaluator.evaluate(node, arrays)]

    def _convert(self, node: Node, operator: Operator) -> list[_Tensor]:
        positions = operator.positions(node, operator.static)
        static = {
            role: array
            for i, role in positions.items()
            if node.inputs[i] and (array := self._array(node.inputs[i])) is not None
        }
        names = [name for i, name in enumerate(node.inputs) if i not in positions]
        call = Call(node, static, [self.dtype(name) for name in names if name])
        result = operator.convert(call, *(self._operand(name) if name else None for name in names))
        values = [result] if isinstance(result, Value) else result
        return [_Tensor(y, call.other_dtypes.get(i, call.dtype)) for i, y in enumerate(values)]
