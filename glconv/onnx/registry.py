"""Declares how an ONNX operator is built from the graph's nodes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from glconv.arrays import Array, Shape
from glconv.errors import ArgumentError
from glconv.graph import Value
from glconv.onnx.parsing import Node
from glconv.ops.arguments import axis_of

Converter = Callable[..., Value | Sequence[Value]]
"""Takes a `Call` and the inputs that are not static, with None for one that is left out."""
C = TypeVar("C", bound=Converter)


@dataclass(frozen=True)
class Operator:
    convert: Converter
    static: Collection[str] = ()
    """The inputs, as the schema names them, whose values shape the graph."""
    unread: Collection[str] = ()
    """The inputs of which only the shape or the type counts."""
    refuses: Callable[[Node], str | None] = lambda node: None
    """Why a node cannot be built, if its attributes show that."""
    note: str = ""
    """For the table of operators."""

    def positions(self, node: Node, roles: Collection[str]) -> list[int]:
        """Where the inputs with these roles are, among those that `node` lists."""
        listed = (node.roles or ())[: len(node.inputs)]
        return [i for i, role in enumerate(listed) if role in roles] if roles else []


OPERATORS: dict[str, Operator] = {}


def operator(*names: str, **options: Any) -> Callable[[C], C]:
    """Declare the converter of some operators. The options are the fields of `Operator`."""

    def declare(convert: C) -> C:
        OPERATORS.update(dict.fromkeys(names, Operator(convert, **options)))
        return convert

    return declare


class Call:
    """A node as its converter sees it.

    Opsets move options such as `axes` between attributes and inputs, so both go by one name.
    """

    def __init__(self, node: Node, static: dict[str, Array], dtypes: list[np.dtype[Any]]) -> None:
        self.operator = node.operator
        self.opset = node.opset
        self.output_count = len(node.outputs)
        self.dtypes = dtypes
        """Of the inputs that are given and not static."""
        self.dtype: np.dtype[Any] = dtypes[0] if dtypes else np.dtype("float32")
        """Of the outputs. A converter sets it if that is not the first input's."""
        self.other_dtypes: dict[int, np.dtype[Any]] = {}
        """Of the outputs that have another, by position."""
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
        """A list of whole numbers. If it is missing or empty, `default` stands in."""
        given = np.ravel(self[name] if default is None else self.get(name, ())).tolist()
        return tuple(map(int, given or default or ()))

    def axis(self, shape: Shape) -> int:
        return axis_of("axis", self["axis"], shape)

    def axes(self, shape: Shape, default: Sequence[int] | None = None) -> list[int]:
        return [axis_of("axes", axis, shape) for axis in self.ints("axes", default)]
