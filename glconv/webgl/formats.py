"""The ways in which a texture holds a texel of four floats."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    name: str
    """WebGL2's internal format, in lower case."""
    dtype: str
    """NumPy's type for one value. It is float32 wherever the bytes are those of a float32."""
    texel_bytes: int
    spread: int = 1
    """How many pixels one texel takes."""
    sampler_prefix: str = ""
    is_encoded: bool = False
    """Whether its pixels are the bits of float32s, which a shader must convert."""

    @property
    def pixel_bytes(self) -> int:
        return self.texel_bytes // self.spread


FLOAT32 = Format("rgba32f", "float32", 16)
FLOAT16 = Format("rgba16f", "float16", 8)
BITS = Format("rgba32ui", "float32", 16, sampler_prefix="u", is_encoded=True)
"""Float32 bits in an integer texture, to which every WebGL2 device can draw."""
BYTES = Format("rgba8", "float32", 16, spread=4, is_encoded=True)
"""A float32 in each RGBA8 pixel, to which every WebGL1 device can draw."""
COLOURS = Format("rgba8", "uint8", 4)
"""The pixels of a picture, which only a page draws."""
UNIFORMS = Format("uniforms", "float32", 16)
"""No texture, but a buffer whose rows are uniform blocks."""

FORMATS = {format.name: format for format in (FLOAT32, FLOAT16, BITS, BYTES, UNIFORMS)}
