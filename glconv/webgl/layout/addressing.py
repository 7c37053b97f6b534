"""The GLSL half of a layout: the only code that does texture arithmetic."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from glconv.arrays import Shape
from glconv.boxes import inverse
from glconv.webgl.layout.descriptor import Layout
from glsl import ZERO, Condition, Index, Shader

Coordinates = tuple[Index, ...]
Points = tuple[Coordinates, ...]
"""The coordinates of four values, one for each lane of a vec4."""


class Region(NamedTuple):
    """A rectangle of texels in a sheet. It holds whole strips."""

    x: int
    y: int
    width: int
    height: int

    def pixels(self, layout: Layout) -> tuple[int, int, int, int]:
        spread = layout.format.spread
        return (layout.margin + self.x) * spread, self.y, self.width * spread, self.height

    def positions(self, layout: Layout, part: int) -> range:
        """From the first position that it holds to the last that is in use."""
        start = self.y * layout.columns + self.x * layout.strip
        stop = start + (self.height - layout.strip) * layout.columns + self.width * layout.strip
        return range(start, min(stop, layout.positions_in(part)))

    def halves(self, strip: int) -> tuple[Region, Region]:
        x, y, width, height = self
        if height > strip:
            top = height // (2 * strip) * strip
            return Region(x, y, width, top), Region(x, y + top, width, height - top)
        return Region(x, y, width // 2, strip), Region(x + width // 2, y, width - width // 2, strip)


@cache
def _offsets(extents: Shape, order: Shape) -> list[Shape]:
    """Every position in a small box, counted along `order`."""
    counted = itertools.product(*(range(extents[axis]) for axis in order))
    return [tuple(position[place] for place in inverse(order)) for position in counted]


def _expand(start: Coordinates, extents: Shape, order: Shape) -> Iterator[Coordinates]:
    scaled = [coordinate * extent for coordinate, extent in zip(start, extents, strict=True)]
    for offsets in _offsets(extents, order):
        yield tuple(c + offset for c, offset in zip(scaled, offsets, strict=True))


def points_of(layout: Layout, texel: Coordinates) -> Points:
    """The values that a texel holds. Unused lanes repeat the last."""
    points = list(_expand(texel, layout.lanes, layout.order))
    return (*points, *points[-1:] * (4 - len(points)))


def _split(
    shader: Shader, coordinates: Coordinates, steps: Shape, order: Shape
) -> tuple[Coordinates, Index]:
    """Which box of size `steps` holds `coordinates`, and their position in it."""
    pairs = [shader.divide(c, step) for c, step in zip(coordinates, steps, strict=True)]
    position = ZERO
    for axis in order:
        if steps[axis] > 1:
            position = position * steps[axis] + pairs[axis][1]
    return tuple(outer for outer, _ in pairs), position


def inside(shader: Shader, coordinates: Sequence[Index], extents: Sequence[int]) -> Condition:
    return shader.all(
        shader.within(coordinate, 0, extent)
        for coordinate, extent in zip(coordinates, extents, strict=True)
        if shader.is_general or coordinate.low < 0 or coordinate.high >= extent
    )


def fetch(
    shader: Shader, layout: Layout, textures: Sequence[int], texel: Coordinates, stem: str
) -> str:
    """One texel. Outside the tensor it is arbitrary."""
    if shader.is_general and layout.layers == layout.block[-1] > 1:
        last, layer = shader.divide_plainly(texel[-1], layout.layers, ("cell", "layer"))
        cell = (*texel[:-1], last)
    else:
        cell, layer = _split(shader, texel, layout.block, layout.block_order)
    part = position = ZERO
    for axis in layout.order:
        outer, inner = ZERO, cell[axis]
        if layout.part_grid[axis] > 1:
            outer, inner = shader.divide(inner, layout.part_cells[axis], ("part", "local"))
        part = part * layout.part_grid[axis] + outer
        position = position * layout.part_cells[axis] + inner

    if layout.is_stacked:
        position = position * layout.stack + layer
    position, row = shader.divide(position, layout.strip, ("pair", "level"))
    # A stack does not cross the end of a strip, so its texels share this arithmetic.
    run = math.gcd(max(layout.stack // layout.strip, 1), layout.columns)
    position, step = shader.divide(position, run)
    strip, column = shader.divide_plainly(
        position, layout.columns // run, ("strip", "column"), cell
    )
    row, column = row + strip * layout.strip, column * run + step

    def from_part(number: int) -> str:
        format, is_array = layout.format, layout.layers > 1
        kind = f"{format.sampler_prefix}sampler2D{'Array' * is_array}"
        columns = [column * format.spread + lane for lane in range(format.spread)]
        margin = layout.margin * format.spread
        texture, depth = textures[number], layer if is_array else None
        pixels = [shader.sample(texture, kind, stem, c, row, depth, margin) for c in columns]
        values = ", ".join(format.decode.format(pixel) for pixel in pixels)
        return shader.let("vec4", stem, f"vec4({values})" if pixels[1:] else values, len(pixels))

    lowest, highest = (min(max(bound, 0), layout.parts - 1) for bound in (part.low, part.high))
    value = from_part(lowest)
    for number in range(lowest + 1, highest + 1):
        value = shader.select(shader.within(part, number, None), from_part(number), value)
    return value


def split_lanes(shader: Shader, layout: Layout, point: Coordinates) -> tuple[Coordinates, Index]:
    """The texel and the lane that hold a value."""
    return _split(shader, point, layout.lanes, layout.order)


def gather_lanes(shader: Shader, sources: Sequence[tuple[str, Index]]) -> str:
    """A vec4 from four (texel, lane) pairs."""
    if len({texel for texel, _ in sources}) == 1 and all(lane.is_constant for _, lane in sources):
        swizzle = "".join("xyzw"[lane.offset] for _, lane in sources)
        return sources[0][0] + ("" if swizzle == "xyzw" else f".{swizzle}")
    values = [
        f"{texel}.{'xyzw'[lane.offset]}"
        if lane.is_constant
        else shader.let("float", "value", f"lane_of({texel}, {shader.name(lane, 'lane')})")
        for texel, lane in sources
    ]
    return shader.let("vec4", "values", f"vec4({', '.join(values)})")


def _axis_names(rank: int) -> list[str]:
    usual = {3: "nci", 4: "ncyx", 5: "ngcyx"}.get(rank)
    return [f"cell_{usual[axis] if usual else axis}" for axis in range(rank)]


def fragment_texels(shader: Shader, layout: Layout, part: int, region: Region) -> list[Coordinates]:
    """The texels that this fragment writes, in the order of their layers."""
    pixel, spread = shader.pixel(region.pixels(layout)), layout.format.spread
    column = f"{pixel}.x" if spread == 1 else f"floor({pixel}.x / {spread}.0)"
    span, strip, row = region.positions(layout, part), layout.strip, f"{pixel}.y"
    if strip > 1:
        above = f"floor(({row} + 0.5) / {strip}.0) * {shader.number(strip * (layout.columns - 1))}"
        counted = f"{above} + {row} + {column} * {strip}.0"
    else:
        counted = f"{row} * {shader.number(layout.columns)} + {column}"
    counted += f" + {shader.number(-strip * layout.margin)}"
    position, level = shader.divide(
        shader.index("position", counted, span[0], span[-1]), layout.stack
    )
    names = _axis_names(len(layout.shape))
    local = [ZERO] * len(names)
    for place, axis in list(enumerate(layout.order))[::-1]:
        extent, stems = layout.part_cells[axis], ("outer", names[axis])
        if math.prod(layout.in_order(layout.part_cells)[:place]) == 1:
            local[place] = position
            break
        # A block that spans its axis keeps the coordinate, to share the program of wider images.
        divide = shader.divide_plainly if layout.block[axis] > 1 else shader.divide
        position, local[place] = divide(position, extent, stems)
    origin = layout.part_origin(part)
    cell = tuple(local[place] + origin[axis] for axis, place in enumerate(inverse(layout.order)))
    if not layout.is_stacked:
        return list(_expand(cell, layout.block, layout.order))
    within = shader.unravel(level, [layout.block[axis] for axis in layout.block_order])
    places = enumerate(inverse(layout.block_order))
    return [tuple(cell[axis] * layout.block[axis] + within[place] for axis, place in places)]


def write(shader: Shader, layout: Layout, region: Region, texel: Coordinates, value: str) -> None:
    """Store the fragment's next texel, with zeros wherever it reaches past the tensor."""
    points = _expand(texel, layout.lanes, layout.order)
    filled = [inside(shader, point, layout.shape) for point in points]
    value = shader.select_lanes(filled + [False] * (4 - len(filled)), value, shader.splat(0))
    if (spread := layout.format.spread) > 1:
        column = f"{shader.pixel(region.pixels(layout))}.x"
        value = f"lane_of({value}, {column} - {spread}.0 * floor({column} / {spread}.0))"
    shader.write(
        layout.format.output_type, layout.format.encode.format(value, one=shader.hidden(1))
    )
