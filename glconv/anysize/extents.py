"""The real sizes of a roomy graph's tensors, and the masks and look-ups that respect them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from glconv.anysize.formulas import HEIGHT, Formula, Number, fit
from glconv.arrays import Array
from glconv.boxes import on_axis
from glconv.graph import Value, build
from glconv.graph.build import apply


class Extents:
    """Numbers that follow the image's size. The graph reads them from its hidden input."""

    def __init__(self, name: str, length: int, probed: Array, taken: Array) -> None:
        """`name` and `length` are those of the hidden input.

        `probed` are the sizes of the probes, and `taken` has every side that the graph takes.
        """
        self.input = build.placeholder(name, [length])
        self.formulas = [HEIGHT]
        """What the hidden input holds, in order. It is never empty."""
        self.probed, self.taken = probed, taken
        self._fits: dict[tuple[int, ...], Number | None] = {}
        self._masks: dict[tuple[Formula, int], Value] = {}

    def fit(self, values: Sequence[int]) -> Number | None:
        """The number that has one of `values` in each probe, if there is one."""
        if (key := tuple(values)) not in self._fits:
            self._fits[key] = fit(self.probed, np.array(key))
        return self._fits[key]

    @property
    def fitted(self) -> list[Formula]:
        """All the formulas that were found, whether the graph reads them or not."""
        return [number for number in self._fits.values() if isinstance(number, Formula)]

    def in_probes(self, number: Number) -> Array:
        return (
            np.full(len(self.probed), number) if isinstance(number, int) else number.at(self.probed)
        )

    def range_of(self, number: Number) -> tuple[int, int]:
        """The least and the most that a number can be."""
        values = np.array(number) if isinstance(number, int) else number.at(self.taken)
        return int(values.min()), int(values.max())

    def scalar(self, number: Number) -> Value:
        if isinstance(number, int):
            return build.constant(float(number))
        if number not in self.formulas:
            self.formulas.append(number)
        return build.wide(build.gather(self.input, 0, self.formulas.index(number)))

    def masked(self, x: Value, extents: dict[int, Number], fill: float) -> Value:
        """`x`, with `fill` past the extents of some of its axes."""
        for axis, extent in extents.items():
            if isinstance(extent, Formula):
                key, is_wide = (extent, x.shape[axis]), x.is_wide
                if key not in self._masks:
                    places = build.constant(np.arange(x.shape[axis]))
                    self._masks[key] = apply("less", places, self.scalar(extent))
                x = apply("where", along(self._masks[key], x, axis), x, fill)
                x.is_wide = is_wide
        return x

    def taken_at(self, x: Value, axis: int, positions: Value) -> Value:
        """`x` at computed `positions`. Those past the real extent may be anything."""
        inside = apply("minimum", apply("maximum", positions, 0), x.shape[axis] - 1)
        result = build.take(x, axis, build.wide(inside))
        result.is_wide = x.is_wide
        return result


def along(vector: Value, x: Value, axis: int) -> Value:
    """`vector`, shaped to broadcast along one axis of `x`."""
    return build.reshape(vector, on_axis(x.ndim, axis, vector.shape[0]))
