"""A node of the graph, which is also what a traced function sees in place of a tensor."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NoReturn, Self

from glconv.arrays import Shape
from glconv.errors import ArgumentTypeError
from glconv.graph.count_flow import count_of
from glconv.graph.nodes import Op
from glconv.limits import check_shape

_ARITHMETIC = ("add", "subtract", "multiply", "divide")


class Operators:
    """Python's operators and NumPy's shape methods, for a class that can call an op by name."""

    __slots__ = ()
    __array_priority__ = 100  # so that `array * tensor` comes here
    shape: Shape

    def _call(self, op: str, *arguments: Any) -> Self:
        raise NotImplementedError

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __add__(self, other: Any) -> Self:
        return self._call("add", self, other)

    def __radd__(self, other: Any) -> Self:
        return self._call("add", other, self)

    def __sub__(self, other: Any) -> Self:
        return self._call("subtract", self, other)

    def __rsub__(self, other: Any) -> Self:
        return self._call("subtract", other, self)

    def __mul__(self, other: Any) -> Self:
        return self._call("multiply", self, other)

    def __rmul__(self, other: Any) -> Self:
        return self._call("multiply", other, self)

    def __truediv__(self, other: Any) -> Self:
        return self._call("divide", self, other)

    def __rtruediv__(self, other: Any) -> Self:
        return self._call("divide", other, self)

    def __matmul__(self, other: Any) -> Self:
        return self._call("matmul", self, other)

    def __rmatmul__(self, other: Any) -> Self:
        return self._call("matmul", other, self)

    def __neg__(self) -> Self:
        return self._call("multiply", self, -1.0)

    def reshape(self, *shape: Any) -> Self:
        return self._call("reshape", self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> Self:
        return self._call("transpose", self, axes[0] if len(axes) == 1 else axes or None)


class Value(Operators):
    """The result of `op` on `inputs`. Values compare by identity."""

    __slots__ = ("bounds", "count", "inputs", "is_wide", "name", "op", "shape", "twins")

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
        self.is_wide = False
        """Whether it holds whole numbers or coordinates, which half floats would round."""
        self.twins: dict[Hashable, Value] | None = None
        """For quantised values: the real numbers that they stand for, which all readers share."""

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
"""The public ops by name. `glconv.ops` fills it, as it lies above this module."""
