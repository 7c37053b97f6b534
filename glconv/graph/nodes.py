"""The few kinds of operation from which all others are built."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from glconv.arrays import Array, Shape
from glconv.errors import Error
from glconv.sizes import Dim

if TYPE_CHECKING:
    from glconv.graph.value import Value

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
    """The padding at the start, which may follow an open size."""
    transposed: bool = False

    @property
    def rank(self) -> int:
        return len(self.kernel)


class Op:
    @property
    def label(self) -> str:
        return type(self).__name__.lower()


class Input(Op):
    """A tensor that the caller feeds at each run."""


@dataclass(frozen=True, eq=False)
class Constant(Op):
    array: Array
    origin: Value | None = None
    """The expression over a file's own weights that it was computed from, which a bundle ships."""


@dataclass(frozen=True)
class Size(Op):
    """A scalar that follows the open sizes."""

    size: Dim


@dataclass(frozen=True)
class Table(Op):
    """A vector that follows the open sizes. `formula` gives its value at each `POSITION`."""

    formula: Any


@dataclass(frozen=True)
class Map(Op):
    """A function of corresponding values. The inputs broadcast to the node's shape."""

    function: str

    @property
    def label(self) -> str:
        return self.function


@dataclass(frozen=True)
class Quantise(Map):
    """The last step of a quantisation, which gives the whole numbers.

    Most readers take its `twin` instead: the real numbers that they stand for on `grid`, or if
    `grid` is only a zero point, the steps from that.
    """

    grid: Hashable
    twin: Value = field(compare=False)


@dataclass(frozen=True)
class Conv(Op):
    """Convolves (batch, channels, *image) with a filter (groups, outputs, inputs, *kernel)."""

    window: Window
    algorithm: str = "auto"
    chunk: int | None = None


@dataclass(frozen=True)
class FilterGradient(Op):
    """The gradient of a `Conv`'s filter, from that node's image and the gradient of its output."""

    window: Window


class MatMul(Op):
    """Multiplies (*batch, rows, depth) by (*batch, depth, columns). Batch axes of 1 broadcast."""


@dataclass(frozen=True)
class Pool(Op):
    """Combines the values in each window. Padding takes no part."""

    window: Window
    combine: Combine


@dataclass(frozen=True)
class Reduce(Op):
    """Combines its input's values along each axis on which the node's own size is 1."""

    combine: Combine


class Reshape(Op):
    """Gives its input the node's shape. The values keep their row-major order."""


@dataclass(frozen=True)
class Transpose(Op):
    permutation: Shape


@dataclass(frozen=True, eq=False)
class Gather(Op):
    """Takes the listed positions along an axis. A position outside the input gives `fill`."""

    axis: int
    indices: Array
    fill: float = 0.0


@dataclass(frozen=True)
class Remap(Op):
    """A `Gather` whose positions are a formula: a slice, a pad, a repeat or a tap of a resize.

    `places` gives the source of each `POSITION` along the axis. `border` says what lies outside
    the input: "constant" for `fill`, or one of the other modes of `numpy.pad`. Where no size is
    open, `remaps.remap` makes a `Gather` instead.
    """

    axis: int
    places: Any
    border: str = "constant"
    fill: float = 0.0


@dataclass(frozen=True)
class Take(Op):
    """A `Gather` whose positions come from its second input, which is a vector.

    A negative position counts from the end of the axis, and one outside the axis gives NaN.
    """

    axis: int


@dataclass(frozen=True)
class Concat(Op):
    axis: int


class Suppress(Op):
    """Greedy non-maximum suppression, for each image and class.

    Inputs: boxes (images, boxes, 4) as a low and a high corner, scores (images, classes, boxes),
    the overlap above which a box is dropped, and optionally the score that it must exceed.
    The node's last axis lists the positions of the kept boxes, best first, and then -1s.
    """


@dataclass(frozen=True, eq=False)
class Custom(Op):
    """A user's shader code, which returns the value at one position of the output."""

    name: str
    bodies: tuple[tuple[str, str], ...]
    """Each language that the user wrote it in, with the code: "glsl", and perhaps "wgsl"."""
    inputs: tuple[str, ...]
    coordinates: tuple[str, ...]
    reference: Callable[..., Any] | None

    @property
    def label(self) -> str:
        return self.name


@dataclass(frozen=True)
class Checked(Op):
    """Gives its first input. If the second, a scalar, is not zero, the run raises `error`."""

    error: type[Error]
    message: str


@dataclass(frozen=True)
class Counted(Op):
    """Gives its first input, of which the second counts the real entries along `axis`.

    Only outputs have one, once `counts.at_capacity` has given a graph its fixed room.
    """

    axis: int


GIVEN = (Constant, Size, Table)
"""The host works these out, from no input's values."""

NOTES = (Checked, Counted)
"""These compute nothing. `status.expose_status` takes them out before a graph is planned."""

VIEWS = (Reshape, Transpose, Gather, Remap)
"""These only rename positions, so whoever reads them needs no pass in between."""


def sizes_in(op: Op) -> tuple[Any, ...]:
    """The numbers of an operation that may be open."""
    match op:
        case Conv(window) | Pool(window):
            return window.before
        case Size(size) | Table(size) | Remap(_, size):
            return (size,)
    return ()
