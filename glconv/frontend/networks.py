"""What a model is made from: something that gives a graph for given sizes of its inputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from glconv.arrays import Array, Shape
from glconv.errors import ArgumentError, ArgumentTypeError, LimitError
from glconv.frontend.preprocessing import Labels, Preprocessing
from glconv.graph import Graph
from glconv.limits import MAX_INTEGER
from glconv.ops.arguments import is_sequence
from glconv.sizes import Dim, agree

CACHED_SIZES = 8
_ONNX_TYPES = {"float32": "float", "float64": "double"}


def fits_shaders(array: Array) -> bool:
    """Whether an array has no whole number that a float would round."""
    if array.dtype.kind not in "iu" or array.itemsize < 4:
        return True
    return bool(array.min(initial=0) >= -MAX_INTEGER and array.max(initial=0) <= MAX_INTEGER)


def format_size(size: object) -> str:
    """A declared size, as the command line writes it."""
    if not isinstance(size, range):
        return "?" if size is None else str(size)
    return f"{size[0]}..{size[-1]}" + (f":{size.step}" if size.step > 1 else "")


def _allows(declared: object, size: Any) -> bool:
    if isinstance(declared, range):
        return isinstance(size, Dim) or size in declared
    return not isinstance(declared, int) or agree([declared], [size])


@dataclass(frozen=True)
class TensorInfo:
    """An input or an output of a model, as onnxruntime describes one."""

    name: str
    shape: Sequence[int | range | str | None] | None
    """An open size is a range, a name or None. The whole is None if even the rank is open."""
    dtype: str = "float32"
    is_static: bool = False
    """Of an input: whether its values shape the graph, so that each new one compiles a plan."""
    scale: float | None = None
    """Of a quantised tensor: a whole number `q` stands for `(q - zero_point) * scale`."""
    zero_point: int = 0
    signature_name: str | None = None
    """What a TFLite file's signature calls it. That serves wherever `name` does."""
    preprocessing: Preprocessing | None = field(default=None, kw_only=True)
    """Of an input: how the model says that an image becomes it."""
    labels: Labels | None = field(default=None, kw_only=True)
    """Of an output: the names of its classes, if the model has them."""

    @property
    def type(self) -> str:
        return f"tensor({_ONNX_TYPES.get(self.dtype, self.dtype)})"

    @property
    def fixed_shape(self) -> Shape | None:
        sizes = tuple(size for size in self.shape or () if isinstance(size, int))
        return sizes if self.shape is not None and len(sizes) == len(self.shape) else None

    @property
    def usual_shapes(self) -> list[Shape]:
        """Of an image with open sizes: the shapes that the model's rule gives to usual photos."""
        rule = self.preprocessing and self.preprocessing.size
        if not rule or self.shape is None or self.fixed_shape:
            return []
        shapes = (
            tuple(
                own if isinstance(own, int) else usual
                for own, usual in zip(self.shape, (1, 3, *size), strict=True)
            )
            for size in rule.usual_sizes
        )
        return list(dict.fromkeys(shapes))

    @property
    def has_ranges(self) -> bool:
        return any(isinstance(size, range) for size in self.shape or ())

    @property
    def known_shape(self) -> tuple[int | range, ...] | None:
        """The shape, if each size is a number or a range."""
        sizes = tuple(size for size in self.shape or () if isinstance(size, int | range))
        return sizes if self.shape is not None and len(sizes) == len(self.shape) else None

    @property
    def limits(self) -> tuple[int, int] | None:
        """Of whole numbers or booleans: the least and the greatest that a shader can be given."""
        if self.dtype == "bool":
            return 0, 1
        if "int" not in self.dtype:
            return None
        held = np.iinfo(self.dtype)
        return max(held.min, -MAX_INTEGER), min(held.max, MAX_INTEGER)

    def check(self, shape: tuple[object, ...]) -> None:
        """Refuse a shape that does not fit."""
        if self.shape is not None and (
            len(shape) != len(self.shape) or not all(map(_allows, self.shape, shape))
        ):
            wanted = ", ".join(map(format_size, self.shape))
            raise ArgumentError(f"input {self.name!r} must have shape ({wanted}), not {shape}")

    def check_values(self, feed: Array) -> None:
        """Of an input of whole numbers or booleans: refuse what it would not hold."""
        if feed.dtype.kind == "f" and feed.size:
            raise ArgumentTypeError(f"input {self.name!r} takes {self.dtype}, not {feed.dtype}")
        if feed.dtype != self.dtype and not np.array_equal(feed.astype(self.dtype), feed):
            raise ArgumentTypeError(
                f"input {self.name!r} takes {self.dtype}, which does not hold the feed's "
                f"{feed.dtype} values from {feed.min()} to {feed.max()}"
            )
        if not self.is_static and not fits_shaders(feed):
            raise LimitError(
                f"input {self.name!r} has whole numbers past {MAX_INTEGER:,}, "
                "which a shader's floats would round"
            )


class Network(Protocol):
    inputs: Sequence[TensorInfo]
    outputs: Sequence[TensorInfo]
    """May be empty until the first graph is made."""

    def graph(self, shapes: Mapping[str, Shape], static: Mapping[str, Array]) -> Graph:
        """The graph for inputs of these `shapes`, and these values of the static inputs.

        Its inputs are named as the network's own, and leave out the static ones.
        """
        ...


def own_name(infos: Sequence[TensorInfo], name: str) -> str:
    """The name of the input or output that `name` stands for. An unknown one stays as it is."""
    if any(info.name == name for info in infos):
        return name
    return next((info.name for info in infos if info.signature_name == name), name)


def by_own_names(infos: Sequence[TensorInfo], given: Mapping[str, Any]) -> dict[str, Any]:
    renamed = {own_name(infos, name): value for name, value in given.items()}
    if len(renamed) < len(given):
        raise ArgumentError(f"{[*given]} has both names of one input")
    return renamed


def shapes_by_name(inputs: Sequence[TensorInfo], shapes: Any) -> dict[str, Any]:
    """`shapes`, a mapping or a list in the inputs' order, by the inputs' names."""
    names = [info.name for info in inputs]
    if not isinstance(shapes, Mapping):
        if not is_sequence(shapes) or len(shapes) != len(names):
            raise ArgumentError(f"shapes must list one shape for each of {names}, not {shapes!r}")
        shapes = dict(zip(names, shapes, strict=True))
    shapes = by_own_names(inputs, shapes)
    if unknown := [name for name in shapes if name not in names]:
        raise ArgumentError(f"shapes names {unknown}, but the inputs are {names}")
    if not all(map(is_sequence, shapes.values())):
        raise ArgumentTypeError(f"each of shapes must be a tuple of sizes, not {shapes!r}")
    return dict(shapes)
