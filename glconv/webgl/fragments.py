"""Fragment shaders: the only code that does texture arithmetic."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar

from glconv.boxes import inverse
from glconv.lowering import coordinates
from glconv.lowering.coordinates import Coordinates
from glconv.lowering.kernel_shader import KernelShader
from glconv.shader import ZERO, Expr, Index, Type
from glconv.shader.comparing import lane_of
from glconv.shader.expressions import (
    builtin,
    cast,
    hidden,
    late_index,
    late_number,
    literal,
    number,
    total_of,
    vector,
    whole_number,
)
from glconv.shader.glsl import UniformBlock
from glconv.shader.halves import nearest_half
from glconv.shader.index import EXACT
from glconv.sizes import is_open
from glconv.sizes.extents import (
    has_open,
)
from glconv.target.layout import Layout
from glconv.webgl.formats import BITS, BYTES, FLOAT16, Format
from glconv.webgl.layout import TextureLayout, in_textures
from glconv.webgl.pictures import PictureLayout
from glconv.webgl.regions import SheetRegion
from glconv.webgl.uniform_blocks import BOUND_CELL, UniformLayout
from glsl import Dialect

# Up to here, rounding cannot carry (n + 0.5) * (1 / d) across a whole number.
_SAFE_DIVIDEND = 2**21
BOX_KEYS = ("x", "y", "width", "height")
"""The keys of the late numbers that say which pixels a draw covers."""


def _glsl(name: str, returns: Type, *arguments: Expr) -> Expr:
    """A call of one of GLSL's own functions, or of one in `glsl/functions`."""
    return Expr("builtin", returns, arguments, name)


def _int(index: Expr) -> Expr:
    return cast(Type.INT, index)


def _vec2(x: Expr | float, y: Expr | float) -> Expr:
    return vector(Type.VEC2, x, y)


class FragmentShader(KernelShader):
    """It holds indices in floats, as GLSL ES 1.00 has no dependable integers."""

    language: ClassVar = "glsl"
    largest_index: ClassVar = EXACT
    keeps_form: ClassVar = True

    reads_any_block = False
    """Whether its loads have the same code for all lengths of a block, at a little more cost."""

    def __init__(self, dialect: Dialect, texel_fetch: bool = False):
        """With `texel_fetch`, array textures are read by texelFetch."""
        super().__init__(dialect.constant_loops)
        self._dialect = dialect
        self._texel_fetch = texel_fetch
        self._outputs = 0

    def _quotient(self, dividend: Expr, bounds: Index, divisor: int) -> Expr:
        reciprocal = number(1 / divisor)
        if bounds.magnitude <= _SAFE_DIVIDEND:
            return Expr("float_quotient", Type.INDEX, (dividend, reciprocal))
        guess = cast(Type.INDEX, builtin("floor", cast(Type.FLOAT, dividend) * reciprocal))
        if not is_open(divisor) and divisor.bit_count() == 1:
            return guess
        guess = self.let("guess", guess)
        rest = dividend - guess * whole_number(divisor)
        return guess + Expr("float_quotient", Type.INDEX, (rest, reciprocal))

    def pixel(self) -> tuple[Expr, Expr]:
        """The column and the row of this fragment in its target."""
        x, y, width, height = map(late_number, BOX_KEYS)
        box = (_vec2(x, y), _vec2(width, height)) if self._dialect.inputs else ()
        pixel = self.let("pixel", Expr("pixel", Type.VEC2, box))
        return cast(Type.INDEX, pixel.lanes("x")), cast(Type.INDEX, pixel.lanes("y"))

    def load(self, layout: Layout, parts: Sequence[int], vector: Coordinates, stem: str) -> Expr:
        layout = in_textures(layout)
        if isinstance(layout, UniformLayout):
            return self._uniform(layout, parts[0], vector, stem)
        if self.reads_any_block and 1 < layout.layers == layout.block[-1]:
            last, slice = self.divide_plainly(vector[-1], layout.layers, ("cell", "slice"))
            cell = (*vector[:-1], last)
        else:
            cell, slice = coordinates.split(
                self, vector, layout.block, layout.block_order, in_form=True
            )
        part, position = coordinates.locate_cell(self, layout, cell)
        if layout.is_stacked:
            position = position * layout.stack + slice
        position, row = self.divide(position, layout.strip, ("pair", "level"), in_form=True)
        # A stack does not cross the end of a strip, so its texels share this arithmetic.
        run = math.gcd(max(layout.stack // layout.strip, 1), layout.columns)
        position, step = self.divide(position, run)
        strip, column = self.divide_plainly(
            position, layout.columns // run, ("strip", "column"), cell
        )
        row, column = row + strip * layout.strip, column * run + step
        format, depth = layout.format, slice if layout.layers > 1 else None

        def from_part(place: int) -> Expr:
            pixels = [
                self._sample(layout, parts[place], stem, column * format.spread + lane, row, depth)
                for lane in range(format.spread)
            ]
            return self.let(stem, _decoded(format, pixels), len(pixels))

        return self._from_parts(layout, part, from_part)

    def _uniform(self, layout: UniformLayout, piece: int, vector: Coordinates, stem: str) -> Expr:
        """One vector of the cell that the draw has bound."""
        array = self.resource(piece, f"{stem}s", UniformBlock(layout.stack))
        _, place = coordinates.split(self, vector, layout.block, layout.block_order)
        at = _int(whole_number(place.offset))
        if not place.is_constant:
            terms = (_int(v.name) * _int(whole_number(factor)) for v, factor in place.terms)
            at = self.let(f"{stem}_at", total_of(terms)) + at
        return self.let(stem, Expr("uniform", Type.VEC4, (array, at)), 1)

    def keep_to_bound_cell(self, layout: UniformLayout, vector: Coordinates) -> None:
        """End the fragment unless `vector` is in the cell that the draw has bound."""
        cell, _ = coordinates.split(self, vector, layout.block, layout.block_order)
        _, position = coordinates.locate_cell(self, layout, cell)
        self.discard_where(self.name(position).differs(late_index(BOUND_CELL)))

    def _sample(
        self,
        layout: TextureLayout,
        piece: int,
        stem: str,
        column: Index,
        row: Index,
        slice: Index | None,
    ) -> Expr:
        """One pixel of the texture that holds `piece`."""
        kind = f"{layout.format.sampler_prefix}sampler2D{'' if slice is None else 'Array'}"
        sampler = self.resource(piece, f"{stem}_texture", kind)
        type = Type.UVEC4 if layout.format == BITS else Type.VEC4
        margin = layout.margin * layout.format.spread
        if slice is not None and self._texel_fetch:
            at = self.let(
                f"{stem}_at", vector(Type.IVEC2, self.sum(column + margin), self.sum(row))
            )
            return Expr("fetch_array", type, (sampler, at, self.name(slice, "slice")))
        if (scale := self.memo.get(key := ("scale", piece, margin))) is None:
            size = _vec2(late_number((sampler, "across")), late_number((sampler, "down")))
            texel = self.let(f"{stem}_texel", size)
            origin = self.let(f"{stem}_origin", _vec2(number(margin + 0.5), 0.5) * texel)
            scale = self.memo[key] = texel, origin
        texel, origin = scale
        # Neighbours then differ by a single addition.
        right, down = (0 if index.is_constant else index.offset for index in (column, row))
        corner = _vec2(self.name(column - right), self.name(row - down))
        at = self.let(f"{stem}_at", corner * texel + origin)
        if right or down:
            at += _vec2(whole_number(right), whole_number(down)) * texel
        if slice is None:
            return Expr("sample", type, (sampler, at))
        return Expr("sample_array", type, (sampler, at, self.name(slice, "slice")))

    def image_pixel(self, centre: Expr, size: Expr) -> Expr:
        image = self.resource("image", "image", "sampler2D")
        return Expr("sample", Type.VEC4, (image, centre / size))

    def settings(self, count: int) -> list[Expr]:
        settings = self.resource("settings", "settings", count)
        return [Expr("element", Type.VEC4, (settings,), place) for place in range(count)]

    def own_texels(self, region: SheetRegion) -> list[Coordinates]:
        """The texels that this fragment writes, in the order of their slices."""
        layout, (column, row) = region.layout, self.pixel()
        if isinstance(layout, PictureLayout):
            y = self.index("y", row, region.y, region.y + region.height - 1)
            return [(y, self.index("x", column, region.x, region.x + region.width - 1), ZERO)]
        span, strip = region.positions, layout.strip
        if layout.format.spread > 1:
            column = _over(column, layout.format.spread)
        if strip > 1:
            above = _over(row, strip) * whole_number(strip * (layout.columns - 1))
            counted = above + row + column * strip
        else:
            counted = row * whole_number(layout.columns) + column
        counted += whole_number(-strip * layout.margin)
        position, level = self.divide(
            self.index("position", counted, span[0], span[-1]), layout.stack
        )

        names = coordinates.axis_names(len(layout.shape))
        local = [ZERO] * len(names)
        for place, axis in list(enumerate(layout.order))[::-1]:
            extent, stems = layout.part_cells[axis], ("outer", names[axis])
            if math.prod(layout.in_order(layout.shape)[:place]) == 1:
                local[place] = position
                break
            divide = self.divide_open if has_open([extent]) else self.divide_plainly
            position, local[place] = divide(position, extent, stems)
        spans = layout.part_spans(region.part)
        cell = tuple(local[p] + spans[axis].start for axis, p in enumerate(inverse(layout.order)))
        if skip := region.skip:
            self.leave_if_spare(skip, layout, cell[skip.axis] * layout.block[skip.axis])
        if not layout.is_stacked:
            return coordinates.expand(cell, layout.block, layout.order)
        within = self.unravel(level, [layout.block[axis] for axis in layout.block_order])
        places = enumerate(inverse(layout.block_order))
        return [tuple(cell[axis] * layout.block[axis] + within[place] for axis, place in places)]

    def write_texel(self, layout: TextureLayout, texel: Coordinates, value: Expr) -> None:
        """Store the fragment's next texel."""
        value = coordinates.zero_spare_lanes(self, layout, texel, value)
        if (spread := layout.format.spread) > 1:
            column = self.pixel()[0]
            value = lane_of(value, column - _over(column, spread) * spread)
        self.write(_encoded(layout.format, value))

    def write(self, value: Expr) -> None:
        """Send `value` to the next draw buffer."""
        self.do(Expr("output", Type.VOID, (value,), self._outputs))
        self._outputs += 1

    def _unless_cut_short(self, turns: Expr, value: Expr) -> Expr:
        """The fragment is discarded, and the runtime counts the fragments."""
        self.discard_where(turns < 1.5)
        return value

    def discard_where(self, condition: Expr) -> None:
        with self.when(condition):
            self.do(Expr("discard", Type.VOID))


def _over(index: Expr, divisor: int) -> Expr:
    return Expr("float_quotient", Type.INDEX, (index, literal(1 / divisor)))


def _decoded(format: Format, pixels: Sequence[Expr]) -> Expr:
    if format == BYTES:
        return _glsl("floats_from_bytes", Type.VEC4, *pixels)
    return _glsl("uintBitsToFloat", Type.VEC4, *pixels) if format == BITS else pixels[0]


def _encoded(format: Format, value: Expr) -> Expr:
    if format == BYTES:
        return _glsl("float_to_bytes", Type.VEC4, value, hidden(1))
    if format == BITS:
        return _glsl("floatBitsToUint", Type.UVEC4, value)
    if format == FLOAT16:
        return nearest_half(value)
    return value
