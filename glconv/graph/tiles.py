"""Slides a tile along one axis of an image, and finds which rows it gets right at each place."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from glconv.boxes import ceil_div
from glconv.graph.graph import Graph
from glconv.graph.locality import NotLocal, Rows, output_rows

NO_MATCH = "a result depends on distant pixels, on where it is, or on the image's size"


class Span(NamedTuple):
    """A tile's place along one axis of the image."""

    start: int
    kept: dict[str, tuple[slice, slice]]
    """For each output: the part of the tile's that is used, and its place in the whole."""


def shortened(size: int, most: int, period: int) -> int:
    """The longest side up to `most` that differs from `size` by whole periods."""
    return size - max(ceil_div(size - most, period), 0) * period


class SlidingTile:
    """A tile that slides along one axis of the image, from 0 to `last`.

    `graph` is the tile's, `axes` has the image's axis in each input, and `whole` has the rows of
    the whole image's outputs.
    """

    def __init__(
        self, graph: Graph, axes: Mapping[str, int], whole: Mapping[str, Rows], last: int
    ) -> None:
        self._graph, self._axes, self._whole, self._last = graph, axes, whole, last
        self.scales = {
            name: Fraction(whole[name].signatures.size - rows.signatures.size, last)
            for name, rows in output_rows(graph, axes).items()
        }
        """For each output, how far it moves when the tile moves by one row."""
        if min(self.scales.values()) <= 0:
            raise NotLocal("an output's size does not follow the image's")

    def right_rows(self, start: int) -> dict[str, range]:
        """The longest run of each output's rows that a tile at `start` gets right."""
        runs = {}
        for name, (_, signatures) in output_rows(self._graph, self._axes, start).items():
            shift = int(start * self.scales[name])
            wrong = signatures != self._whole[name].signatures[shift : shift + signatures.size]
            edges = shift + np.flatnonzero(np.r_[True, wrong, True])
            longest = np.diff(edges).argmax()
            runs[name] = range(edges[longest], edges[longest + 1] - 1)
        return runs

    def step(self, period: int) -> int:
        """How far apart two tiles may be, so that every row is right in one of them."""
        first, last = self.right_rows(0), self.right_rows(self._last)
        reach = min(
            self._last + (first[name].stop - last[name].start) / scale
            for name, scale in self.scales.items()
        )
        if reach < period or not all((*first.values(), *last.values())):
            raise NotLocal(NO_MATCH)
        return reach // period * period

    def spans(self, period: int) -> list[Span]:
        """Places for the tile, at which it is checked to leave out no row."""
        spans, done = [], dict.fromkeys(self._whole, 0)
        for start in (*range(0, self._last, self.step(period)), self._last):
            kept = {}
            for name, right in self.right_rows(start).items():
                if not right.start <= done[name] <= right.stop:
                    raise NotLocal(NO_MATCH)
                shift = int(start * self.scales[name])
                kept[name] = (
                    slice(done[name] - shift, right.stop - shift),
                    slice(done[name], right.stop),
                )
                done[name] = right.stop
            spans.append(Span(start, kept))
        if any(done[name] < rows.signatures.size for name, rows in self._whole.items()):
            raise NotLocal(NO_MATCH)
        return spans
