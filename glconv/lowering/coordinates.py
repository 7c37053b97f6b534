"""From the vectors of a layout to the values in them, and back."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import cache

from glconv.arrays import Shape
from glconv.boxes import inverse
from glconv.shader import ZERO, Condition, Expr, Index, Shader
from glconv.shader.comparing import lane_of
from glconv.shader.expressions import ZEROS, vec4
from glconv.target.layout import Layout

Coordinates = tuple[Index, ...]
Points = tuple[Coordinates, ...]
"""The coordinates of four values, one for each lane of a vector."""


@cache
def _offsets(extents: Shape, order: Shape) -> list[Shape]:
    """Every position in a small box, counted along `order`."""
    counted = itertools.product(*(range(extents[axis]) for axis in order))
    return [tuple(position[place] for place in inverse(order)) for position in counted]


def box_from(start: Sequence[Index], extents: Shape, order: Shape) -> list[Coordinates]:
    """All the coordinates in a box, counted along `order`."""
    return [
        tuple([c + offset for c, offset in zip(start, offsets, strict=True)])
        for offsets in _offsets(extents, order)
    ]


def expand(box: Coordinates, extents: Shape, order: Shape) -> list[Coordinates]:
    """The coordinates of what lies in one box, of a grid of boxes that have these `extents`."""
    start = [coordinate * extent for coordinate, extent in zip(box, extents, strict=True)]
    return box_from(start, extents, order)


def split(
    shader: Shader, coordinates: Coordinates, extents: Shape, order: Shape, in_form: bool = False
) -> tuple[Coordinates, Index]:
    """The inverse of `expand`: which box holds `coordinates`, and their position in it."""
    pairs = [
        shader.divide(c, n, in_form=in_form) for c, n in zip(coordinates, extents, strict=True)
    ]
    position = ZERO
    for axis in order:
        if extents[axis] > 1:
            position = position * extents[axis] + pairs[axis][1]
    return tuple([outer for outer, _ in pairs]), position


def points_of(layout: Layout, vector: Coordinates) -> Points:
    """The values that a vector holds. Unused lanes repeat the last."""
    points = expand(vector, layout.lanes, layout.order)
    return (*points, *points[-1:] * (4 - len(points)))


def split_lanes(shader: Shader, layout: Layout, point: Coordinates) -> tuple[Coordinates, Index]:
    """The vector and the lane that hold a value."""
    return split(shader, point, layout.lanes, layout.order)


def locate_cell(shader: Shader, layout: Layout, cell: Coordinates) -> tuple[Index, Index]:
    """The part that holds a cell, and the cell's position in it."""
    part = position = ZERO
    for axis in layout.order:
        inner = cell[axis]
        if layout.part_grid[axis] > 1:
            outer, inner = shader.divide(inner, layout.part_cells[axis], ("part", "local"))
            part = part * layout.part_grid[axis] + outer
        position = shader.times(position, layout.part_cells[axis]) + inner
    return part, position


def inside(shader: Shader, coordinates: Sequence[Index], extents: Sequence[int]) -> Condition:
    return shader.all(
        shader.within(coordinate, 0, extent)
        for coordinate, extent in zip(coordinates, extents, strict=True)
    )


def gather_lanes(shader: Shader, sources: Sequence[tuple[Expr, Index]]) -> Expr:
    """A vector from four (vector, lane) pairs."""
    if len({vector for vector, _ in sources}) == 1 and all(lane.is_constant for _, lane in sources):
        return sources[0][0].lanes("".join("xyzw"[lane.offset] for _, lane in sources))
    values = [
        vector.lanes("xyzw"[lane.offset])
        if lane.is_constant
        else shader.let("value", lane_of(vector, shader.name(lane, "lane")))
        for vector, lane in sources
    ]
    return shader.let("values", vec4(*values))


def zero_spare_lanes(shader: Shader, layout: Layout, vector: Coordinates, value: Expr) -> Expr:
    """`value` as it is stored: with zeros wherever its vector reaches past the tensor."""
    points = expand(vector, layout.lanes, layout.order)
    axes = range(len(vector))
    partial = [a for a in axes if layout.shape[a] % layout.lanes[a]]
    # On the other axes, a vector lies all inside or all outside. A thread's own one lies inside.
    whole = [a for a in axes if a not in partial and (layout.block[a] > 1 or not shader.keeps_form)]
    exists = shader.all(shader.within(vector[a], 0, layout.vectors[a]) for a in whole)
    filled = [
        shader.all([exists, *(shader.within(point[a], None, layout.shape[a]) for a in partial)])
        for point in points
    ]
    return shader.select_lanes(filled + [False] * (4 - len(filled)), value, ZEROS)


def axis_names(rank: int) -> list[str]:
    """What a shader calls the coordinates of a cell."""
    usual = {3: "nci", 4: "ncyx", 5: "ngcyx"}.get(rank)
    return [f"cell_{usual[axis] if usual else axis}" for axis in range(rank)]
