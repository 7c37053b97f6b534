"""Lets the reference follow a device wherever rounding errors may fairly tip a decision.

Quantising, thresholds and the selection of the best scores all jump. At a near tie, a right device
may fall on the other side from the reference, and every later layer would then differ. So the
reference works out the range of results that the tolerance allows at each jump, and goes on from
the device's result if that lies in the range.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from glconv.arrays import Array, is_whole, peak
from glconv.graph import Graph, Value, nodes
from glconv.graph.precision import (
    COMPARISONS,
    ROUNDINGS,
    STEPS,
    decides,
    function_of,
    is_product,
    only_picks,
    upstream,
)
from glconv.reference import bands

_FEW_ROUNDINGS = 4 * float(np.finfo(np.float32).eps)


@dataclass(frozen=True)
class Estimate:
    """What the reference holds for one value."""

    array: Array
    bounds: tuple[Array, Array] | None = None
    """The least and the greatest result that is right, if near ties leave a choice."""
    is_exact: bool = False
    """Whether the device holds these very numbers, so that its decisions on them are known."""

    @property
    def ends(self) -> tuple[Array, Array]:
        return self.bounds or (self.array, self.array)

    def nearest_to(self, actual: Array) -> Array:
        """Of the results that are right, those nearest to `actual`."""
        if self.bounds is None or actual.shape != self.array.shape:
            return self.array
        low, high = self.bounds
        return np.where((low < high) & ~np.isnan(actual), np.clip(actual, low, high), self.array)


def compared_values(graph: Graph) -> set[Value]:
    """The values whose numbers reach a comparison or a selection unchanged."""
    decisions = filter(decides, graph.values)
    return upstream((x for value in decisions for x in value.inputs), only_picks)


def estimate(
    value: Value, inputs: Sequence[Estimate], feeds: Mapping[str, Array], tolerance: float
) -> Estimate:
    """One node, with the range of results that near ties allow."""
    array, function = bands.compute(value, [x.array for x in inputs], feeds), function_of(value)
    bounds: tuple[Array, Array] | None
    with np.errstate(all="ignore"):
        if function in ROUNDINGS:
            bounds = _after_rounding(value, inputs[0], tolerance)
        elif function in COMPARISONS:
            bounds = _after_comparing(array, inputs, tolerance)
        else:
            bounds = _carried(value, array, inputs) if any(x.bounds for x in inputs) else None
        if _is_fraction(value) and not inputs[0].is_exact:
            (low, high), doubt = bounds or (array, array), _FEW_ROUNDINGS * peak(inputs[0].array)
            bounds = low - doubt, high + doubt
    if bounds and not (bounds[0] < bounds[1]).any():
        bounds = None
    is_exact = function in STEPS or (only_picks(value) and all(x.is_exact for x in inputs))
    return Estimate(array, bounds, is_exact)


def _is_fraction(value: Value) -> bool:
    """Whether it is a position less a pixel beside it, and so has the position's rounding error."""
    if function_of(value) != "subtract":
        return False
    position, pixel = value.inputs
    whole = pixel.inputs[0] if function_of(pixel) == "add" else pixel
    return function_of(whole) == "floor" and whole.inputs[0] is position


def _doubt(x: Estimate, tolerance: float) -> float:
    """How far a right device's numbers may be from those of `x`."""
    return 0 if x.is_exact or is_whole(x.array) else tolerance * peak(x.array)


def _after_rounding(value: Value, x: Estimate, tolerance: float) -> tuple[Array, Array]:
    (low, high), doubt = x.ends, min(_doubt(x, tolerance), 0.5)
    return bands.compute(value, [low - doubt], {}), bands.compute(value, [high + doubt], {})


def _after_comparing(
    array: Array, inputs: Sequence[Estimate], tolerance: float
) -> tuple[Array, Array] | None:
    doubt = max(_doubt(x, tolerance) for x in inputs)
    if not doubt and not any(x.bounds for x in inputs):
        return None
    is_sign = len(inputs) == 1
    (a_low, a_high), (b_low, b_high) = inputs[0].ends, (0, 0) if is_sign else inputs[1].ends
    may_vary = (a_low < a_high) | (b_low < b_high) | (doubt > 0)
    is_near = may_vary & (a_low - doubt <= b_high) & (b_low - doubt <= a_high)
    return np.where(is_near, -is_sign, array), np.where(is_near, 1, array)


def _carried(value: Value, array: Array, inputs: Sequence[Estimate]) -> tuple[Array, Array]:
    """The bounds after a node that makes no decision of its own."""
    if is_product(value):
        widths = [np.abs(x.array) if x.bounds is None else x.ends[1] - x.ends[0] for x in inputs]
        reach = bands.compute(value, widths, {})
        return array - reach, array + reach
    corners: list[Sequence[Array]] = [[x.ends[end] for x in inputs] for end in (0, 1)]
    if isinstance(value.op, nodes.Map):
        corners = list(itertools.product(*(x.bounds or [x.array] for x in inputs)))
    if function_of(value) == "abs":  # it is least at zero, which may lie between the ends
        corners.append([np.clip(0, *inputs[0].ends)])
    results = [array, *(bands.compute(value, corner, {}) for corner in corners)]
    return functools.reduce(np.fmin, results), functools.reduce(np.fmax, results)
