"""Cuts a large image into overlapping tiles, for a network that reads only nearby pixels.

A tile runs the whole image's own graph, with whole periods of rows left out. No overlap is guessed:
`graph.locality` shows which rows of each tile are those of the whole image.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glconv.arrays import Array, Shape
from glconv.engine.ranges import by_size_name, graphs_for, shapes_at, size_name
from glconv.engine.variants import Sizes
from glconv.errors import LimitError, UnsupportedError
from glconv.frontend.networks import Network
from glconv.graph.locality import NotLocal
from glconv.graph.sizing import at_sizes
from glconv.graph.tiles import TileRule, tile_rule
from glconv.limits import MAX_TILED_ELEMENTS, MAX_TILED_SIDE
from glconv.sizes.cases import period_of
from glconv.sizes.formulas import substitution

SMALL_SIDE = 256
"""A side that is about this long is quick to plan for, and is never cut."""
# Only the lengths that differ from the image's by a multiple of this are studied.
_LEAST_PERIOD = 16
_MOST_LENGTHS = 4096


@dataclass(frozen=True)
class Tiling:
    cuts: Sequence[tuple[TileRule, int]]
    """For each side that is cut, its rule and its length."""
    tile: Sizes
    """The inputs of one tile, with its graph. All tiles have one size."""
    outputs: Mapping[str, Shape]
    """The shapes of the whole image's outputs."""

    @property
    def corners(self) -> list[Shape]:
        """Where each tile starts along the sides that are cut, in the order in which they run."""
        return [*itertools.product(*(rule.starts(side) for rule, side in self.cuts))]

    def run(
        self, feeds: Mapping[str, Any], run_tile: Callable[[dict[str, Any]], dict[str, Array]]
    ) -> dict[str, Array]:
        """Call `run_tile` on each tile of `feeds`, and join its outputs."""
        results: dict[str, Array] = {}
        for corner in self.corners:
            places = [(*cut, start) for cut, start in zip(self.cuts, corner, strict=True)]
            inputs = dict(feeds)
            for rule, side, start in places:
                for name, axis in rule.inputs.items():
                    length = self.tile.shapes[name][axis]
                    first = rule.offset(side, start, feeds[name].shape[axis] - length)
                    inputs[name] = _part(inputs[name], axis, first, first + length)
            for name, y in run_tile(inputs).items():
                if name not in results:
                    results[name] = np.empty(self.output_shape(name), y.dtype)
                whole = results[name]
                for rule, side, start in places:
                    axis, head, _ = rule.outputs[name]
                    length, skipped = y.shape[axis], head if start else 0
                    first = rule.offset(side, start, whole.shape[axis] - length)
                    y = _part(y, axis, skipped, length)
                    whole = _part(whole, axis, first + skipped, first + length)
                whole[...] = y
        return results

    def output_shape(self, name: str) -> Shape:
        if math.prod(shape := self.outputs[name]) > MAX_TILED_ELEMENTS:
            raise LimitError(
                f"output {name!r} has shape {shape}, too large to hold: {math.prod(shape):,} "
                f"values, and the limit for a run in tiles is {MAX_TILED_ELEMENTS:,}"
            )
        return shape


def _part(array: Array, axis: int, start: int, stop: int) -> Array:
    return array[(*[slice(None)] * axis, slice(start, stop))]


def _lengths_around(side: int) -> range:
    """Longer ones count too: the network may give every shorter image another graph."""
    step = max(_LEAST_PERIOD, 1 << (side // _MOST_LENGTHS).bit_length())
    return range((side - 1) % step + 1, side + 64 * step, step)


class Tiler:
    """Finds tilings of a network's inputs. It raises `NotLocal` if there is none."""

    def __init__(self, network: Network, sizes: Sizes) -> None:
        name, shape = max(sizes.shapes.items(), key=lambda x: math.prod(x[1]), default=("", ()))
        # The image's axes are the two longest. They are counted from the last axis.
        axes = sorted(sorted(range(-len(shape), 0), key=lambda axis: shape[axis])[-2:])
        self.image = [shape[axis] for axis in axes]
        if len(shape) < 2 or max(self.image) <= SMALL_SIDE:
            raise NotLocal("no input is a large image")
        if max(self.image) > MAX_TILED_SIDE:
            raise NotLocal(f"a side of {max(self.image):,} is past the limit of {MAX_TILED_SIDE:,}")
        self._names = [size_name(name, len(shape) + axis) for axis in axes]
        self._static, self._whole = sizes.static, by_size_name(sizes.shapes)
        # The image comes first, so that the sizes of the others are tied to its own.
        declared: dict[str, Any] = {name: shape, **sizes.shapes}
        for other, own in declared.items():
            if len(own) >= -axes[0] and [own[axis] for axis in axes] == self.image:
                declared[other] = tuple(
                    _lengths_around(size) if axis - len(own) in axes else size
                    for axis, size in enumerate(own)
                )
        try:
            (self._case,) = graphs_for(network, declared, sizes.static, self._whole)
        except UnsupportedError as error:
            raise NotLocal(f"on an image of open size, {error}") from error
        if self._case.region.ties.keys() & self._names:
            raise NotLocal("the network ties the image's sides to each other")

    def sizes_for(self, sides: Sequence[int]) -> Sizes:
        """The inputs and the graph of a tile with these sides."""
        given = {**self._whole, **dict(zip(self._names, sides, strict=True))}
        graph = self._case.result
        return Sizes(shapes_at(graph, given), self._static, at_sizes(graph, given))

    def small_sides(self) -> list[int]:
        """The sides of a small tile."""
        periods = (period_of(self._case.region.values[name]) for name in self._names)
        return [
            side - max((side - SMALL_SIDE) // period, 0) * period
            for side, period in zip(self.image, periods, strict=True)
        ]

    def tiling(self, pixels: int) -> Tiling:
        """Tiles of at most about this many pixels."""
        room = pixels // min(*self.image, math.isqrt(pixels) or 1)
        graph, values = self._case.result, self._case.region.values
        cuts, sides = [], list(self.image)
        for place, (name, side) in enumerate(zip(self._names, self.image, strict=True)):
            if side > room:
                rule = tile_rule(graph, name, values[name], room)
                cuts.append((rule, side))
                sides[place] = rule.length(side)
        size_for = substitution(self._whole)
        outputs = {name: size_for.shape(y.shape) for name, y in graph.outputs.items()}
        return Tiling(cuts, self.sizes_for(sides), outputs)
