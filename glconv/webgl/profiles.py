"""The limits of each kind of WebGL device."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from glconv.arrays import Shape
from glconv.errors import ArgumentError
from glconv.target.layout import Layout
from glconv.target.profile import Profile
from glconv.webgl.formats import BITS, BYTES, COLOURS, FLOAT16, FLOAT32, Format
from glconv.webgl.layout import TextureLayout, in_textures, plain_layout
from glconv.webgl.pictures import PictureLayout
from glsl import DIALECTS, Dialect


@dataclass(frozen=True)
class WebGlProfile(Profile):
    least: ClassVar = {
        "max_texture_size": 64,
        "texture_units": 8,
        "draw_buffers": 1,
        "attachment_bytes": 16,
        "uniform_vectors": 16,
    }

    webgl: int
    """1 or 2."""
    max_texture_size: int
    texture_units: int
    draw_buffers: int
    attachment_bytes: int
    """How many bytes one pixel may have, over all the colour attachments of a draw."""
    uniform_vectors: int
    float32_targets: bool
    """Whether it draws to float32 textures. If not, it draws to half floats."""
    float32_blending: bool
    float_readback: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.webgl not in (1, 2):
            raise ArgumentError(f"a profile's webgl is 1 or 2, not {self.webgl}")

    @property
    def max_inputs(self) -> int:
        return self.texture_units

    @property
    def preference(self) -> tuple[int, ...]:
        return self.webgl, self.float32_targets, self.max_block

    @property
    def rounds_results(self) -> bool:
        return not self.float32_targets

    def layout(
        self,
        shape: Sequence[int],
        lanes: Sequence[int],
        *,
        block: Sequence[int] | None = None,
        order: Sequence[int] | None = None,
        is_wide: bool = False,
    ) -> TextureLayout:
        format = self.wide if is_wide else self.storage
        return TextureLayout.of(
            shape, lanes, format, self.max_texture_size, block=block, order=order
        )

    def plain_layout(self, shape: Shape, like: Layout) -> TextureLayout:
        return plain_layout(shape, self.max_texture_size, in_textures(like).format)

    @property
    def max_picture_size(self) -> int:
        return self.max_texture_size

    def picture_layout(self, height: int, width: int) -> PictureLayout:
        return PictureLayout.sized(height, width, self.max_texture_size)

    def can_write(self, layout: Layout) -> bool:
        return self.can_draw(in_textures(layout).format)

    def readable_layout(self, layout: Layout) -> Layout:
        if self.can_read(in_textures(layout).format):
            return layout
        return plain_layout(layout.shape, self.max_texture_size, self.encoded)

    def accepts(self, layout: Layout) -> bool:
        return (
            isinstance(layout, TextureLayout)
            and layout.layers <= self.max_block
            and layout.max_size == self.max_texture_size
        )

    @property
    def dialect(self) -> Dialect:
        return DIALECTS["es300" if self.webgl == 2 else "es100"]

    @property
    def storage(self) -> Format:
        """The format of a layer's result."""
        return FLOAT32 if self.float32_targets else FLOAT16

    @property
    def wide(self) -> Format:
        """A format that it can draw to and that loses nothing of a float32."""
        return FLOAT32 if self.float32_targets else self.encoded

    @property
    def encoded(self) -> Format:
        return BITS if self.webgl == 2 else BYTES

    @property
    def max_block(self) -> int:
        """How many texels one fragment can write."""
        fitting = min(self.draw_buffers, self.attachment_bytes // FLOAT32.texel_bytes, 8)
        return fitting if self.webgl == 2 else 1

    @property
    def uniform_block_vectors(self) -> int:
        """WebGL2 guarantees blocks of 16 KiB, and WebGL1 has none."""
        return 1024 if self.webgl == 2 else 0

    def can_draw(self, format: Format) -> bool:
        return format in (self.storage, FLOAT16, BYTES, COLOURS, self.encoded)

    def can_blend(self, format: Format) -> bool:
        return self.can_draw(format) and (
            self.float32_blending if format == FLOAT32 else format != BITS
        )

    @property
    def can_blend_sums(self) -> bool:
        """Whether blending adds without loss."""
        return self.can_blend(FLOAT32)

    def can_read(self, format: Format) -> bool:
        return self.can_draw(format) and (self.float_readback or format.is_encoded)


_WEBGL2 = WebGlProfile(
    name="webgl2",
    webgl=2,
    max_texture_size=8192,
    texture_units=16,
    draw_buffers=8,
    attachment_bytes=128,
    uniform_vectors=1024,
    float32_targets=True,
    float32_blending=True,
    float_readback=True,
)
_WEBGL2_MOBILE_F32 = _WEBGL2.derive(
    name="webgl2-mobile-f32",
    max_texture_size=4096,
    draw_buffers=4,
    attachment_bytes=64,
    uniform_vectors=224,
    float32_blending=False,
)
_WEBGL2_MOBILE = _WEBGL2_MOBILE_F32.derive(name="webgl2-mobile", float32_targets=False)
_ONE_BUFFER = {"webgl": 1, "draw_buffers": 1, "attachment_bytes": 16}

PROFILES = {
    profile.name: profile
    for profile in (
        _WEBGL2,
        _WEBGL2.derive(name="webgl1", **_ONE_BUFFER),
        _WEBGL2_MOBILE_F32,
        _WEBGL2_MOBILE,
        _WEBGL2_MOBILE.derive(
            name="webgl1-mobile",
            texture_units=8,
            uniform_vectors=64,
            float_readback=False,
            **_ONE_BUFFER,
        ),
    )
}
