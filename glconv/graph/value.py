"""A node of the graph, which is also what a traced function sees in place of a tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final, NoReturn

import numpy as np

from glconv.errors import ArgumentTypeError
from glconv.graph import facts
from glconv.graph.nodes import Op
from glconv.graph.operators import Operators
from glconv.limits import check_shape
from glconv.sizes.dims import Dim, users_code
from glconv.sizes.extents import extents_of

FLOAT: np.dtype[Any] = np.dtype(np.float32)
_ARITHMETIC = ("add", "subtract", "multiply", "divide")


class Value(Operators):
    """The result of `op` on `inputs`. It never changes, and values compare by identity."""

    __slots__ = ("__weakref__", "dtype", "inputs", "name", "op", "shape")

    def __init__(
        self,
        op: Op,
        inputs: Sequence[Value],
        shape: Sequence[int],
        name: str = "",
        dtype: np.dtype[Any] = FLOAT,
    ) -> None:
        self.op: Final = op
        self.inputs: Final = tuple(inputs)
        self.shape: Final = tuple([size if isinstance(size, Dim) else int(size) for size in shape])
        self.dtype: Final = dtype
        """The type in which a user gets it: a mask is bool, and positions are int64."""
        self.name = name
        """A label for reports, which a node gets once it is part of a file's tensor or a graph."""
        check_shape(self.shape, f"the output of {op.label}")

    @property
    def extents(self) -> tuple[int, ...]:
        """The shape as layouts and kernels take it."""
        return extents_of(self.shape)

    def with_inputs(self, inputs: Sequence[Value]) -> Value:
        """A new node that does the same to other inputs, under the same name."""
        copy = Value(self.op, inputs, self.shape, self.name, self.dtype)
        if self in facts.WIDE:
            facts.WIDE.add(copy)
        return copy

    def typed(self, dtype: Any) -> Value:
        """The same values, which a user gets as `dtype`."""
        if self.dtype == dtype:
            return self
        copy = Value(self.op, self.inputs, self.shape, self.name, np.dtype(dtype))
        return facts.carry_over(self, copy)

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
