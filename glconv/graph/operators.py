"""Python's operators on tensors, for those on a device and those in a trace alike."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from glconv.arrays import Shape, as_array
from glconv.errors import ArgumentTypeError

POSITIONS = "positions"
"""In the key that the op `subscript` gets, this stands for its tensor of positions."""


class Operators:
    """Operators, indexing and shape methods, for a class that can call an op by name."""

    __slots__ = ()
    __array_priority__ = 100  # so that `array * tensor` comes here
    if TYPE_CHECKING:  # each kind of tensor has these in slots of its own

        @property
        def shape(self) -> Shape: ...

        @property
        def dtype(self) -> np.dtype[Any]: ...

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

    def __pow__(self, other: Any) -> Self:
        return self._call("pow", self, other)

    def __rpow__(self, other: Any) -> Self:
        return self._call("pow", other, self)

    def __lt__(self, other: Any) -> Self:
        return self._call("less", self, other)

    def __le__(self, other: Any) -> Self:
        return self._call("less_equal", self, other)

    def __gt__(self, other: Any) -> Self:
        return self._call("greater", self, other)

    def __ge__(self, other: Any) -> Self:
        return self._call("greater_equal", self, other)

    def __and__(self, other: Any) -> Self:
        return self._call("logical_and", self, other)

    def __rand__(self, other: Any) -> Self:
        return self._call("logical_and", other, self)

    def __or__(self, other: Any) -> Self:
        return self._call("logical_or", self, other)

    def __ror__(self, other: Any) -> Self:
        return self._call("logical_or", other, self)

    def __invert__(self) -> Self:
        return self._call("logical_not", self)

    def __abs__(self) -> Self:
        return self._call("abs", self)

    def __neg__(self) -> Self:
        return self._call("multiply", self, -1.0)

    def reshape(self, *shape: Any) -> Self:
        return self._call("reshape", self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> Self:
        return self._call("transpose", self, axes[0] if len(axes) == 1 else axes or None)

    def permute(self, *axes: Any) -> Self:
        return self.transpose(*axes)

    def flatten(self, start_dim: int = 0, end_dim: int = -1) -> Self:
        return self._call("flatten", self, start_dim, end_dim)

    def unsqueeze(self, dim: int) -> Self:
        return self._call("unsqueeze", self, dim)

    def squeeze(self, dim: int | None = None, *, axis: int | None = None) -> Self:
        """`axis` is the name by which `numpy.squeeze` passes `dim`."""
        return self._call("squeeze", self, axis if dim is None else dim)

    def __getitem__(self, key: Any) -> Self:
        items, positions = [], None
        for item in key if isinstance(key, tuple) else (key,):
            if not isinstance(item, Operators | list | tuple | range | str) and not np.ndim(item):
                items.append(item)
            elif positions is None:
                items.append(POSITIONS)
                positions = _as_positions(item)
            else:
                raise ArgumentTypeError("an index may hold only one list or tensor of positions")
        return self._call("subscript", self, tuple(items), positions)

    def __setitem__(self, key: Any, value: Any) -> None:
        raise ArgumentTypeError(
            "a tensor never changes: make a new one with glconv.where or glconv.concat"
        )

    def __len__(self) -> int:
        if not self.shape:
            raise ArgumentTypeError("a scalar tensor has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return (self[position] for position in range(len(self)))


def _as_positions(index: Any) -> Any:
    """Shaders hold masks and positions in floats alike, so only the type tells them apart."""
    index = index if isinstance(index, Operators) else as_array(index, "the index")
    if index.dtype.kind == "b":
        raise ArgumentTypeError(
            "a mask cannot be an index, as the result's shape would depend on the data: "
            "use glconv.where, glconv.topk, or the score_threshold of glconv.nms"
        )
    if index.dtype.kind == "f" and 0 not in index.shape:
        raise ArgumentTypeError(
            "an index must hold whole numbers, as the results of topk and nms do: "
            "for positions in a tensor of floats, use glconv.index_select"
        )
    return index
