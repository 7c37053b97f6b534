"""Declares how the operators of a format are built from the graph's nodes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from glconv.arrays import Array, Shape
from glconv.errors import ArgumentError
from glconv.frontend.model_file import Node
from glconv.graph import Value
from glconv.ops.arguments import axis_of
from glconv.sizes import is_open

Converter = Callable[..., Value | Sequence[Value]]
"""Takes a `Call` and the inputs that are not static, with None for one that is left out."""
C = TypeVar("C", bound=Converter)


@dataclass(frozen=True)
class Operator:
    convert: Converter
    inputs: Sequence[str] = ()
    """The roles of the inputs, in order. This is for nodes that bring no roles from a schema."""
    static: Collection[str] = ()
    """The roles of the inputs whose values shape the graph."""
    may_vary: Collection[str] = ()
    """The static inputs that may depend on the data. Their numbers are then counts."""
    unread: Collection[str] = ()
    """The roles of the inputs of which only the shape or the type counts."""
    refuses: Callable[[Node], str | None] = lambda node: None
    """Says why a node cannot be built, if its attributes show that."""
    note: str = ""
    """A remark for the manual's table of operators."""

    def positions(self, node: Node, roles: Collection[str]) -> dict[int, str]:
        """The positions, among the inputs of `node`, of those that have one of `roles`."""
        listed = (node.roles or self.inputs)[: len(node.inputs)]
        return {i: role for i, role in enumerate(listed) if role in roles} if roles else {}


class OperatorTable(dict[str, Operator]):
    """The operators of one format, by name."""

    def declare(self, *names: str, **options: Any) -> Callable[[C], C]:
        """Declare the converter of some operators. The options are the fields of `Operator`."""

        def add(convert: C) -> C:
            self.update(dict.fromkeys(names, Operator(convert, **options)))
            return convert

        return add

    def of(self, node: Node) -> Operator | None:
        return None if node.roles is None else self.get(node.operator)


class Evaluator:
    """A format's own way to compute a node whose inputs are all known. This one has none."""

    def accepts(self, node: Node) -> bool:
        return False

    def evaluate(self, node: Node, inputs: Mapping[str, Array]) -> list[Array]:
        raise NotImplementedError


class Call:
    """A node as its converter sees it.

    Formats and their versions move options such as `axes` between attributes and static inputs,
    so both are looked up by name.
    """

    def __init__(self, node: Node, static: dict[str, Array], dtypes: list[np.dtype[Any]]) -> None:
        self.operator = node.operator
        self.opset = node.opset
        self.output_count = len(node.outputs)
        self.wants_first_output = any(node.outputs[:1])
        self.dtypes = dtypes
        """The types of the inputs that are given and not static."""
        self.dtype: np.dtype[Any] = dtypes[0] if dtypes else np.dtype("float32")
        """The type of the outputs. A converter sets it if that is not the first input's."""
        self.other_dtypes: dict[int, np.dtype[Any]] = {}
        """The types of the outputs that have another one, by position."""
        self.exact: Value | None = None
        """A converter sets this if its whole numbers are right only to a float's precision.

        It is a slower way to the same result, for readers that need them exactly.
        """
        self.static_dtypes: dict[str, np.dtype[Any]] = {}
        """The types of the static inputs, by role. An array that holds a `Dim` does not tell."""
        self._options = {**node.attributes, **static}

    @property
    def is_integer(self) -> bool:
        return self.dtype.kind in "iu"

    def get(self, name: str, default: Any = None) -> Any:
        return self._options.get(name, default)

    def __getitem__(self, name: str) -> Any:
        if name not in self._options:
            raise ArgumentError(f"it has no {name}")
        return self._options[name]

    def ints(self, name: str, default: Sequence[int] | None = None) -> Shape:
        """A list of whole numbers, which may be `Dim`s. If it is empty, `default` stands in."""
        given = np.ravel(self[name] if default is None else self.get(name, ())).tolist()
        return tuple(x if is_open(x) else int(x) for x in given or default or ())

    def axis(self, shape: Shape) -> int:
        return axis_of("axis", self["axis"], shape)

    def axes(self, shape: Shape, default: Sequence[int] | None = None) -> list[int]:
        return [axis_of("axes", axis, shape) for axis in self.ints("axes", default)]
