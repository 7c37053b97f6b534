"""The few kinds of operation from which all others are built."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from glconv.arrays import Array, Shape

Combine = Literal["sum", "max", "min"]
IDENTITY: dict[Combine, float] = {"sum": 0.0, "max": float("-inf"), "min": float("inf")}


@dataclass(frozen=True)
class Window:
    """Pairs output `o` with input `o * stride + tap * dilation - before`, on each trailing axis.

    A transposed window swaps the two roles. The output's shape settles the padding at the end.
    """

    kernel: Shape
    stride: Shape
    dilation: Shape
    before: Shape
    transposed: bool = False

    @property
    def rank(self) -> int:
        return len(self.kernel)


class Op:
    @property
    def label(self) -> str:
        return type(self).__name__.lower()


class Input(Op):
    """Fed at each run."""


@dataclass(frozen=True, eq=False)
class Constant(Op):
    array: Array


@dataclass(frozen=True)
class Map(Op):
    """A function of corresponding values. The inputs broadcast to the node's shape."""

    function: str

    @property
    def label(self) -> str:
        return self.function


@dataclass(frozen=True)
class Conv(Op):
    """Inputs: (batch, channels, *image), and a filter (groups, outputs, inputs, *kernel)."""

    window: Window
    algorithm: str = "auto"
    chunk: int | None = None


@dataclass(frozen=True)
class FilterGradient(Op):
    """Inputs: those of a `Conv` and the gradient of its output. Gives the filter's gradient."""

    window: Window


class MatMul(Op):
    """Inputs: (*batch, rows, depth) and (*batch, depth, columns). Batch axes of 1 broadcast."""


@dataclass(frozen=True)
class Pool(Op):
    """Combines the values in each window. Padding takes no part."""

    window: Window
    combine: Combine


@dataclass(frozen=True)
class Reduce(Op):
    """Combines along the axes where the node's shape is 1."""

    combine: Combine


class Reshape(Op):
    pass


@dataclass(frozen=True)
class Transpose(Op):
    permutation: Shape


@dataclass(frozen=True, eq=False)
class Gather(Op):
    """Takes the listed positions along an axis. One outside the input gives `fill`."""

    axis: int
    indices: Array
    fill: float = 0.0


@dataclass(frozen=True)
class Take(Op):
    """A `Gather` whose positions are its second input, a vector. One outside gives NaN."""

    axis: int


@dataclass(frozen=True)
class Concat(Op):
    axis: int


@dataclass(frozen=True, eq=False)
class Custom(Op):
    """A user's GLSL, which returns the value at one position of the output."""

    name: str
    body: str
    inputs: tuple[str, ...]
    coordinates: tuple[str, ...]
    reference: Callable[..., Any] | None

    @property
    def label(self) -> str:
        return self.name


VIEWS = (Reshape, Transpose, Gather)
"""These only rename positions, so whoever reads them needs no draw in between."""
