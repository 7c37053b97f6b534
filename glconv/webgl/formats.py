"""The ways in which a texture holds a texel of four floats."""

from __future__ import annotations

from dataclasses import dataclass

LARGEST_HALF = 65_504.0
SMALLEST_HALF = 2.0**-14
"""The smallest that every device keeps. Many flush subnormals to zero."""
FLUSHED = 2 * SMALLEST_HALF
"""The error that flushing them may leave in a value, with room for a sum of several."""


@dataclass(frozen=True)
class Format:
    name: str
    """WebGL2's internal format, in lower case."""
    dtype: str
    """NumPy's type for one value. It is float32 wherever the bytes are those of a float32."""
    texel_bytes: int
    spread: int = 1
    """Pixels that one texel takes."""
    sampler_prefix: str = ""
    output_type: str = "vec4"
    decode: str = "{}"
    encode: str = "{}"

    @property
    def is_encoded(self) -> bool:
        return self.decode != "{}"

    @property
    def pixel_bytes(self) -> int:
        return self.texel_bytes // self.spread


FLOAT32 = Format("rgba32f", "float32", 16)
FLOAT16 = Format("rgba16f", "float16", 8, encode="nearest_half({}, {one})")
BITS = Format(
    "rgba32ui",
    "float32",
    16,
    sampler_prefix="u",
    output_type="uvec4",
    decode="uintBitsToFloat({})",
    encode="floatBitsToUint({})",
)
"""Float32 bits in an integer texture, to which every WebGL2 device can draw."""
BYTES = Format(
    "rgba8", "float32", 16, spread=4, decode="float_from_bytes({})", encode="float_to_bytes({})"
)
"""A float32 in each RGBA8 pixel, to which every WebGL1 device can draw."""

FORMATS = {format.name: format for format in (FLOAT32, FLOAT16, BITS, BYTES)}
