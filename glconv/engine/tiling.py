"""Cuts a large image into overlapping tiles, for a network that reads only nearby pixels.

No overlap is guessed: `graph.locality` shows which rows of each tile are those of the whole image.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glconv.arrays import Array, Shape
from glconv.boxes import ceil_div
from glconv.engine.variants import Sizes
from glconv.errors import Error, LimitError
from glconv.frontend.networks import Network
from glconv.graph import Graph
from glconv.graph.locality import NotLocal, output_rows
from glconv.graph.tiles import NO_MATCH, SlidingTile, Span, shortened
from glconv.limits import MAX_TILED_ELEMENTS
from glconv.lowering.fold_constants import fold_constants

PERIODS = (16, 64, 48, 192, 80, 256)
"""Tiles start at multiples of the first of these that suits the network's strides."""
SMALL_SIDE = 256
"""A side that is about this long is quick to study, and an image of that size is never cut."""


@dataclass(frozen=True)
class Cuts:
    """The tiles along one axis of the image. They all have one size."""

    size: int
    spans: Sequence[Span]
    input_axes: Mapping[str, int]
    output_axes: Mapping[str, int]


@dataclass(frozen=True)
class Tiling:
    cuts: Sequence[Cuts]
    tile: Sizes
    """The sizes of the inputs of one tile."""

    def run(
        self, feeds: Mapping[str, Any], run_tile: Callable[[dict[str, Any]], dict[str, Array]]
    ) -> dict[str, Array]:
        """Call `run_tile` on each tile of `feeds`, and join its outputs."""
        results: dict[str, Array] = {}
        for spans in itertools.product(*(cuts.spans for cuts in self.cuts)):
            places, inputs = list(zip(self.cuts, spans, strict=True)), dict(feeds)
            for cuts, span in places:
                for name, axis in cuts.input_axes.items():
                    inputs[name] = _part(
                        inputs[name], axis, slice(span.start, span.start + cuts.size)
                    )
            for name, y in run_tile(inputs).items():
                if name not in results:
                    results[name] = np.empty(self.output_shape(name, y.shape), y.dtype)
                whole = results[name]
                for cuts, span in places:
                    axis, (used, place) = cuts.output_axes[name], span.kept[name]
                    y, whole = _part(y, axis, used), _part(whole, axis, place)
                whole[...] = y
        return results

    @property
    def corners(self) -> list[Shape]:
        """Where each tile starts along the axes that are cut, in the order in which they run."""
        return [*itertools.product(*([span.start for span in cuts.spans] for cuts in self.cuts))]

    def output_shape(self, name: str, of_a_tile: Shape) -> Shape:
        sizes = {cuts.output_axes[name]: cuts.spans[-1].kept[name][1].stop for cuts in self.cuts}
        shape = tuple(sizes.get(axis, size) for axis, size in enumerate(of_a_tile))
        if math.prod(shape) > MAX_TILED_ELEMENTS:
            raise LimitError(
                f"output {name!r} has shape {shape}, too large to hold: {math.prod(shape):,} "
                f"values, and the limit for a run in tiles is {MAX_TILED_ELEMENTS:,}"
            )
        return shape


def _part(array: Array, axis: int, part: slice) -> Array:
    return array[(*[slice(None)] * axis, part)]


class Tiler:
    """Finds tilings of a network's inputs. Its methods raise `NotLocal` if there is none."""

    def __init__(self, network: Network, sizes: Sizes) -> None:
        self._network, self._sizes = network, sizes
        largest = max(sizes.shapes.values(), key=math.prod, default=())
        if len(largest) < 2:
            raise NotLocal("no input is an image")
        # The image's axes are the two longest. They are counted from the last axis.
        self._axes = sorted(sorted(range(-len(largest), 0), key=lambda a: largest[a])[-2:])
        self.image = [largest[axis] for axis in self._axes]
        self._ranks = {
            name: len(shape)
            for name, shape in sizes.shapes.items()
            if len(shape) >= -self._axes[0] and [shape[a] for a in self._axes] == self.image
        }
        for info in network.inputs:
            declared = info.shape if info.name in self._ranks else None
            if declared and any(isinstance(declared[axis], int) for axis in self._axes):
                raise NotLocal(f"the model fixes the size of input {info.name!r}")

    def sizes_for(self, sides: Sequence[int]) -> Sizes:
        """The sizes of the inputs for an image with these sides."""
        shapes = {name: list(shape) for name, shape in self._sizes.shapes.items()}
        for name, (axis, side) in itertools.product(
            self._ranks, zip(self._axes, sides, strict=True)
        ):
            shapes[name][axis] = side
        return Sizes({name: tuple(shape) for name, shape in shapes.items()}, self._sizes.static)

    def small_sides(self, period: int = PERIODS[1]) -> list[int]:
        """The sides of a small image that the network takes as it takes the large one."""
        return [shortened(size, SMALL_SIDE + period, period) for size in self.image]

    def tiling(self, pixels: int) -> Tiling:
        """Tiles of at most about this many pixels."""
        shorter = min(*self.image, math.isqrt(pixels) or 1)
        longest = pixels // shorter
        failures = []
        for period in PERIODS:
            try:
                cuts = [self._cuts(side, longest, period) for side in (0, 1)]
            except NotLocal as failure:
                failures.append(failure)
            else:
                sides = [
                    found.size if found else size
                    for found, size in zip(cuts, self.image, strict=True)
                ]
                return Tiling([found for found in cuts if found], self.sizes_for(sides))
        raise failures[0]

    def _cuts(self, side: int, longest: int, period: int) -> Cuts | None:
        """The tiles along one side, or None if it needs no cutting."""
        size = self.image[side]
        if size <= longest:
            return None
        axes = {name: rank + self._axes[side] for name, rank in self._ranks.items()}
        whole = output_rows(self._strip(side, size, period), axes)

        def tile_of(length: int) -> SlidingTile:
            if length < period:
                raise NotLocal(NO_MATCH)
            return SlidingTile(self._strip(side, length, period), axes, whole, size - length)

        length = shortened(size, longest, period)
        # The last tile may add only a few rows. Then as many shorter tiles do less work.
        step = tile_of(length).step(period)
        steps = ceil_div(size - length, step)
        length -= (steps * step - (size - length)) // (steps + 1) // period * period
        spans = tile_of(length).spans(period)
        return Cuts(length, spans, axes, {name: rows.axis for name, rows in whole.items()})

    def _strip(self, side: int, length: int, period: int) -> Graph:
        """The graph for an image that is `length` long on one side, and short on the other."""
        sides = self.small_sides(period)
        sides[side] = length
        sizes = self.sizes_for(sides)
        try:
            return fold_constants(self._network.graph(sizes.shapes, sizes.static))
        except Error as error:
            raise NotLocal(f"on a part of the image, {error}") from error
