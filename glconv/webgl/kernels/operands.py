"""What kernels read: tensors in textures, and views that rearrange them at no cost."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from glconv.arrays import Shape
from glconv.boxes import inverse, matching_axes, on_axis
from glconv.webgl.formats import FLOAT32
from glconv.webgl.layout import Layout, addressing, default_lanes
from glconv.webgl.layout.addressing import Coordinates, Points
from glsl import ZERO, Shader

_SMALL = 2**16


class Operand:
    """Anything from which a shader can read values by their coordinates."""

    def __init__(self, shape: Shape, sources: Sequence[Operand] = ()) -> None:
        self.shape = shape
        self.sources = tuple(sources)
        self.depth: int = max((source.depth + 1 for source in sources), default=0)
        self.copies: list[Stored] = []
        """Conversions that were drawn already."""
        self._reshapes: dict[Shape, Operand] = {}
        self._transposes: dict[Shape, Operand] = {}

    def read(self, shader: Shader, points: Points) -> str:
        """A vec4 of the values at four points. Outside the shape they are arbitrary."""
        if (self, points) not in shader.memo:
            shader.memo[self, points] = self._read(shader, points)
        return shader.memo[self, points]

    def _read(self, shader: Shader, points: Points) -> str:
        raise NotImplementedError

    def resolve(self) -> Stored | None:
        """Textures that hold these values as they are, perhaps under a reshape."""
        return None

    def place(self, layout: Layout) -> Stored | None:
        """Have the host upload these values in `layout`, if they come from there."""
        return None

    def guide(self) -> Layout | None:
        """A layout whose texels are cheap to read. Its shape may be a reshape of this one."""
        stored = self.resolve()
        return stored.layout if stored else None

    @property
    def is_wide(self) -> bool:
        """Whether these values were kept out of half floats, as a copy of them must be."""
        return any(source.is_wide for source in self.sources)

    @property
    def samplers(self) -> int:
        """Texture units that a read takes, if no tensor is split."""
        return sum(source.samplers for source in self.sources) or 1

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
class Textures:
    """The parts of one tensor."""

    ids: tuple[int, ...]
    is_used: bool = False


class Stored(Operand):
    """A tensor in textures."""

    def __init__(self, layout: Layout, textures: Textures, role: str = "x") -> None:
        super().__init__(layout.shape)
        self.layout = layout
        self.textures = textures
        self.role = role
        """Its name in shaders. Never a user's text."""

    def resolve(self) -> Stored:
        return self

    def seen_as(self, layout: Layout) -> Stored:
        return Stored(layout.with_format(self.layout.format), self.textures, self.role)

    @property
    def is_wide(self) -> bool:
        return self.layout.format.is_encoded

    def fetch(self, shader: Shader, texel: Coordinates) -> str:
        """One texel, by its coordinates in texels. Outside the tensor it is arbitrary."""
        if not self.textures.ids:
            return shader.splat(0)
        key = (self.textures.ids, self.layout.shape, self.layout.order, texel)
        if key not in shader.memo:
            self.textures.is_used = True
            shader.memo[key] = addressing.fetch(
                shader, self.layout, self.textures.ids, texel, self.role
            )
        return shader.memo[key]

    def fetch_padded(self, shader: Shader, texel: Coordinates) -> str:
        """`fetch` from a (batch, channels, *image) tensor, with zeros round the image.

        Spare lanes hold zeros, so one check serves a whole texel.
        """
        exists = addressing.inside(shader, texel[2:], self.layout.texels[2:])
        return shader.select(exists, self.fetch(shader, texel), shader.splat(0))

    def _read(self, shader: Shader, points: Points) -> str:
        places = {point: addressing.split_lanes(shader, self.layout, point) for point in points}
        sources = [(self.fetch(shader, places[point][0]), places[point][1]) for point in points]
        return addressing.gather_lanes(shader, sources)


class Rearranged(Operand):
    """Values that a mere change of layout may describe, with no index arithmetic."""

    max_size: int
    """The longest texture side, if the host may yet place these values. Otherwise 0."""

    def _direct(self, points: Points) -> Stored | None:
        stored = self.resolve()
        if stored is None and self.max_size:
            lanes = _lanes_for(self.shape, points)
            stored = self.place(Layout.of(self.shape, lanes, FLOAT32, self.max_size))
        return stored

    def _read(self, shader: Shader, points: Points) -> str:
        if (stored := self._direct(points)) is not None and stored.shape == self.shape:
            return stored.read(shader, points)
        return self._read_source(shader, points)

    def _read_source(self, shader: Shader, points: Points) -> str:
        raise NotImplementedError


def _lanes_for(shape: Shape, points: Points) -> Shape:
    """The lanes that put these four points in one texel, if they are neighbours."""
    varying = [
        axis for axis, column in enumerate(zip(*points, strict=True)) if len(set(column)) > 1
    ]
    if len(varying) == 2:
        return tuple(2 if axis in varying else 1 for axis in range(len(shape)))
    if len(varying) == 1:
        return on_axis(len(shape), varying[0], 4)
    return (1,) * len(shape) if math.prod(shape) <= _SMALL else default_lanes(shape)


def reshape_points(shader: Shader, points: Points, shape: Shape, source: Shape) -> Points:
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
        self.max_size = self.source.max_size if isinstance(self.source, Rearranged) else 0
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

    def _read_source(self, shader: Shader, points: Points) -> str:
        source = self.resolve() or self.source
        return source.read(shader, reshape_points(shader, points, self.shape, source.shape))


class Transposed(Rearranged):
    def __init__(self, source: Operand, permutation: Shape) -> None:
        super().__init__(tuple(source.shape[axis] for axis in permutation), [source])
        self.source = source
        self.permutation = permutation
        self.max_size = source.max_size if isinstance(source, Rearranged) else 0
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

    def _read_source(self, shader: Shader, points: Points) -> str:
        axes = inverse(self.permutation)
        return self.source.read(shader, tuple(tuple(point[a] for a in axes) for point in points))
