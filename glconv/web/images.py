"""The passes between a page's images and a plan's ports."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from glconv.arrays import Shape
from glconv.boxes import on_axis
from glconv.engine.targets import new_builder
from glconv.errors import LimitError
from glconv.lowering.coordinates import Points, gather_lanes
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.operands import Operand
from glconv.shader import ZERO, Expr, Index, Type
from glconv.shader.expressions import (
    ZEROS,
    builtin,
    cast,
    dot,
    literal,
    number,
    vec4,
    vector,
    where,
)
from glconv.shader.statements import BREAK
from glconv.sizes import low_of
from glconv.sizes.extents import (
    size_of,
)
from glconv.target.plan import Plan, Port
from glconv.target.profile import Profile

NO_IMAGES = "none"
"""A data format under which no tensor is an image."""
MAX_REDUCTION = 100
"""Up to this, or for bicubic half of it, a resize reads every pixel within llvmpipe's limit."""
HIDDEN_WEIGHT = 1e-6
"""Added to a pixel's alpha to weigh its colour, so that where all is transparent, colours stay."""

_CHANNELS = (1, 3, 4)
_LONGEST_ASPECT = 8
_MOST_TAPS = 2 * MAX_REDUCTION + 1
_GREY = (0.299, 0.587, 0.114, 0.0)


@dataclass(frozen=True)
class ImageAxes:
    """The axes of a tensor that is one image."""

    channel: int
    row: int
    column: int


def image_axes(shape: Shape, data_format: str | None) -> ImageAxes | None:
    """Where `shape` is (C, H, W) or (H, W, C), in a batch that may be one. The former wins."""
    if len(shape) < 3 or [low_of(size_of(size)) for size in shape[:-3]] not in ([], [1]):
        return None
    a, b, c = range(len(shape))[-3:]
    for name, axes in (("NCHW", ImageAxes(a, b, c)), ("NHWC", ImageAxes(c, a, b))):
        is_image = shape[axes.channel] in _CHANNELS and min(shape[axes.row], shape[axes.column]) > 1
        if is_image and data_format in (None, name):
            return axes
    return None


class _Settings(NamedTuple):
    """What the page says of an input's image, a vector each. docs/bundle.md lists them too."""

    image: Expr
    """Its width and height, whether its first row is the lowest, and whether the model is BGR."""
    covered: Expr
    """The x, y, width and height in the image that the whole input covers."""
    mean: Expr
    std: Expr
    fill: Expr
    shown: Expr
    """The left, top, right and bottom of the part of the image that is used."""
    rounding: Expr
    """Whether the model takes whole numbers, the filter, and the least and the greatest number.

    The filter is 1 for bicubic, plus 2 if it works in bytes.
    """
    turn: Expr
    """The rows of the matrix that turns the input's pixels about its middle."""
    cropped: Expr
    """The left, top, right and bottom of a turned crop, in the input's pixels."""


MOST_SETTINGS = len(_Settings._fields)


def _cubic(away: Expr) -> Expr:
    """Keys' cubic with a = -0.5, at distances from 0 to 2."""
    inner, outer = builtin("min", away, 1.0), builtin("max", away, 1.0)
    # Each piece is zero at 1, so their sum is whichever of them applies.
    near = (1.5 * inner - 2.5) * inner * inner + 1.0
    return near + ((2.5 - 0.5 * outer) * outer - 4.0) * outer + 2.0


def _clamped(colour: Expr) -> Expr:
    return builtin("min", builtin("max", colour, 0.0), 1.0)


def _as_bytes(colour: Expr) -> Expr:
    # Halves are common, and Pillow rounds them up: the excess keeps float error from deciding.
    return builtin("floor", _clamped(colour) * 255.0 + 0.5001) / 255.0


def _filtered(shader: KernelShader, settings: _Settings, centre: Expr, scale: Expr) -> Expr:
    """The colour around `centre`, of an image that has `scale` pixels to each of the result's.

    The filter widens as the image shrinks, like Pillow's BILINEAR or BICUBIC. It reads pixel
    centres, so the texture's own filter does not matter. In bytes, it rounds each row's sum and
    then the whole, as Pillow does. Only the plain bilinear filter weighs colours by their alpha:
    under the other's negative lobes, those weights could add up to nothing.
    """
    image, kind = settings.image, settings.rounding.lanes("y")
    is_in_bytes = kind > 1.5
    cubic = shader.let("cubic", where(is_in_bytes, kind - 2.0, kind))
    size, is_cubic = image.lanes("xy"), cubic > 0.5
    width = shader.let("width", builtin("max", scale, 1.0))
    reach = shader.let("reach", width * (cubic + 1.0))

    def nearness(place: Expr, lane: str) -> Expr:
        away = shader.let("away", abs(place - centre.lanes(lane)) / width.lanes(lane))
        return shader.let("near", where(is_cubic, _cubic(away), builtin("max", 1.0 - away, 1e-9)))

    # Past MAX_REDUCTION pixels are skipped. An odd stride still sees both of alternating stripes.
    skips = builtin("ceil", (reach / MAX_REDUCTION - 1.0001) / 2.0)
    stride = shader.let("stride", 2.0 * skips + 1.0)
    nearest = builtin("max", builtin("floor", centre - reach + 0.5), 0.0)
    first = shader.let("first", builtin("min", nearest, size - 1.0) + 0.5)
    end = shader.let("end", builtin("min", centre + reach, size))
    total, weights = shader.declare("total", ZEROS), shader.declare("weights", ZEROS)
    bound = literal(_MOST_TAPS, Type.INDEX)
    with shader.loop("row", bound, _MOST_TAPS) as row:
        y = shader.let("y", first.lanes("y") + cast(Type.FLOAT, row) * stride.lanes("y"))
        with shader.when(y >= end.lanes("y")):
            shader.do(BREAK)
        row_total = shader.declare("row_total", ZEROS)
        row_weights = shader.declare("row_weights", ZEROS)
        with shader.loop("column", bound, _MOST_TAPS) as column:
            x = shader.let("x", first.lanes("x") + cast(Type.FLOAT, column) * stride.lanes("x"))
            with shader.when(x >= end.lanes("x")):
                shader.do(BREAK)
            stored = vector(Type.VEC2, x, where(image.lanes("z") > 0.5, image.lanes("y") - y, y))
            pixel = shader.let("pixel", shader.image_pixel(stored, size))
            opacity = abs(pixel.lanes("w")) + HIDDEN_WEIGHT
            alpha = shader.let("alpha", where(kind > 0.5, literal(1.0), opacity))
            weight = shader.let("weight", nearness(x, "x") * vec4(alpha, alpha, alpha, 1.0))
            shader.assign(row_total, row_total + weight * pixel)
            shader.assign(row_weights, row_weights + weight)
        rounded = _as_bytes(row_total / builtin("max", row_weights, 1e-30)) * row_weights
        share = nearness(y, "y")
        shader.assign(total, total + share * where(is_in_bytes, rounded, row_total))
        shader.assign(weights, weights + share * row_weights)
    colour = shader.let("filtered", total / builtin("max", weights, 1e-30))
    return where(is_in_bytes, _as_bytes(colour), where(is_cubic, _clamped(colour), colour))


def _times(matrix: Expr, point: Expr) -> Expr:
    return matrix.lanes("xz") * point.lanes("x") + matrix.lanes("yw") * point.lanes("y")


def _margin(point: Expr, box: Expr) -> Expr:
    """How far inside a box a point lies, along each axis."""
    return builtin("min", point - box.lanes("xy"), box.lanes("zw") - point)


def _in_order(shader: KernelShader, colour: Expr, is_bgr: Expr) -> Expr:
    return shader.let("ordered", where(is_bgr > 0.5, colour.lanes("zyxw"), colour))


class _Image(Operand):
    """The page's image, resized and normalised by whoever reads it."""

    def __init__(self, shape: Shape, axes: ImageAxes) -> None:
        super().__init__(shape)
        self._axes = axes

    def _colour(self, shader: KernelShader, column: Index, row: Index) -> Expr:
        axes, settings = self._axes, _Settings(*shader.settings(MOST_SETTINGS))
        pixel = vector(Type.VEC2, shader.as_float(column), shader.as_float(row))
        size = vector(Type.VEC2, *(number(size_of(self.shape[a])) for a in (axes.column, axes.row)))
        scale = shader.let("scale", settings.covered.lanes("zw") / size)
        turned = _times(settings.turn, shader.let("offset", pixel + 0.5 - size * 0.5)) + size * 0.5
        centre = shader.let("centre", settings.covered.lanes("xy") + turned * scale)
        squares = settings.turn * settings.turn
        step = shader.let(
            "step", scale * builtin("sqrt", squares.lanes("xz") + squares.lanes("yw"))
        )
        margins = _margin(centre, settings.shown), _margin(pixel + 0.5, settings.cropped)
        margin = shader.let("margin", builtin("min", *margins))
        seen = shader.declare("seen", settings.fill)
        # The loops end early, after four reads of each pixel in all, so their bounds are no cost.
        is_shown = builtin("min", margin.lanes("x"), margin.lanes("y")) >= 0.0
        with shader.when(is_shown, is_rare=True, is_sealed=True):
            shader.assign(seen, _filtered(shader, settings, centre, step))
        if self.shape[axes.channel] == 1:
            colour = vec4(dot(seen, vec4(*_GREY)))
        else:
            colour = _in_order(shader, seen, settings.image.lanes("w"))
        values = shader.let("normalised", (colour - settings.mean) / settings.std)
        is_whole = settings.rounding.lanes("x") > 0.5
        least, greatest = settings.rounding.lanes("z"), settings.rounding.lanes("w")
        whole = builtin("min", builtin("max", builtin("floor", values + 0.5), least), greatest)
        return shader.let("values", where(is_whole, whole, values))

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
    """A tensor as (height, width, RGBA). Its setting is (black, white, is BGR, 0)."""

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
        colour = _in_order(shader, colour, limits.lanes("z"))
        return shader.select_lanes([True, True, True, channels == 4], colour, vec4(1.0))


def from_image(port: Port, axes: ImageAxes, profile: Profile) -> Plan:
    """A plan with no input port, whose passes read the page's image.

    Its output stands in for `port`: it has the same tiling, in a precision that a pass can write.
    """
    builder = new_builder(profile, port.name)
    layout = port.layout.with_precision_of(builder.layout((), ()))
    # A thread has loops enough for one pixel, so a layout that packs several takes a second pass.
    by_pixel = builder.layout(port.shape, on_axis(len(port.shape), axes.channel, 4))
    has_one_pixel = layout.shape == port.shape and all(
        layout.lanes[axis] * layout.block[axis] == 1 for axis in (axes.row, axes.column)
    )
    image = _Image(port.shape, axes)
    result = builder.copy(image, layout if has_one_pixel else by_pixel, "resize an image to")
    if not has_one_pixel:
        result = builder.copy(result, layout, "repack")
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
