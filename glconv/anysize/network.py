"""A network as one graph for every size of image up to `max_size`."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import partial

import numpy as np

from glconv.anysize.extents import Extents
from glconv.anysize.formulas import HEIGHT, WIDTH, Number
from glconv.anysize.overlaps import LONGEST_SIDE, Overlap, overlap
from glconv.anysize.probes import MOST_LEAST, Probes, Size
from glconv.anysize.roomy import Roomy
from glconv.arrays import Array, Shape
from glconv.engine.variants import Sizes
from glconv.errors import Error, UnsupportedError
from glconv.frontend.networks import Network
from glconv.graph import Graph
from glconv.graph.locality import NotLocal
from glconv.lowering.fold_constants import fold_constants

HIDDEN = "glconv: real sizes"
"""The name of the graph's last input, which holds the value of each of its formulas."""

OpenShape = tuple[Number, ...]


def shape_at(shape: OpenShape, size: Size) -> Shape:
    return tuple(n if isinstance(n, int) else int(n.at(size)) for n in shape)


class AnySize:
    """Its constructor raises `UnsupportedError` if no one graph gives the network's results."""

    def __init__(
        self,
        network: Network,
        inputs: Mapping[str, OpenShape],
        static: Mapping[str, Array],
        largest: Size,
    ) -> None:
        """The shapes of `inputs` have `HEIGHT` and `WIDTH` where an input is an image."""
        self._network, self._static = network, dict(static)
        self.inputs, self.largest = dict(inputs), largest
        self._probes = Probes(self.graph_at, largest)
        self.takes = self._probes.takes
        """For each remainder of a side, whether the network takes such sides."""
        self.least, count = self._least_side()
        roomy, extents = self._roomy(self.least, count)
        self.graph, self.outputs, self.formulas = roomy.graph, roomy.shapes, extents.formulas
        self.period = math.lcm(len(self.takes), *(formula.period for formula in extents.fitted))
        """Moving an image by this many pixels moves each layer's result by whole pixels."""

    def sizes_at(self, size: Size) -> Sizes:
        return Sizes({name: shape_at(x, size) for name, x in self.inputs.items()}, self._static)

    def graph_at(self, size: Size) -> Graph:
        """The network's own graph for one size."""
        return self._network.graph(self.sizes_at(size).shapes, self._static)

    def _roomy(self, least: int, formulas: int = 1) -> tuple[Roomy, Extents]:
        probed, seen = self._probes.from_side(least)
        sides = [self._probes.sides(least, most) for most in self.largest]
        taken = np.stack([np.resize(own, max(map(len, sides))) for own in sides], 1)
        extents = Extents(HIDDEN, formulas, probed, taken)
        return Roomy(self._probes.template, seen, extents), extents

    def _least_side(self) -> tuple[int, int]:
        """Bisects for the shortest side from which on the network follows one set of rules.

        Also returns how many formulas the graph then reads.
        """
        low, high = 0, min(MOST_LEAST, *self.largest)
        found = self._roomy(high)
        while high - low > 1:
            middle = (low + high) // 2
            try:
                found, high = self._roomy(middle), middle
            except UnsupportedError:
                low = middle
        return int(self._probes.sides(high, high + len(self.takes))[0]), len(found[1].formulas)

    def size_within(self, most: Size) -> Size:
        """The largest size that the graph takes, with no side longer than in `most`."""
        sides = [
            self._probes.sides(self.least, max(min(wanted, room), self.least))
            for wanted, room in zip(most, self.largest, strict=True)
        ]
        return int(sides[0][-1]), int(sides[1][-1])

    def size_of(self, feeds: Mapping[str, Array]) -> Size:
        name, shape = next((name, x) for name, x in self.inputs.items() if HEIGHT in x)
        return feeds[name].shape[shape.index(HEIGHT)], feeds[name].shape[shape.index(WIDTH)]

    def padded(self, feeds: Mapping[str, Array], size: Size) -> dict[str, Array]:
        """The graph's inputs, for the network's `feeds` of one size."""
        padded = {HIDDEN: np.array([f.at(size) for f in self.formulas], np.float32)}
        for name, room in self.sizes_at(self.largest).shapes.items():
            padded[name] = np.zeros(room, np.float32)
            padded[name][tuple(map(slice, feeds[name].shape))] = feeds[name]
        return padded

    def cropped(self, name: str, output: Array, size: Size) -> Array:
        """The real part of one of the graph's outputs."""
        return np.asarray(output[tuple(map(slice, shape_at(self.outputs[name], size)))])

    def overlaps(self) -> list[Overlap]:
        """The rules for tiles, down and across. It raises `NotLocal` if there are none."""
        return [self._overlap(side) for side in (0, 1)]

    def _overlap(self, side: int) -> Overlap:
        room, follower = self.largest[side], (HEIGHT, WIDTH)[side]
        axes = {name: x.index(follower) for name, x in self.inputs.items() if follower in x}
        first = min(3 * room + 2 * self.period, LONGEST_SIDE - self.period)
        if first <= room:
            raise NotLocal("max_size is the largest size already")
        # Each remainder is checked, and the longest side too, where coordinates round the most.
        sides = [
            *self._probes.sides(first, first + self.period - 1).tolist(),
            int(self._probes.sides(first, LONGEST_SIDE)[-1]),
        ]
        return overlap(partial(self._strip, side), axes, room, self.period, sides)

    def _strip(self, side: int, length: int) -> Graph:
        size = list(self.size_within((MOST_LEAST + 1, MOST_LEAST + 1)))
        size[side] = length
        try:
            return fold_constants(self.graph_at((size[0], size[1])))
        except Error as error:
            raise NotLocal(f"on a long image, {error}") from error
