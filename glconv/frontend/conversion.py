"""Builds the graph for some sizes of the inputs, which may be open, node by node."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from glconv.arrays import Array
from glconv.errors import Error, LimitError, ModelError, UnsupportedError
from glconv.frontend.analysis import values_read
from glconv.frontend.builders import integers
from glconv.frontend.model_file import Node
from glconv.frontend.networks import fits_shaders
from glconv.frontend.registry import Call, Evaluator, Operator, OperatorTable
from glconv.frontend.sequences import SEQUENCE, check_no_sequences
from glconv.frontend.shape_arithmetic import as_value, in_type, numbers_in
from glconv.graph import Graph, Value, build, counts, facts, nodes
from glconv.graph.checks import exactly
from glconv.graph.graph import check_nodes
from glconv.graph.origins import computed
from glconv.reference import interpreter
from glconv.sizes.dims import building, is_open


class _Tensor(NamedTuple):
    """Shaders hold floats only, so the type that the format gives a value is kept beside it."""

    value: Value
    dtype: np.dtype[Any]
    exact: Value | None = None
    """A slower way to compute whole numbers, if `value` is right only to a float's precision."""
    sizes: Array | None = None
    """Its numbers, if they are settled by the open sizes. Some of them are `Dim`s."""

    @property
    def may_be_large(self) -> bool:
        """Whether its type has whole numbers that floats round."""
        return self.dtype.kind in "iu" and self.dtype.itemsize >= 4


def _known(array: Array) -> _Tensor:
    return _Tensor(build.constant(array), array.dtype)


def _fold(tensor: _Tensor) -> Array:
    """What a converter built on constants, in the type that the format gives it."""
    array = build.array_of(tensor.value)
    if array is None:
        (array,) = interpreter.outputs(counts.at_capacity(Graph([], {"": tensor.value})), {})
    with np.errstate(all="ignore"):
        return np.asarray(array, tensor.dtype)


def _folded(tensor: _Tensor) -> _Tensor:
    """Weights keep their origin, unless their type rounds or wraps what it gives."""
    if tensor.dtype == SEQUENCE:
        return tensor
    array, source = _fold(tensor), build.array_of(tensor.value)
    keeps_values = array.dtype in (np.float32, np.float64) or source is array
    if not keeps_values or any(map(counts.counts_in, Graph([], {"": tensor.value}).values)):
        return _known(array)
    return _Tensor(computed(array, tensor.value), array.dtype)


def _of_sizes(tensor: _Tensor) -> _Tensor:
    """What a converter built on open sizes. What they do not settle is left to the device."""
    if (numbers := numbers_in(tensor.value if tensor.exact is None else tensor.exact)) is None:
        return tensor
    numbers = in_type(numbers, tensor.dtype)
    value = as_value(numbers, tensor.dtype)
    return _Tensor(value, tensor.dtype, sizes=numbers if is_open(*numbers.flat) else None)


class Conversion:
    def __init__(
        self, constants: Mapping[str, Array], operators: OperatorTable, evaluator: Evaluator
    ) -> None:
        self._operators = operators
        self._evaluator = evaluator
        self._constants = constants
        self._tensors: dict[str, _Tensor] = {}
        self._inputs: list[Value] = []
        self._checked: dict[str, Value] = {}
        self._twins: set[Value] = set()
        """The real twins of quantised tensors, while no tensor of the model has named them."""
        self._counted: dict[Value, Array] = {}
        """The counts that stand for the numbers which static inputs have taken from the data."""
        self._count = 0

    def add_input(self, name: str, shape: Sequence[int], dtype: str) -> None:
        self._inputs.append(build.placeholder(name, shape))
        self._define(name, _Tensor(self._inputs[-1], np.dtype(dtype)))

    def add_node(self, node: Node) -> None:
        try:
            with building(str(node)):
                results = self._results(node) if self.runs(node) else []
            for position, name in enumerate(node.outputs if results else ()):
                if name:
                    self._define(name, results[position])
        except Error as error:
            raise type(error)(f"{node}: {error}") from error
        except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
            shapes = [self._tensors[x].value.shape for x in node.inputs if x in self._tensors]
            raise ModelError(
                f"{node} is not valid on inputs of shapes {shapes}: {error}"
            ) from error

    def runs(self, node: Node) -> bool:
        """Whether the branches that `node` lies in are taken."""
        return all(self.is_true(name) == taken for name, taken in node.guards)

    def copy(self, sources: Sequence[str], names: Sequence[str]) -> None:
        """Give tensors further names, all at once. A loop gives a name anew in each round."""
        for name, tensor in zip(names, [*map(self._tensor, sources)], strict=False):
            self._define(name, tensor)

    def dtype(self, name: str) -> np.dtype[Any]:
        return self._tensor(name).dtype

    def known_names(self) -> set[str]:
        """The tensors so far whose values are known while compiling."""
        return {name for name in self._tensors if self.known(name) is not None}

    def graph(self, outputs: Sequence[str]) -> Graph:
        values = {
            name: self._operand(name) if self.known(name) is not None else self._whole(name, True)
            for name in outputs
        }
        check_no_sequences(graph := Graph(self._inputs, values))
        return counts.at_capacity(graph).name_values()

    def _tensor(self, name: str) -> _Tensor:
        if name not in self._tensors:
            self._define(name, _known(self._constants[name]))
        return self._tensors[name]

    def known(self, name: str) -> Array | None:
        """The values of a tensor, if it is a constant."""
        return build.array_of(self._tensor(name).value)

    def is_settled(self, name: str) -> bool:
        """Whether a tensor's values are known while compiling, if only from the open sizes."""
        return self.known(name) is not None or self._tensor(name).sizes is not None

    def is_true(self, name: str) -> bool:
        return bool(self._static(name).item())

    def _operand(self, name: str) -> Value:
        array = self.known(name)
        if array is not None and array.dtype.isbuiltin != 1:  # bfloat16, int4 and the like
            return build.constant(array.astype(np.float32))
        return self._tensor(name).value

    def _static(self, name: str) -> Array:
        """The values of a tensor that shapes the graph. They are `Dim`s unless it is a constant."""
        tensor = self._tensor(name)
        if self.known(name) is not None:
            return _fold(tensor)
        numbers = tensor.sizes
        if numbers is None and tensor.dtype.kind in "iu":
            numbers = numbers_in(tensor.value, self._counted)
        if numbers is None:
            raise UnsupportedError(f"it needs the values of {name!r} while compiling")
        return numbers

    def _fixed(self, name: str) -> Array:
        """As `_static`, for a reader that takes no `Dim`."""
        if (known := self.known(name)) is not None:
            return known
        return self._static(name).astype(self.dtype(name))

    def _whole(self, name: str, is_output: bool = False) -> Value:
        """An operand that holds exactly the format's whole numbers, or else fails the run."""
        value, _, exact, _ = tensor = self._tensor(name)
        if not tensor.may_be_large:
            return self._operand(name)
        if (array := self.known(name)) is not None:
            integers.check_constant(array, repr(name))
            return value
        if name not in self._checked:
            what = f"output {name!r}" if is_output else f"its input {name!r}"
            self._checked[name] = exactly(value if exact is None else exact, what)
        return self._checked[name]

    def _define(self, name: str, tensor: _Tensor) -> None:
        """The values inside a node are named after its output, so that a layer leads back to it."""
        self._tensors[name] = tensor
        self._checked.pop(name, None)
        integers.assume_type(tensor.value, tensor.dtype)
        needs_width = tensor.dtype.kind in "iu" and tensor.dtype.itemsize > 1
        pending = [tensor.value] if tensor.exact is None else [tensor.exact, tensor.value]
        if tensor.value in self._twins:
            self._twins.remove(tensor.value)
            tensor.value.name = name
        if isinstance(op := tensor.value.op, nodes.Quantise) and not (twin := op.twin).name:
            self._twins.add(twin)
            twin.name = f"{name}/real"
            pending += twin.inputs
        while pending:
            if not (value := pending.pop()).name:
                value.name = name if value is tensor.value else f"{name}/{value.op.label}"
                if needs_width:
                    facts.WIDE.add(value)
                pending += [*value.inputs, *(x.source for x in counts.counts_in(value))]
                self._count += bool(value.inputs)
        check_nodes(self._count)

    def _results(self, node: Node) -> list[_Tensor]:
        if node.operator in ("If", "IF"):
            first = 1 if self.is_true(node.inputs[0]) else 1 + len(node.outputs)
            taken = node.inputs[first : first + len(node.outputs)]
            node = dataclasses.replace(node, inputs=[node.inputs[0], *taken])
        names = values_read(node, self._operators)
        operator = self._operators.of(node)
        if operator and not all(map(self.is_settled, names)):
            return self._convert_exactly(node, operator)
        tensors = [self._tensor(name) for name in node.inputs if name]
        if operator and any(x.sizes is not None or is_open(*x.value.shape) for x in tensors):
            return [_of_sizes(y) for y in self._convert(node, operator, self._operand)]
        arrays = {name: self._fixed(name) for name in names}
        results = self._convert(node, operator, self._operand) if operator else []
        is_done = all(build.array_of(result.value) is not None for result in results)
        is_exact = is_done or all(map(fits_shaders, arrays.values()))
        can_evaluate = self._evaluator.accepts(node)
        if operator and (is_exact or not can_evaluate):
            try:
                return [_folded(result) for result in results]
            except LimitError:  # the evaluator's whole numbers have no such limit
                if not can_evaluate:
                    raise
        return [_known(array) for array in self._evaluator.evaluate(node, arrays)]

    def _convert_exactly(self, node: Node, operator: Operator) -> list[_Tensor]:
        """Large whole numbers may be rounded on their way into floats, but nowhere else."""
        results = self._convert(node, operator, self._operand)
        gives_floats = all(result.dtype.kind not in "iub" for result in results)
        inputs = [self._tensor(name) for name in node.inputs if name]
        if gives_floats or not any(
            x.may_be_large and build.array_of(x.value) is None for x in inputs
        ):
            return results

        def operand(name: str) -> Value:
            value, _, exact, _ = self._tensor(name)
            is_moved = exact is None and all(_only_moves(y.value, value) for y in results)
            return self._operand(name) if is_moved else self._whole(name)

        return self._convert(node, operator, operand)

    def _convert(
        self, node: Node, operator: Operator, operand: Callable[[str], Value]
    ) -> list[_Tensor]:
        positions = operator.positions(node, operator.static)
        static = {role: node.inputs[i] for i, role in positions.items() if node.inputs[i]}
        names = [name for i, name in enumerate(node.inputs) if i not in positions]
        arrays = {role: self._static(name) for role, name in static.items()}
        call = Call(node, arrays, [self.dtype(name) for name in names if name])
        call.static_dtypes = {role: self.dtype(name) for role, name in static.items()}
        result = operator.convert(call, *(operand(name) if name else None for name in names))
        values = [result] if isinstance(result, Value) else result
        return [
            _Tensor(y, call.other_dtypes.get(i, call.dtype), call.exact)
            for i, y in enumerate(values)
        ]


def _only_moves(result: Value, source: Value) -> bool:
    while result is not source and isinstance(result.op, (*nodes.VIEWS, nodes.Take)):
        result = result.inputs[0]
    return result is source or not result.inputs
