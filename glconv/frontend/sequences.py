"""A sequence of tensors, as a node that only groups its items. No finished graph has one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glconv.errors import ArgumentTypeError, UnsupportedError
from glconv.graph import Graph, Value, nodes

SEQUENCE: np.dtype[Any] = np.dtype(object)
"""The type of a sequence among a file's tensors."""


@dataclass(frozen=True)
class Items(nodes.Op):
    dtype: np.dtype[Any]


def sequence_of(items: Sequence[Value], dtype: np.dtype[Any]) -> Value:
    return Value(Items(dtype), items, ())


def items_of(sequence: Value) -> tuple[Sequence[Value], np.dtype[Any]]:
    """The items, and their type."""
    if not isinstance(sequence.op, Items):
        raise ArgumentTypeError("it takes a sequence, not a tensor")
    return sequence.inputs, sequence.op.dtype


def check_no_sequences(graph: Graph) -> None:
    for value in graph.values:
        if isinstance(value.op, Items):
            raise UnsupportedError(f"{value.name!r} is a sequence, but is used as a tensor")
