"""Whole numbers that follow the height or the width of the image."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glconv.arrays import Array

LONGEST_PERIOD = 64
"""A network's strides may multiply to this."""


@dataclass(frozen=True)
class Formula:
    """With `n` the image's side, it is `table[n % period] + slope * (n // period)`.

    Any chain of strides, pads, crops and whole scale factors gives a size of this form.
    """

    side: int
    """0 for the height and 1 for the width."""
    slope: int
    table: tuple[int, ...]

    @property
    def period(self) -> int:
        return len(self.table)

    def at(self, sizes: Array | Sequence[int]) -> Array:
        """Its value for a (height, width), or for each row of an array of them."""
        turns, places = np.divmod(np.asarray(sizes)[..., self.side], self.period)
        return np.asarray(np.array(self.table)[places] + self.slope * turns)


Number = int | Formula
HEIGHT, WIDTH = Formula(0, 1, (0,)), Formula(1, 1, (0,))


def fit(sizes: Array, values: Array) -> Number | None:
    """The simplest number that has these `values` at these (height, width) `sizes`, if any does."""
    if (values == values[0]).all():
        return int(values[0])
    for period in range(1, LONGEST_PERIOD + 1):
        for side in (0, 1):
            turns, places = np.divmod(sizes[:, side], period)
            alike = np.flatnonzero((places == places[0]) & (turns != turns[0]))
            if not alike.size:
                continue
            slope = (values[alike[0]] - values[0]) // (turns[alike[0]] - turns[0])
            table = np.zeros(period, np.int64)
            table[places] = values - slope * turns
            formula = Formula(side, int(slope), tuple(table.tolist()))
            if np.array_equal(formula.at(sizes), values):
                return formula
    return None
