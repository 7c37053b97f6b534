"""Operands that come from the host, which packs them in whichever layout their reader wants."""

from __future__ import annotations

from glconv.arrays import Array, Shape
from glconv.webgl.formats import FLOAT32
from glconv.webgl.kernels.builder import Builder
from glconv.webgl.kernels.operands import Rearranged, Stored, reshape_points
from glconv.webgl.layout import Layout
from glconv.webgl.layout.addressing import Points
from glsl import Shader


class Upload(Rearranged):
    def __init__(self, builder: Builder, shape: Shape) -> None:
        super().__init__(shape)
        self.builder = builder
        self.max_size = builder.profile.max_texture_size
        self.stored: Stored | None = None

    def resolve(self) -> Stored | None:
        return self.stored

    def _read_source(self, shader: Shader, points: Points) -> str:
        assert self.stored is not None
        return self.stored.read(
            shader, reshape_points(shader, points, self.shape, self.stored.shape)
        )


class Known(Upload):
    """A constant. It may be uploaded in several layouts, and a single number in none."""

    def __init__(self, builder: Builder, array: Array) -> None:
        super().__init__(builder, array.shape)
        self.array = array

    @property
    def samplers(self) -> int:
        return int(self.array.size != 1)

    def place(self, layout: Layout) -> Stored:
        self.stored = self.builder.allocate(layout.with_format(FLOAT32), "constant", self.array)
        return self.stored

    def _read(self, shader: Shader, points: Points) -> str:
        if self.array.size != 1:
            return super()._read(shader, points)
        return f"vec4({shader.operand(self.array.astype('float32').item())})"


class Feed(Upload):
    """An input of the plan. It has one layout: that of its first reader.

    A tensor that is on the device already keeps its `given` layout if that reader can use it.
    """

    def __init__(self, builder: Builder, shape: Shape, given: Layout | None) -> None:
        super().__init__(builder, shape)
        self.format = given.format if given else FLOAT32
        if given:
            self.stored = builder.allocate(given.reshaped(shape) or given, "x")

    def place(self, layout: Layout) -> Stored | None:
        if self.stored is not None and self.stored.textures.is_used:
            return None
        self.stored = self.builder.allocate(layout.with_format(self.format), "x")
        return self.stored
