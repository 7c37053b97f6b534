"""The rule by which one side of an image is cut into tiles. Python and the page both follow it.

Along a side of length `n`, all tiles have one length, which differs from `n` by whole periods. They
start at most `step` apart, and the last one ends with the image. Each but the first leaves out the
first rows of its outputs, and writes over the last rows of the one before.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from glconv.arrays import Array
from glconv.boxes import ceil_div
from glconv.graph.graph import Graph
from glconv.graph.locality import DISTANT, Locality, NotLocal, Rows
from glconv.sizes.cases import period_of
from glconv.sizes.formulas import substitution


@dataclass(frozen=True)
class TileRule:
    size: str
    """The name of the open size that it cuts."""
    room: int
    """The length of the longest tile."""
    period: int
    step: int
    inputs: Mapping[str, int]
    """The axis that is cut, in each input that has one."""
    outputs: Mapping[str, Rows]

    def _length_and_step(self, side: int) -> tuple[int, int]:
        last = max(ceil_div(side - self.room, self.period), 0) * self.period
        # The last tile may add only a few rows. Then as many shorter tiles do less work.
        steps = ceil_div(last, self.step)
        spare = (steps * self.step - last) // (steps + 1) // self.period * self.period
        return side - last - spare, self.step - spare

    def length(self, side: int) -> int:
        """The length of the tiles along a side of this length."""
        return self._length_and_step(side)[0]

    def starts(self, side: int) -> list[int]:
        length, step = self._length_and_step(side)
        return [*range(0, side - length, step), side - length]

    def offset(self, side: int, start: int, left_out: int) -> int:
        """Where a tile starts in a tensor, of whose rows a tile lacks `left_out`."""
        return start and start * left_out // (side - self.length(side))

    @property
    def lengths(self) -> range:
        """Every tile has one of these lengths."""
        return range(self.room - self.period - self.step // 2 + 1, self.room + 1)


def tile_rule(graph: Graph, size: str, values: Array, room: int) -> TileRule:
    """The rule for tiles of at most `room` rows, of images whose `size` has one of `values`.

    The graph holds the decisions that were made for the whole image, so a tile keeps to them even
    where an image of its own size would not. It raises `NotLocal` if there is no such rule.
    """
    period = period_of(values)
    lengths = np.arange(room // 4 + 1, max(values[-1], 2 * room) + 1)
    lengths = lengths[np.isin(lengths % period, values % period)]
    if values.size < 2 or 2 * period > room:
        raise NotLocal(f"the network takes too few sizes of {size}")
    locality = Locality(graph, size, lengths, period)
    period = locality.period
    shortest = lengths[lengths > room - period][0]
    periods = min(
        (substitution({size: int(shortest)})(length) - rows.head - rows.tail)
        // locality.growth(length)
        for name, rows in locality.outputs.items()
        for length in [graph.outputs[name].shape[rows.axis]]
    )
    if periods < 1 or 2 * period > room:
        raise NotLocal(f"{DISTANT}, or a tile of {room} is too small")
    return TileRule(size, room, period, periods * period, locality.inputs, locality.outputs)
