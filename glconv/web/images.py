"""The passes between a page's images and a plan's ports."""

from __future__ import annotations

from dataclasses import dataclass

from glconv.arrays import Shape
from glconv.engine.targets import new_builder
from glconv.errors import LimitError
from glconv.lowering.coordinates import Points, gather_lanes
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.operands import Operand
from glconv.shader import ZERO, Expr, Index, Type
from glconv.shader.expressions import ZEROS, builtin, cast, dot, literal, vec4, vector, where
from glconv.shader.statements import BREAK
from glconv.target.plan import Plan, Port
from glconv.target.profile import Profile

_CHANNELS = (1, 3, 4)
_LONGEST_ASPECT = 8
_MOST_TAPS = 32
_GREY = (0.299, 0.587, 0.114, 0.0)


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


def _resized(shader: KernelShader, pixel: Expr, size: Expr) -> Expr:
    """One pixel of the page's image at another size.

    The filter is a triangle that widens as the image shrinks, like Pillow's BILINEAR. It reads
    pixel centres, so the texture's own filter does not matter. Past 16 to 1 it skips pixels.
    """
    image, crop, _, _ = shader.settings(4)
    scale = shader.let("scale", crop.lanes("zw") / size)
    centre = shader.let("centre", crop.lanes("xy") + (pixel + 0.5) * scale)
    reach = shader.let("reach", builtin("max", scale, 1.0))
    stride = shader.let("stride", builtin("ceil", reach / (_MOST_TAPS / 2)))
    first = shader.let("first", builtin("max", builtin("floor", centre - reach + 0.5), 0.0) + 0.5)
    end = shader.let("end", builtin("min", centre + reach, image.lanes("xy")))
    total, weights = shader.declare("total", ZEROS), shader.declare("weights", literal(0.0))
    bound = literal(_MOST_TAPS, Type.INDEX)
    with shader.loop("row", bound, _MOST_TAPS) as row:
        y = shader.let("y", first.lanes("y") + cast(Type.FLOAT, row) * stride.lanes("y"))
        with shader.when(y >= end.lanes("y")):
            shader.do(BREAK)
        with shader.loop("column", bound, _MOST_TAPS) as column:
            x = shader.let("x", first.lanes("x") + cast(Type.FLOAT, column) * stride.lanes("x"))
            with shader.when(x >= end.lanes("x")):
                shader.do(BREAK)
            near = shader.let("near", 1.0 - abs(vector(Type.VEC2, x, y) - centre) / reach)
            weight = shader.let("weight", near.lanes("x") * near.lanes("y"))
            stored = vector(Type.VEC2, x, where(image.lanes("z") > 0.5, image.lanes("y") - y, y))
            shader.assign(total, total + weight * shader.image_pixel(stored, image.lanes("xy")))
            shader.assign(weights, weights + weight)
    return shader.let("colour", total / builtin("max", weights, 1e-20))


class _Image(Operand):
    """The page's image, resized and normalised by whoever reads it.

    The settings are the image's (width, height, is upside down), the crop, the mean and the std.
    """

    def __init__(self, shape: Shape, axes: ImageAxes) -> None:
        super().__init__(shape)
        self._axes = axes

    def _colour(self, shader: KernelShader, column: Index, row: Index) -> Expr:
        axes, (*_, mean, std) = self._axes, shader.settings(4)
        pixel = vector(Type.VEC2, shader.as_float(column), shader.as_float(row))
        colour = _resized(
            shader, pixel, vector(Type.VEC2, self.shape[axes.column], self.shape[axes.row])
        )
        if self.shape[axes.channel] == 1:
            colour = vec4(dot(colour, vec4(*_GREY)))
        return shader.let("normalised", (colour - mean) / std)

    def _read(self, shader: KernelShader, points: Points) -> Expr:
        axes = self._axes
        pixels = [(point[axes.column], point[axes.row]) for point in points]
        colours = {pixel: self._colour(shader, *pixel) for pixel in dict.fromkeys(pixels)}
        lanes = [
            (colours[pixel], point[axes.channel])
            for pixel, point in zip(pixels, points, strict=True)
        ]
        return gather_lanes(shader, lanes)


class _Picture(Operand):
    """A tensor as (height, width, RGBA). The one setting holds the values for black and white."""

    def __init__(self, source: Operand, axes: ImageAxes) -> None:
        super().__init__((source.shape[axes.row], source.shape[axes.column], 4), [source])
        self._axes = axes

    def _read(self, shader: KernelShader, points: Points) -> Expr:
        (source,), axes, (limits,) = self.sources, self._axes, shader.settings(1)
        channels, point, lanes = source.shape[axes.channel], [ZERO] * len(source.shape), []
        point[axes.row], point[axes.column], _ = points[0]
        for lane in range(4):
            point[axes.channel] = Index(min(lane, channels - 1))
            lanes.append(tuple(point))
        black, white = limits.lanes("x"), limits.lanes("y")
        colour = shader.let("colour", (source.read(shader, tuple(lanes)) - black) / (white - black))
        return shader.select_lanes([True, True, True, channels == 4], colour, vec4(1.0))


def from_image(port: Port, axes: ImageAxes, profile: Profile) -> Plan:
    """A plan with no input port, whose passes read the page's image.

    Its output stands in for `port`: it has the same tiling, in a precision that a pass can write.
    """
    builder = new_builder(profile, port.name)
    layout = port.layout.with_precision_of(builder.layout((), ()))
    result = builder.copy(_Image(port.shape, axes), layout, "resize an image to")
    return builder.assemble([], [Port(port.name, port.shape, layout, result.parts.ids)])


def is_picture(shape: Shape, axes: ImageAxes, profile: Profile) -> bool:
    """Whether an output with these axes should be drawable, so that failing at it is an error.

    A detector's table of thousands of boxes has an image's shape too. One that is too large to
    draw, and far longer than it is wide, is left as an array.
    """
    short, long = sorted((shape[axes.row], shape[axes.column]))
    return long <= profile.max_picture_size or long <= _LONGEST_ASPECT * short


def to_image(port: Port, axes: ImageAxes, profile: Profile) -> Plan:
    """A plan from `port` to one RGBA8 picture. It raises `LimitError` if that is too large."""
    builder = new_builder(profile, port.name)
    stored = builder.allocate(port.layout)
    picture = _Picture(stored.reshape(port.shape), axes)
    height, width, _ = picture.shape
    if max(height, width) > profile.max_picture_size:
        raise LimitError(
            f"output {port.name!r} is a picture of {width}x{height} pixels, and profile "
            f"{profile.name} can draw at most {profile.max_picture_size} a side: export a smaller "
            "size, or choose other profiles"
        )
    layout = profile.picture_layout(height, width)
    result = builder.copy(picture, layout, "make a picture of")
    source = Port(port.name, port.shape, port.layout, stored.parts.ids)
    return builder.assemble([source], [Port("image", picture.shape, layout, result.parts.ids)])
