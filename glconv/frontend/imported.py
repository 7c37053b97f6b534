"""A model file as a network, which gives a graph for each size of its inputs."""

from __future__ import annotations

import dataclasses
import difflib
from collections.abc import Collection, Mapping, Sequence

from glconv.arrays import Array, Shape
from glconv.errors import ArgumentError, ArgumentTypeError
from glconv.frontend import analysis
from glconv.frontend.conversion import Conversion
from glconv.frontend.model_file import ModelFile
from glconv.frontend.networks import TensorInfo
from glconv.frontend.registry import Evaluator, OperatorTable
from glconv.frontend.support import check_support, convert_all
from glconv.graph import Graph
from glconv.sizes import agree


class ImportedNetwork:
    def __init__(
        self,
        file: ModelFile,
        operators: OperatorTable,
        outputs: Sequence[str] | None = None,
        evaluator: Evaluator | None = None,
    ) -> None:
        """`outputs` cuts the model at these tensors. Inputs that they do not need are dropped."""
        self._file, self._cut = file, outputs
        self._constants = file.constants
        self._operators = operators
        self._evaluator = evaluator or Evaluator()
        self.outputs = file.outputs if outputs is None else _cut_at(file, outputs)
        names = [info.name for info in self.outputs]
        given = {*file.constants, *(info.name for info in file.inputs)}
        self._nodes = analysis.in_order(file.nodes, given, names)
        inputs = file.inputs
        if outputs is not None:
            read = {*names, *(name for node in self._nodes for name in node.inputs)}
            read.update(name for node in self._nodes for name, _ in node.guards)
            inputs = [info for info in inputs if info.name in read]
        static = analysis.static_inputs(self._nodes, inputs, operators)
        check_support(self._nodes, [*file.constants, *static], names, operators, self._evaluator)
        self.inputs: Sequence[TensorInfo] = [
            dataclasses.replace(info, is_static=info.name in static) for info in inputs
        ]

    @property
    def overridable(self) -> Sequence[TensorInfo]:
        return self._file.overridable

    def overriding(self, names: Collection[str]) -> ImportedNetwork:
        """The same network, with these `overridable` constants as further inputs."""
        file = dataclasses.replace(
            self._file,
            constants={name: x for name, x in self._constants.items() if name not in names},
            inputs=[*self._file.inputs, *(x for x in self.overridable if x.name in names)],
            overridable=(),
        )
        return ImportedNetwork(file, self._operators, self._cut, self._evaluator)

    def graph(self, shapes: Mapping[str, Shape], static: Mapping[str, Array]) -> Graph:
        self._check_named_sizes({**shapes, **{name: x.shape for name, x in static.items()}})
        for info in self.inputs:
            if info.is_static:
                analysis.check_static(info, static[info.name])
        known = {x.name: static[x.name].astype(x.dtype) for x in self.inputs if x.is_static}
        conversion = Conversion({**self._constants, **known}, self._operators, self._evaluator)
        for info in self.inputs:
            if not info.is_static:
                conversion.add_input(info.name, shapes[info.name], info.dtype)
        names = [info.name for info in self.outputs]
        convert_all(conversion, self._nodes, names)
        graph = conversion.graph(names)
        # A file may leave its outputs' types out.
        self.outputs = [
            dataclasses.replace(y, dtype=conversion.dtype(y.name).name) for y in self.outputs
        ]
        return graph

    def _check_named_sizes(self, shapes: Mapping[str, Shape]) -> None:
        # An exporter that uses a name twice in one input means no more by it than "open".
        sizes = [(info, info.shape or []) for info in self.inputs]
        loose = {name for _, names in sizes for name in names if names.count(name) > 1}
        first: dict[str, tuple[str, int]] = {}
        for info, names in sizes:
            for name, size in zip(names, shapes[info.name], strict=False):
                if isinstance(name, str) and name not in loose:
                    other, other_size = first.setdefault(name, (info.name, size))
                    if not agree([size], [other_size]):
                        raise ArgumentError(
                            f"the size {name!r} is {other_size} in input {other!r}, "
                            f"but {size} in input {info.name!r}"
                        )


def _cut_at(file: ModelFile, names: Sequence[str]) -> Sequence[TensorInfo]:
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise ArgumentTypeError(f"outputs takes a list of tensors' names, not {names!r}")
    if not names or len(set(names)) < len(names):
        raise ArgumentError(f"outputs must name at least one tensor, and each once, not {names!r}")
    declared = {info.name: info for info in (*file.inputs, *file.outputs)}
    makers = {name: node for node in file.nodes for name in node.outputs if name}
    tensors = {*declared, *makers, *file.constants}
    for name in names:
        if name not in tensors:
            similar = difflib.get_close_matches(name, sorted(tensors))
            hint = f"; the most similar names are {similar}" if similar else ""
            raise ArgumentError(f"outputs names {name!r}, which is no tensor of the model{hint}")
        if name in makers and makers[name].guards:
            raise ArgumentError(f"outputs names {name!r}, which exists only in one branch")
    return [declared.get(name, TensorInfo(name, None)) for name in names]
