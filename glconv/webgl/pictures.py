"""The layout of a picture that a page can show, and the program that puts one on a canvas."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from glconv.target.layout import Layout
from glconv.webgl.formats import COLOURS
from glconv.webgl.layout import TextureLayout

SHOW = (
    """#version 100
attribute vec2 corner;
varying highp vec2 place;
void main() {
    place = vec2(corner.x + 1.0, -corner.y);
    gl_Position = vec4(2.0 * corner + 1.0, 0.0, 1.0);
}
""",
    """#version 100
// stretch an image over the canvas
precision highp float;
uniform sampler2D image;
varying vec2 place;
void main() {
    vec4 colour = texture2D(image, place);
    gl_FragColor = vec4(colour.rgb * colour.a, colour.a);
}
""",
)
"""A vertex and a fragment shader. The viewport is the canvas, whose first row is its lowest."""


@dataclass(frozen=True, repr=False)
class PictureLayout(TextureLayout):
    """A (height, width, 4) tensor as one RGBA8 texture of that size, with its top row first."""

    __hash__ = Layout.__hash__

    @classmethod
    def sized(cls, height: int, width: int, max_size: int) -> PictureLayout:
        return cls.of((height, width, 4), (1, 1, 4), COLOURS, max_size, strip=1)

    @property
    def _most_cells(self) -> int:
        return self.max_size**2

    @cached_property
    def width(self) -> int:
        return int(self.shape[1])

    @cached_property
    def height(self) -> int:
        return int(self.shape[0])
