"""The contents of a model file, in terms that no format owns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from glconv.arrays import Array
from glconv.frontend.networks import TensorInfo

Guards = tuple[tuple[str, bool], ...]


@dataclass(eq=False)
class Node:
    """One use of an operator. It refers to tensors by their names."""

    operator: str
    name: str
    inputs: list[str]
    """An optional input that is left out has an empty name."""
    outputs: list[str]
    attributes: dict[str, Any] = field(default_factory=dict)
    opset: int = 0
    """The version of the format's operator set, if it has versions."""
    roles: tuple[str, ...] | None = ()
    """What the format calls each input. If this is empty, `Operator.inputs` tells instead.

    It is None if the format has no such operator.
    """
    guards: Guards = ()
    """For a node in a branch: the names of conditions, and the values under which it runs."""

    def __str__(self) -> str:
        return f"{self.operator} node {self.name!r}"


@dataclass(frozen=True)
class ModelFile:
    nodes: Sequence[Node]
    """They may come in any order."""
    constants: Mapping[str, Array]
    inputs: Sequence[TensorInfo]
    outputs: Sequence[TensorInfo]
    overridable: Sequence[TensorInfo] = ()
    """The constants that a feed may replace, because the file lists them as inputs too."""
