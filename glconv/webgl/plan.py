"""A plan for WebGL: textures, GLSL, and the draws over them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

from glconv.sizes.extents import (
    sizes_of,
)
from glconv.target.plan import Pass, Plan, SizeFor, Storage
from glconv.webgl.formats import Format
from glconv.webgl.layout import TextureLayout
from glconv.webgl.profiles import WebGlProfile


@dataclass(frozen=True, eq=False)
class Texture(Storage):
    """A 2-D texture, or a 2-D array texture if it has several slices. Sizes are in pixels.

    With the format `UNIFORMS`, it stands for a buffer that has the same rows.
    """

    width: int
    height: int
    layers: int
    """Its slices, under GL's name for them."""
    format: Format

    @property
    def nbytes(self) -> int:
        return self.width * self.height * self.layers * self.format.pixel_bytes

    def grown_for(self, other: Texture) -> Texture | None:
        if self.format != other.format or (self.layers > 1) != (other.layers > 1):
            return None
        width, height = max(self.width, other.width), max(self.height, other.height)
        return Texture(width, height, max(self.layers, other.layers), self.format)


class BlockRange(NamedTuple):
    """The bytes of a buffer that a draw binds as its uniform block."""

    buffer: int
    """Its place in `Plan.storage`."""
    offset: int
    size: int


@dataclass(frozen=True, repr=False)
class Draw(Pass):
    """One draw. Its vertex shader is `profile.dialect.vertex_source`.

    Its `samplers` are on units 0, 1 and so on, and its uniforms fill `uniform vec4 u[]`.
    The first `layout.layers` slices of its target are the colour attachments.
    """

    language: ClassVar = "glsl"

    layout: TextureLayout
    region: tuple[int, int, int, int]
    """The scissor box (x, y, width, height). The viewport is twice as wide and as high."""
    blend: bool
    block: BlockRange | None = None

    @property
    def samplers(self) -> list[tuple[str, int]]:
        """The inputs that are textures."""
        return [x for x in self.inputs if not self.block or x[1] != self.block.buffer]

    def at(self, size_for: SizeFor) -> Self:
        x, y, width, height = map(size_for, sizes_of(self.region))
        return replace(super().at(size_for), region=(x, y, width, height))

    @property
    def adds(self) -> bool:
        return self.blend

    @property
    def vectors_written(self) -> float:
        return self.layout.layers / self.layout.format.spread

    @property
    def work(self) -> int:
        """How many texels the whole draw fetches."""
        return self.fetches * self.region[2] * self.region[3]


@dataclass(frozen=True, eq=False, repr=False)
class WebGlPlan(Plan):
    storage_name: ClassVar = "textures"

    profile: WebGlProfile
    storage: tuple[Texture, ...]
    passes: tuple[Draw, ...]
