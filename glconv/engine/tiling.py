"""Cuts a large image into overlapping tiles, for a network that reads only nearby pixels.

No overlap is guessed: `graph.locality` shows which rows of each tile are those of the whole image.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from glconv.arrays import Array, Shape
from glconv.boxes import ceil_div
from glconv.engine.variants import Sizes
from glconv.errors import Error, LimitError
from glconv.frontend.networks import Network
from glconv.graph import Graph
from glconv.graph.locality import NotLocal, Rows, output_rows
from glconv.limits import MAX_TILED_ELEMENTS
from glconv.lowering.fold_constants import fold_constants

PERIODS = (16, 64, 48, 192, 80, 256)
"""Tiles start at multiples of the first of these that suits the network's strides."""
SMALL_SIDE = 256
"""A side that is about this long is quick to study, and an image of that size is never cut."""

_NO_MATCH = "a result depends on distant pixels, on where it is, or on the image's size"


class Span(NamedTuple):
    """A tile's place along one axis of the image."""

    start: int
    kept: dict[str, tuple[slice, slice]]
    """For each output: the part of the tile's that is used, and its place in the whole."""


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


def _shortened(size: int, most: int, period: int) -> int:
    """The longest side up to `most` that differs from `size` by whole periods."""
    return size - max(ceil_div(size - most, period), 0) * period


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
        return [_shortened(size, SMALL_SIDE + period, period) for size in self.image]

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

        def tile_of(length: int) -> _Tile:
            if length < period:
                raise NotLocal(_NO_MATCH)
            return _Tile(self._strip(side, length, period), axes, whole, size - length)

        length = _shortened(size, longest, period)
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


class _Tile:
    """A tile that slides along one axis of the image, from 0 to `last`."""

    def __init__(
        self, graph: Graph, axes: Mapping[str, int], whole: Mapping[str, Rows], last: int
    ) -> None:
        self._graph, self._axes, self._whole, self._last = graph, axes, whole, last
        self._scales = {
            name: Fraction(whole[name].signatures.size - rows.signatures.size, last)
            for name, rows in output_rows(graph, axes).items()
        }
        """For each output, how far it moves when the tile moves by one row."""
        if min(self._scales.values()) <= 0:
            raise NotLocal("an output's size does not follow the image's")

    def _right_rows(self, start: int) -> dict[str, range]:
        """The longest run of each output's rows that a tile at `start` gets right."""
        runs = {}
        for name, (_, signatures) in output_rows(self._graph, self._axes, start).items():
            shift = int(start * self._scales[name])
            wrong = signatures != self._whole[name].signatures[shift : shift + signatures.size]
            edges = shift + np.flatnonzero(np.r_[True, wrong, True])
            longest = np.diff(edges).argmax()
            runs[name] = range(edges[longest], edges[longest + 1] - 1)
        return runs

    def step(self, period: int) -> int:
        """How far apart two tiles may be, so that every row is right in one of them."""
        first, last = self._right_rows(0), self._right_rows(self._last)
        reach = min(
            self._last + (first[name].stop - last[name].start) / scale
            for name, scale in self._scales.items()
        )
        if reach < period or not all((*first.values(), *last.values())):
            raise NotLocal(_NO_MATCH)
        return reach // period * period

    def spans(self, period: int) -> list[Span]:
        """Places for the tile, at which it is checked to leave out no row."""
        spans, done = [], dict.fromkeys(self._whole, 0)
        for start in (*range(0, self._last, self.step(period)), self._last):
            kept = {}
            for name, right in self._right_rows(start).items():
                if not right.start <= done[name] <= right.stop:
                    raise NotLocal(_NO_MATCH)
                shift = int(start * self._scales[name])
                kept[name] = (
                    slice(done[name] - shift, right.stop - shift),
                    slice(done[name], right.stop),
                )
                done[name] = right.stop
            spans.append(Span(start, kept))
        if any(done[name] < rows.signatures.size for name, rows in self._whole.items()):
            raise NotLocal(_NO_MATCH)
        return spans
