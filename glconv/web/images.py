"""The passes between a page's images and a plan's ports."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

from glconv.arrays import Shape
from glconv.webgl.compiler.assemble import assemble
from glconv.webgl.formats import BYTES, FLOAT32
from glconv.webgl.kernels.builder import Builder, Draw
from glconv.webgl.kernels.operands import Operand
from glconv.webgl.layout import Layout
from glconv.webgl.layout.addressing import Points, Region
from glconv.webgl.plan import Plan, Port, Texture
from glconv.webgl.profiles import Profile
from glsl import ZERO, Shader

_CHANNELS = (1, 3, 4)

# settings[] is the image's (width, height, is upside down), the crop, the mean and the std.
_RESIZE_SIGNATURE = """uniform highp sampler2D image;
uniform vec4 settings[4];

vec4 resized(vec2 pixel, vec2 size)"""
# A triangle filter that widens as the image shrinks, like Pillow's BILINEAR. It reads pixel
# centres, so the texture's own filter does not matter. Past 16 to 1 it skips pixels.
_RESIZE_BODY = """vec2 scale = settings[1].zw / size;
vec2 centre = settings[1].xy + (pixel + 0.5) * scale;
vec2 reach = max(scale, 1.0);
vec2 stride = ceil(reach / 16.0);
vec2 first = max(floor(centre - reach + 0.5), 0.0) + 0.5;
vec2 end = min(centre + reach, settings[0].xy);
vec4 sum = vec4(0.0);
float total = 0.0;
for (float row = 0.0; row < 32.0; row += 1.0) {{
    if (first.y + row * stride.y >= end.y) break;
    for (float column = 0.0; column < 32.0; column += 1.0) {{
        vec2 at = first + vec2(column, row) * stride;
        if (at.x >= end.x) break;
        vec2 weights = 1.0 - abs(at - centre) / reach;
        at /= settings[0].xy;
        at.y = abs(settings[0].z - at.y);
        sum += weights.x * weights.y * {sample};
        total += weights.x * weights.y;
    }}
}}
vec4 colour = sum / max(total, 1e-20);
return ({colour} - settings[2]) / settings[3];"""
_GREY = "vec4(dot(colour.rgb, vec3(0.299, 0.587, 0.114)))"

# settings[0] holds the values that are black and white.
_SCALE_SIGNATURE = """uniform vec4 settings[1];

vec4 colour_of(vec4 values)"""
_SCALE_BODY = "return (values - settings[0].x) / (settings[0].y - settings[0].x);"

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


@dataclass(frozen=True)
class ImageAxes:
    """The axes of a tensor that is one image."""

    channel: int
    row: int
    column: int


def image_axes(shape: Shape, data_format: str | None) -> ImageAxes | None:
    """Where `shape` is (C, H, W) or (H, W, C), perhaps in a batch of one. The former wins."""
    if len(shape) < 3 or shape[:-3] not in ((), (1,)):
        return None
    a, b, c = range(len(shape))[-3:]
    for name, axes in (("NCHW", ImageAxes(a, b, c)), ("NHWC", ImageAxes(c, a, b))):
        is_image = shape[axes.channel] in _CHANNELS and min(shape[axes.row], shape[axes.column]) > 1
        if is_image and data_format in (None, name):
            return axes
    return None


class _Image(Operand):
    """The page's image, resized and normalised by whoever reads it."""

    def __init__(self, shape: Shape, axes: ImageAxes) -> None:
        super().__init__(shape)
        self._axes = axes

    def _read(self, shader: Shader, points: Points) -> str:
        axes = self._axes
        if self not in shader.memo:
            sample = shader.dialect.sample.format(sampler="image", at="at")
            colour = _GREY if self.shape[axes.channel] == 1 else "colour"
            with shader.function(_RESIZE_SIGNATURE):
                shader.do(_RESIZE_BODY.format(sample=sample, colour=colour))
            shader.memo[self] = "resized"
        size = f"vec2({self.shape[axes.column]}.0, {self.shape[axes.row]}.0)"
        values = []
        for point in points:
            pixel = f"vec2({shader.name(point[axes.column])}, {shader.name(point[axes.row])})"
            colour = shader.let("vec4", "colour", f"resized({pixel}, {size})")
            values.append(f"lane_of({colour}, {shader.name(point[axes.channel])})")
        return shader.let("vec4", "values", f"vec4({', '.join(values)})")


def from_image(port: Port, axes: ImageAxes, profile: Profile) -> Plan:
    """A plan with no input port, whose passes read the sampler `image`.

    Its output stands in for `port`: it has the same layout, in a format that can be drawn to.
    """
    builder = Builder(profile)
    builder.layer = port.name
    layout = port.layout.with_format(profile.storage)
    result = builder.copy(_Image(port.shape, axes), layout, "resize an image to")
    return assemble(builder, [], [Port(port.name, port.shape, layout, result.textures.ids)], [])


def to_image(port: Port, axes: ImageAxes, profile: Profile) -> Plan | None:
    """A plan from `port` to one RGBA8 texture, top row first. None if the profile has none such."""
    width, height = port.shape[axes.column], port.shape[axes.row]
    if (
        2 * max(width, height) > profile.max_texture_size
        or port.layout.parts > profile.texture_units
    ):
        return None
    builder = Builder(profile)
    stored = builder.allocate(port.layout)
    channels = port.shape[axes.channel]

    shader = Shader(profile.dialect)
    with shader.function(_SCALE_SIGNATURE):
        shader.do(_SCALE_BODY)
    pixel = shader.pixel((0, 0, width, height))
    point = [ZERO] * len(port.shape)
    point[axes.column] = shader.index("x", f"{pixel}.x", 0, width - 1)
    point[axes.row] = shader.index("y", f"{pixel}.y", 0, height - 1)
    points = []
    for lane in range(4):
        point[axes.channel] = ZERO + min(lane, channels - 1)
        points.append(tuple(point))
    colour = f"colour_of({stored.reshape(port.shape).read(shader, tuple(points))})"
    shader.write("vec4", colour if channels == 4 else f"vec4({colour}.rgb, 1.0)")

    # No layout describes a picture, so a single value holds its place until the plan is made.
    place = builder.allocate(Layout.of((1,), (1,), FLOAT32, profile.max_texture_size, strip=1))
    region = Region(0, 0, width, height)
    draw = Draw(port.name, "to an image", shader.finish(), place.textures.ids[0], region, False)
    builder.draws.append(draw)
    source = dataclasses.replace(port, textures=stored.textures.ids)
    plan = assemble(builder, [source], [Port("image", (1,), place.layout, place.textures.ids)], [])
    textures = list(plan.textures)
    textures[plan.passes[0].target] = Texture(width, height, 1, BYTES)
    return dataclasses.replace(plan, textures=tuple(textures))
