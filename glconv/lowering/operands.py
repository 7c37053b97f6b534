"""What kernels read: tensors on the device, and views that rearrange them at no cost."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from glconv.arrays import Shape
from glconv.boxes import inverse, matching_axes, on_axis
from glconv.errors import UnsupportedError
from glconv.lowering.coordinates import (
    Coordinates,
    Points,
    gather_lanes,
    inside,
    split_lanes,
)
from glconv.lowering.kernel_shader import KernelShader
from glconv.shader import ZERO, Expr
from glconv.shader.expressions import (
    ZEROS,
)
from glconv.sizes.dims import is_open, symbols_of
from glconv.sizes.extents import (
    has_open,
    sizes_of,
)
from glconv.target.layout import Layout
from glconv.target.packings import default_lanes

_SMALL = 2**16


class Vectors(Protocol):
    """A tensor whose vectors can be loaded as they are."""

    def fetch(self, shader: KernelShader, vector: Coordinates) -> Expr: ...


class Operand:
    """Anything from which a shader can read values by their coordinates."""

    def __init__(self, shape: Shape, sources: Sequence[Operand] = ()) -> None:
        self.shape = shape
        self.sources = tuple(sources)
        self.depth: int = max((source.depth + 1 for source in sources), default=0)
        self.copies: list[Stored] = []
        """The copies in other layouts that were made of it already."""
        self._reshapes: dict[Shape, Operand] = {}
        self._transposes: dict[Shape, Operand] = {}

    def read(self, shader: KernelShader, points: Points) -> Expr:
        """A vec4 of the values at four points. Outside the shape they are arbitrary."""
        if (value := shader.memo.get(key := (self, points))) is None:
            value = shader.memo[key] = self._read(shader, points)
        return value

    def _read(self, shader: KernelShader, points: Points) -> Expr:
        raise NotImplementedError

    def resolve(self) -> Stored | None:
        """The tensor on the device that holds these values, perhaps under a reshape."""
        return None

    def place(self, layout: Layout) -> Stored | None:
        """Have the host upload these values in `layout`, if they come from there."""
        return None

    def guide(self) -> Layout | None:
        """A layout whose vectors are cheap to read. Its shape may be a reshape of this one."""
        stored = self.resolve()
        return stored.layout if stored else None

    @property
    def is_wide(self) -> bool:
        """Whether these values were kept out of half floats, as a copy of them must be."""
        return any(source.is_wide for source in self.sources)

    @property
    def bindings(self) -> int:
        """How many textures or buffers a read needs, if no tensor is split."""
        return sum(source.bindings for source in self.sources) or 1

    def reshape(self, shape: Sequence[int]) -> Operand:
        if (shape := tuple(shape)) == self.shape:
            return self
        if shape not in self._reshapes:
            self._reshapes[shape] = Reshaped(shape, [self])
        return self._reshapes[shape]

    def transpose(self, permutation: Shape) -> Operand:
        if permutation not in self._transposes:
            self._transposes[permutation] = Transposed(self, permutation)
        return self._transposes[permutation]


@dataclass
class Parts:
    """The numbers that the builder gave to the parts of one tensor."""

    ids: tuple[int, ...]
    is_used: bool = False


class Stored(Operand):
    """A tensor on the device."""

    def __init__(self, layout: Layout, parts: Parts, role: str = "x") -> None:
        super().__init__(layout.shape)
        self.layout = layout
        self.parts = parts
        self.role = role
        """Its name in shaders, which is never a user's text."""

    def resolve(self) -> Stored:
        return self

    def seen_as(self, layout: Layout) -> Stored:
        return Stored(layout.with_precision_of(self.layout), self.parts, self.role)

    @property
    def is_wide(self) -> bool:
        return self.layout.is_wide

    def fetch(self, shader: KernelShader, vector: Coordinates) -> Expr:
        """One vector, by its coordinates in vectors. Outside the tensor it is arbitrary."""
        if not self.parts.ids:
            return ZEROS
        key = (self.parts.ids, self.layout.shape, self.layout.order, vector)
        if (value := shader.memo.get(key)) is None:
            self.parts.is_used = True
            value = shader.memo[key] = shader.load(self.layout, self.parts.ids, vector, self.role)
        return value

    def fetch_padded(self, shader: KernelShader, vector: Coordinates) -> Expr:
        """`fetch` from a (batch, channels, *image) tensor, with zeros round the image.

        Spare lanes hold zeros, so one check serves a whole vector.
        """
        exists = inside(shader, vector[2:], self.layout.vectors[2:])
        return shader.select(exists, self.fetch(shader, vector), ZEROS)

    def _read(self, shader: KernelShader, points: Points) -> Expr:
        places = {point: split_lanes(shader, self.layout, point) for point in points}
        sources = [(self.fetch(shader, places[point][0]), places[point][1]) for point in points]
        return gather_lanes(shader, sources)


class Rearranged(Operand):
    """Values that a mere change of layout may describe, with no index arithmetic."""

    new_layout: Callable[[Shape, Shape], Layout] | None
    """Makes a layout from a shape and lanes, if the host may yet place these values."""

    def _direct(self, points: Points) -> Stored | None:
        stored = self.resolve()
        if stored is None and self.new_layout:
            lanes = _lanes_for(self.shape, points)
            stored = self.place(self.new_layout(self.shape, lanes))
        return stored

    def _read(self, shader: KernelShader, points: Points) -> Expr:
        if (stored := self._direct(points)) is not None and stored.shape == self.shape:
            return stored.read(shader, points)
        return self._read_source(shader, points)

    def _read_source(self, shader: KernelShader, points: Points) -> Expr:
        raise NotImplementedError


def _lanes_for(shape: Shape, points: Points) -> Shape:
    """The lanes that put these four points in one vector, if they are neighbours."""
    varying = [
        axis for axis, column in enumerate(zip(*points, strict=True)) if len(set(column)) > 1
    ]
    if len(varying) == 2:
        return tuple(2 if axis in varying else 1 for axis in range(len(shape)))
    if len(varying) == 1:
        return on_axis(len(shape), varying[0], 4)
    return (1,) * len(shape) if math.prod(shape) <= _SMALL else default_lanes(shape)


def reshape_points(shader: KernelShader, points: Points, shape: Shape, source: Shape) -> Points:
    """The same values' coordinates before a reshape from `source` to `shape`."""
    groups = matching_axes(source, shape)

    def before(point: Coordinates) -> Coordinates:
        result = [ZERO] * len(source)
        for old, new in groups:
            position = shader.ravel((point[axis] for axis in new), (shape[axis] for axis in new))
            coordinates = shader.unravel(position, [source[axis] for axis in old])
            for axis, coordinate in zip(old, coordinates, strict=True):
                result[axis] = coordinate
        return tuple(result)

    return tuple(map(before, points))


class Reshaped(Rearranged):
    def __init__(self, shape: Shape, sources: Sequence[Operand]) -> None:
        super().__init__(shape, sources)
        self.source = sources[0]
        if has_open((*shape, *self.source.shape)):
            old, new = (math.prod(sizes_of(x)) for x in (self.source.shape, shape))
            if symbols_of(old) != symbols_of(new) or (old != new and not is_open(old)):
                raise UnsupportedError("a kernel needs a size that is open: fix that with shapes=")
        self.new_layout = self.source.new_layout if isinstance(self.source, Rearranged) else None
        self._resolved: tuple[Stored, Stored] | None = None

    def reshape(self, shape: Sequence[int]) -> Operand:
        return self.source.reshape(shape)

    def resolve(self) -> Stored | None:
        stored = self.source.resolve()
        if stored is None:
            return None
        if self._resolved is None or self._resolved[0] is not stored:
            layout = stored.layout.reshaped(self.shape)
            self._resolved = stored, stored.seen_as(layout) if layout else stored
        return self._resolved[1]

    def place(self, layout: Layout) -> Stored | None:
        # The host reshapes for free, so a tensor straight from there takes any layout.
        inner = layout.reshaped(self.source.shape) if self.source.sources else layout
        stored = self.source.place(inner) if inner else None
        return stored and stored.seen_as(layout)

    def guide(self) -> Layout | None:
        layout = self.source.guide()
        return layout and (layout.reshaped(self.shape) or layout)

    def _read_source(self, shader: KernelShader, points: Points) -> Expr:
        source = self.resolve() or self.source
        return source.read(shader, reshape_points(shader, points, self.shape, source.shape))


class Transposed(Rearranged):
    def __init__(self, source: Operand, permutation: Shape) -> None:
        super().__init__(tuple(source.shape[axis] for axis in permutation), [source])
        self.source = source
        self.permutation = permutation
        self.new_layout = source.new_layout if isinstance(source, Rearranged) else None
        self._resolved: tuple[Stored, Stored] | None = None

    def resolve(self) -> Stored | None:
        stored = self.source.resolve()
        if stored is None or stored.shape != self.source.shape:
            return None
        if self._resolved is None or self._resolved[0] is not stored:
            self._resolved = stored, stored.seen_as(stored.layout.transposed(self.permutation))
        return self._resolved[1]

    def place(self, layout: Layout) -> Stored | None:
        stored = self.source.place(layout.transposed(inverse(self.permutation)))
        return stored and stored.seen_as(layout)

    def guide(self) -> Layout | None:
        layout = self.source.guide()
        fits = layout is not None and layout.shape == self.source.shape
        return layout.transposed(self.permutation) if layout and fits else None

    def _read_source(self, shader: KernelShader, points: Points) -> Expr:
        axes = inverse(self.permutation)
        return self.source.read(shader, tuple(tuple(point[a] for a in axes) for point in points))
