"""A node of the graph, which is also what a traced function sees in place of a tensor."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NoReturn

import numpy as np

from glconv.errors import ArgumentTypeError
from glconv.graph.nodes import Op
from glconv.graph.operators import Operators
from glconv.limits import check_shape
from glconv.sizes.dims import Dim, users_code
from glconv.sizes.extents import extents_of

FLOAT: np.dtype[Any] = np.dtype(np.float32)
_ARITHMETIC = ("add", "subtract", "multiply", "divide")


class Value(Operators):
    """The result of `op` on `inputs`. Values compare by identity."""

    __slots__ = (
        "bounds",
        "dtype",
        "inputs",
        "is_wide",
        "name",
        "op",
        "shape",
        "twins",
    )

    def __init__(
        self, op: Op, inputs: Sequence[Value], shape: Sequence[int], name: str = ""
    ) -> None:
        self.op = op
        self.inputs = tuple(inputs)
        self.shape = tuple([size if isinstance(size, Dim) else int(size) for size in shape])
        self.name = name
        check_shape(self.shape, f"the output of {op.label}")
        self.bounds: tuple[float, float] | None = None
        """The least and the greatest value, once `bounds.bounds_of` has worked them out."""
        self.dtype = FLOAT
        """The type in which a user gets it: a mask is bool, and positions are int64."""
        self.is_wide = False
        """Whether it holds whole numbers or coordinates, which half floats would round."""
        self.twins: dict[Hashable, Value] | None = None
        """For quantised values: the real numbers that they stand for, which all readers share."""

    @property
    def extents(self) -> tuple[int, ...]:
        """The shape as layouts and kernels take it."""
        return extents_of(self.shape)

    def with_inputs(self, inputs: Sequence[Value]) -> Value:
        """A new node that does the same to other inputs, under the same name."""
        copy = Value(self.op, inputs, self.shape, self.name)
        copy.is_wide = self.is_wide
        return copy

    def _call(self, op: str, *arguments: Any) -> Any:
        # Binding arguments by name takes longer than making the node, and most nodes come this way.
        if op in _ARITHMETIC and all(type(x) in (Value, float, int) for x in arguments):
            with users_code(False):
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
