"""A node of the graph, which is also what a traced function sees in place of a tensor."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from glconv.errors import ArgumentTypeError
from glconv.graph.count_flow import count_of
from glconv.graph.nodes import Op
from glconv.graph.operators import Operators
from glconv.limits import check_shape

FLOAT: np.dtype[Any] = np.dtype(np.float32)
_ARITHMETIC = ("add", "subtract", "multiply", "divide")


class Resized(NamedTuple):
    """The arguments with which `ops.resampling.resample` made a value."""

    source: Value
    axes: Mapping[int, Any]
    method: Any


class Value(Operators):
    """The result of `op` on `inputs`. Values compare by identity."""

    __slots__ = (
        "bounds",
        "count",
        "dtype",
        "inputs",
        "is_wide",
        "name",
        "op",
        "resized",
        "shape",
        "twins",
    )

    def __init__(
        self, op: Op, inputs: Sequence[Value], shape: Sequence[int], name: str = ""
    ) -> None:
        self.op = op
        self.inputs = tuple(inputs)
        self.shape = tuple(map(int, shape))
        self.name = name
        check_shape(self.shape, f"the output of {op.label}")
        self.count = count_of(op, self.inputs, self.shape)
        """The axis whose size depends on the data, if there is one. See `counts`."""
        self.bounds: tuple[float, float] | None = None
        """The least and the greatest value, once `bounds.bounds_of` has worked them out."""
        self.dtype = FLOAT
        """The type in which a user gets it: a mask is bool, and positions are int64."""
        self.is_wide = False
        """Whether it holds whole numbers or coordinates, which half floats would round."""
        self.resized: Resized | None = None
        """Set on the last node of a resize, so that it can be redone for other sizes."""
        self.twins: dict[Hashable, Value] | None = None
        """For quantised values: the real numbers that they stand for, which all readers share."""

    def with_inputs(self, inputs: Sequence[Value]) -> Value:
        """A new node that does the same to other inputs, under the same name."""
        copy = Value(self.op, inputs, self.shape, self.name)
        copy.is_wide = self.is_wide
        return copy

    def _call(self, op: str, *arguments: Any) -> Any:
        # Binding arguments by name takes longer than making the node, and most nodes come this way.
        if op in _ARITHMETIC and all(type(x) in (Value, float, int) for x in arguments):
            return OPERATORS[op].__wrapped__(*arguments)
        return OPERATORS[op](*arguments)

    def __array__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise ArgumentTypeError(
            "a tensor has no values while glconv.compile traces the function: "
            "use glconv's ops on it, not NumPy's"
        )

    def __bool__(self) -> NoReturn:
        raise ArgumentTypeError("a function cannot branch on a tensor that glconv.compile traces")

    def __repr__(self) -> str:
        return f"Value({self.name!r}, {self.op.label}, shape={self.shape})"


OPERATORS: dict[str, Any] = {}
"""The ops by name. `glconv.ops` fills it, as it lies above this module."""
