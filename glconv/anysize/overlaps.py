"""Finds one rule by which a page cuts an image of any size into tiles.

Along a side of length `n`, a tile is as long as it can be while it differs from `n` by whole
periods. Tiles start `step` apart, and the last one ends with the image. Each but the first leaves
out its first rows, and writes over the last rows of the one before.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from glconv.graph import Graph
from glconv.graph.locality import NotLocal, output_rows
from glconv.graph.tiles import NO_MATCH, SlidingTile, shortened

LONGEST_SIDE = 16_384
"""No browser's canvas is sure to be larger."""


class Overlap(NamedTuple):
    step: int
    skips: dict[str, int]
    """For each output, how many rows a tile leaves out at its start."""


def overlap(
    strip: Callable[[int], Graph],
    axes: Mapping[str, int],
    room: int,
    period: int,
    sides: Sequence[int],
) -> Overlap:
    """The rule for tiles of at most `room` rows, checked on images with each of these `sides`.

    `strip` gives the graph, with its constants folded, for an image with so many rows along `axes`.
    It raises `NotLocal` if there is no such rule.
    """

    @cache
    def study(side: int) -> _Study:
        length = shortened(side, room, period)
        whole = output_rows(strip(side), axes)
        sizes = {name: rows.signatures.size for name, rows in whole.items()}
        return _Study(SlidingTile(strip(length), axes, whole, side - length), side - length, sizes)

    skips: dict[str, int] = {}
    ends = []
    for side in sides:
        tile, last, _ = study(side)
        middle = last // 2 // period * period
        for name, right in tile.right_rows(middle).items():
            shift = int(middle * tile.scales[name])
            skips[name] = max(skips.get(name, 0), int(right.start) - shift)
            ends.append((name, int(right.stop) - shift, tile.scales[name]))
        if not ends or _step(ends, skips, period) <= 0:
            raise NotLocal(f"{NO_MATCH}, or max_size is too small for a tile")
    found = Overlap(_step(ends, skips, period), skips)
    for side in sides:
        _check(found, *study(side))
    return found


class _Study(NamedTuple):
    tile: SlidingTile
    last: int
    """Where the last tile starts."""
    sizes: dict[str, int]
    """The rows of each of the whole image's outputs."""


def _step(ends: Sequence[tuple[str, int, Fraction]], skips: Mapping[str, int], period: int) -> int:
    """The longest step after which the next tile is right before each of these ends."""
    return (
        math.floor(min((end - skips[name]) / scale for name, end, scale in ends) / period) * period
    )


def _check(rule: Overlap, tile: SlidingTile, last: int, sizes: Mapping[str, int]) -> None:
    done = dict.fromkeys(sizes, 0)
    for start in (*range(0, last, rule.step), last):
        for name, right in tile.right_rows(start).items():
            first = start and start * tile.scales[name] + rule.skips[name]
            if not right.start <= first <= done[name]:
                raise NotLocal(NO_MATCH)
            done[name] = right.stop
    if done != sizes:
        raise NotLocal(NO_MATCH)
