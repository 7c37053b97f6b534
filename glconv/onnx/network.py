"""An ONNX model as a network, which gives a graph for each size of its inputs."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence

from glconv.arrays import Array, Shape
from glconv.errors import ArgumentError
from glconv.frontend.networks import Network, TensorInfo
from glconv.graph import Graph
from glconv.onnx import analysis
from glconv.onnx.conversion import Conversion
from glconv.onnx.parsing import Parsed, describe
from glconv.onnx.reading import Source, read


def load(source: Source) -> Network:
    """Read an ONNX model from a path, bytes or a ModelProto, and check that glconv supports it."""
    return OnnxNetwork(source)


class OnnxNetwork:
    def __init__(self, source: Source) -> None:
        model, path = read(source)
        parsed = Parsed(model, path)
        self._constants = parsed.constants
        # Older files list their weights among the inputs too.
        inputs = [describe(x) for x in model.graph.input if x.name not in parsed.constants]
        self.outputs: Sequence[TensorInfo] = [describe(y) for y in model.graph.output]
        given = {*parsed.constants, *(info.name for info in inputs)}
        self._nodes = analysis.in_order(parsed.nodes, given, [y.name for y in self.outputs])
        static = analysis.static_inputs(self._nodes, inputs)
        analysis.check_support(self._nodes, [*parsed.constants, *static])
        self.inputs: Sequence[TensorInfo] = [
            dataclasses.replace(info, is_static=info.name in static) for info in inputs
        ]

    def graph(self, shapes: Mapping[str, Shape], static: Mapping[str, Array]) -> Graph:
        self._check_named_sizes({**shapes, **{name: x.shape for name, x in static.items()}})
        known = {x.name: static[x.name].astype(x.dtype) for x in self.inputs if x.is_static}
        conversion = Conversion({**self._constants, **known})
        for info in self.inputs:
            if not info.is_static:
                conversion.add_input(info.name, shapes[info.name], info.dtype)
        for node in self._nodes:
            conversion.add_node(node)
        graph = conversion.graph([info.name for info in self.outputs])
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
                    if size != other_size:
                        raise ArgumentError(
                            f"the size {name!r} is {other_size} in input {other!r}, "
                            f"but {size} in input {info.name!r}"
                        )
