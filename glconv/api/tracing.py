"""The front end for Python functions, which are called on placeholders to record a graph."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from glconv.arrays import Array, Shape, as_array
from glconv.caches import LruCache
from glconv.errors import ArgumentError, ArgumentTypeError
from glconv.frontend.networks import CACHED_SIZES, TensorInfo
from glconv.graph import Graph, Value, build, counts, nodes
from glconv.graph.fingerprints import Fingerprint, fingerprint, first_difference
from glconv.sizes.dims import Dim, high_of, is_open, users_code


class Traced:
    """A Python function of tensors, which is traced for each set of shapes.

    What the function reads from outside may change between two traces. So that the model gives one
    answer for one input, each new trace first repeats the earliest, and refuses if that differs.
    """

    def __init__(self, function: Callable[..., Any], count: int | None) -> None:
        """`count` is how many inputs it has, if the caller knows."""
        self._function = function
        parameters = [
            p
            for p in inspect.signature(function).parameters.values()
            if p.kind not in (p.KEYWORD_ONLY, p.VAR_KEYWORD)
        ]
        named = [p for p in parameters if p.kind is not p.VAR_POSITIONAL]
        least = sum(p.default is p.empty for p in named)
        if count is None and not least and named != parameters:
            raise ArgumentTypeError(
                "the function must name its inputs, or shapes= must list them; "
                "a PyTorch module has to be exported to ONNX first"
            )
        count = least if count is None else count
        if count < least or (count > len(named) and named == parameters):
            names = ", ".join(p.name for p in named)
            raise ArgumentError(f"shapes has {count} entries, but the function takes ({names})")
        self.inputs: Sequence[TensorInfo] = [
            TensorInfo(named[i].name if i < len(named) else f"input_{i}", None)
            for i in range(count)
        ]
        self.outputs: Sequence[TensorInfo] = []
        self._graphs: LruCache[Graph] = LruCache(CACHED_SIZES)
        self._first: tuple[dict[str, Shape], Fingerprint] | None = None
        self._seen: dict[tuple[Shape, ...], int] = {}
        """For each set of shapes that was ever traced, the hash of its fingerprint."""

    def graph(self, shapes: Mapping[str, Shape], static: Mapping[str, Array]) -> Graph:
        if not any(is_open(*shape) for shape in shapes.values()):
            return self._graphs.get(tuple(shapes.values()), lambda: self._checked_trace(shapes))
        if self._first is None:
            # Only a trace of fixed sizes can be repeated. The function may not take these ones.
            with suppress(Exception):
                self._checked_trace({name: tuple(map(high_of, x)) for name, x in shapes.items()})
        else:
            self._repeat_first()
        return self._described(self._trace(shapes))

    def _repeat_first(self) -> None:
        if self._first is not None:
            first_shapes, before = self._first
            if layer := first_difference(before, self._trace(first_shapes)):
                raise _changed(f"layer {layer!r}")

    def _checked_trace(self, shapes: Mapping[str, Shape]) -> Graph:
        self._repeat_first()
        graph = self._trace(shapes)
        found = fingerprint(graph)
        if self._seen.setdefault(tuple(shapes.values()), hash(found)) != hash(found):
            raise _changed(f"the graph for shapes {[*shapes.values()]}")
        self._first = self._first or (dict(shapes), found)
        return self._described(graph)

    def _described(self, graph: Graph) -> Graph:
        self.outputs = [
            TensorInfo(name, [None if is_open(n) else n for n in value.shape], value.dtype.name)
            for name, value in graph.outputs.items()
        ]
        return graph

    def _trace(self, shapes: Mapping[str, Shape]) -> Graph:
        inputs = [build.placeholder(info.name, shapes[info.name]) for info in self.inputs]
        with users_code(True):
            result = self._function(*inputs)
        if isinstance(result, tuple | list):
            result = {f"output_{i}": item for i, item in enumerate(result)}
        elif not isinstance(result, Mapping):
            result = {"output": result}
        if not result:
            raise ArgumentTypeError("the function returns no tensor")
        outputs = {str(name): _as_output(name, item) for name, item in result.items()}
        graph = counts.at_capacity(Graph(inputs, outputs))
        if any(isinstance(value.op, nodes.Input) for value in graph.values[len(inputs) :]):
            raise ArgumentError("the function uses a tensor that is left over from another trace")
        return graph.name_values()


def _changed(what: str) -> ArgumentError:
    return ArgumentError(
        f"an array or a number that the function uses has changed since the model first ran, so "
        f"{what} would differ: compile the function again, or make what changes an input"
    )


def _as_output(name: str, item: Any) -> Value:
    if isinstance(item, Value):
        return item
    if isinstance(item, Dim):
        return build.number(item)
    return build.constant(as_array(item, f"the function's {name}").astype("float32"))
