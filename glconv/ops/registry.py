"""Declares an op, and sorts a call's arguments into tensors and options."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, get_type_hints

import numpy as np

from glconv.arrays import as_array
from glconv.errors import ArgumentTypeError
from glconv.graph import Graph, Value, build, counts
from glconv.graph.operators import Operators
from glconv.graph.value import FLOAT, OPERATORS
from glconv.sizes.dims import Dim, users_code

OPS: dict[str, Callable[..., Any]] = {}
"""The public ops by name, as they were written."""

ResultT = TypeVar("ResultT")


class Signature:
    """Knows which parameters of an op are tensors: those that are annotated with `Value`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.signature = inspect.signature(function)
        parameters = self.signature.parameters.values()
        self._positional = [p.name for p in parameters if p.kind is not p.KEYWORD_ONLY]
        annotations = {p.name: str(p.annotation) for p in parameters}
        self._tensors = {name for name, text in annotations.items() if text.startswith("Value")}
        self._lists = {name for name, text in annotations.items() if "Sequence[Value]" in text}

    def split(
        self, arguments: Sequence[Any], keywords: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """A call's tensors and its options, by name. Items of a list are named `list[i]`."""
        given = dict(zip(self._positional, arguments, strict=False))
        if len(given) < len(arguments) or not given.keys().isdisjoint(keywords):
            self._bind(*arguments, **keywords)
        given.update(keywords)
        tensors, options = {}, {}
        for name, value in given.items():
            # Where both will do, a list of arrays is several tensors, and nested lists are one.
            is_list = name in self._lists and (name not in self._tensors or _lists_arrays(value))
            if name in self._tensors and value is not None and not is_list:
                if isinstance(value, bool):
                    raise ArgumentTypeError(
                        f"{name} is a bool: `==` and `!=` give no mask, but glconv.equal does"
                    )
                tensors[name] = value
            elif is_list:
                if not isinstance(value, list | tuple) or not value:
                    raise ArgumentTypeError(f"{name} must be a list of one or more tensors")
                tensors.update({f"{name}[{i}]": item for i, item in enumerate(value)})
            elif name not in self._tensors:
                options[name] = value
        return tensors, options

    def _bind(self, *arguments: Any, **keywords: Any) -> None:
        try:
            self.signature.bind(*arguments, **keywords)
        except TypeError as error:
            raise ArgumentTypeError(f"{self.function.__name__}: {error}") from None

    def build(self, tensors: dict[str, Any], options: dict[str, Any]) -> Any:
        """Add the op to a graph. Tensors that are not in it yet become constants."""
        keywords = dict(options)
        for name, tensor in tensors.items():
            if isinstance(tensor, Dim):
                tensor = build.number(tensor)
            elif not isinstance(tensor, Value):
                array = as_array(tensor, name)
                # Large whole numbers may be positions, which float32 would round.
                is_exact = not array.ndim or (array.dtype.kind in "iu" and array.itemsize > 2)
                tensor = build.constant(array.astype(np.float64 if is_exact else np.float32))
            if name in self._tensors:
                keywords[name] = tensor
            else:
                keywords.setdefault(name.partition("[")[0], []).append(tensor)
        self._bind(**keywords)
        with users_code(False):
            return self.function(**keywords)

    def trace(self, tensors: Mapping[str, Any], options: dict[str, Any]) -> Graph:
        """The op as a graph of its own, with an input of the shape of each of `tensors`."""
        inputs = {  # an array of any type counts as floats
            name: build.placeholder(name, x.shape, x.dtype if isinstance(x, Operators) else FLOAT)
            for name, x in tensors.items()
        }
        result = self.build(inputs, options)
        outputs = (
            {self.function.__name__: result} if isinstance(result, Value) else result._asdict()
        )
        return counts.at_capacity(Graph(list(inputs.values()), outputs)).name_values()

    def packed(self, results: Sequence[Any]) -> Any:
        """What a call returns: its one result, or the named tuple of several."""
        return get_type_hints(self.function)["return"](*results) if results[1:] else results[0]


def _lists_arrays(value: Any) -> bool:
    return isinstance(value, list | tuple) and any(getattr(x, "ndim", 0) for x in value)


def operator_only(function: Callable[..., ResultT]) -> Callable[..., ResultT]:
    """Declare an op that only an operator calls. The result also takes arrays and numbers."""
    signature = Signature(function)

    @functools.wraps(function)
    def add_to_graph(*arguments: Any, **keywords: Any) -> ResultT:
        result: ResultT = signature.build(*signature.split(arguments, keywords))
        return result

    OPERATORS[function.__name__] = add_to_graph
    return add_to_graph


def op(function: Callable[..., ResultT]) -> Callable[..., ResultT]:
    """Declare a public op. The result takes arrays and numbers as well as graph values."""
    OPS[function.__name__] = function
    return operator_only(function)
