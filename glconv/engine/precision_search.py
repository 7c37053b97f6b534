"""Finds, from samples, which of a network's roundings its results cannot bear.

A trial runs the reference with some values rounded, so it needs no device and compiles nothing.

If a layer or an output is off by more than half the tolerance, bisection finds the harmful
roundings in about 50 more trials at most. It keeps the roundings that save the most memory for
their error. Trials take the exact run's decisions, so a near tie keeps nothing in float32.
"""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable, Collection, Hashable, Mapping
from functools import cache
from typing import NamedTuple, TypeVar

from glconv.arrays import Array
from glconv.engine.compare import difference
from glconv.engine.scales import Scales
from glconv.engine.spill import Spill, spill
from glconv.graph import Graph, Value
from glconv.graph.precision import ROUNDINGS, decides, function_of, is_share
from glconv.reference import bands

# Each run of roundings costs two trials, and each trial is a run of the reference.
_MOST_RUNS = 24

K = TypeVar("K", bound=Hashable)


class Sample(NamedTuple):
    """Some inputs, and the network's graph at their sizes."""

    graph: Graph
    feeds: Mapping[str, Array]


class Rounding(NamedTuple):
    """What is lost, and gained, by storing a layer or a weight in fewer bits."""

    values: Mapping[Value, Callable[[Array], Array]]
    saved_bytes: int


def unbearable(
    sample: Sample,
    roundings: Mapping[K, Rounding],
    tolerance: float,
    layers: Collection[Value],
    flushed: float = 0,
) -> set[K]:
    """The roundings to go without, so that the sample's outputs and its `layers` are right.

    `roundings` are in the graph's order, as the harmful ones tend to be neighbours. An error
    up to `flushed` counts as none inside the network, or in a mask.
    """
    if not roundings:
        return set()
    allowed = tolerance / 2  # the other half is left for inputs that are not samples
    with spill() as arrays:
        reference = _Reference(sample, layers, flushed, arrays)

        @cache
        def error(keys: tuple[K, ...]) -> float:
            return reference.error({x: f for key in keys for x, f in roundings[key].values.items()})

        def price(run: tuple[K, ...]) -> float:
            return error(run) ** 2 / max(sum(roundings[key].saved_bytes for key in run), 1)

        runs = sorted(_divided(tuple(roundings), error, allowed), key=price)

        def is_too_much(count: int) -> bool:
            return count > 0 and error(sum(runs[:count], ())) > allowed

        # The cheapest runs are rounded. Bisection ends on a count that a trial has passed, or on 0.
        count = bisect.bisect_left(range(len(runs) + 1), True, key=is_too_much) - 1
        return {key for run in runs[count:] for key in run}


def _divided(
    keys: tuple[K, ...], error: Callable[[tuple[K, ...]], float], allowed: float
) -> list[tuple[K, ...]]:
    """Halves the run of `keys` with the largest error, until the harmful ones stand alone."""
    runs = [keys]
    while len(runs) < _MOST_RUNS:
        divisible = [run for run in runs if len(run) > 1]
        if math.hypot(*map(error, divisible)) <= allowed:  # as independent errors add up
            break
        runs.remove(worst := max(divisible, key=error))
        runs += [worst[: len(worst) // 2], worst[len(worst) // 2 :]]
    return runs


def _jumps(value: Value) -> bool:
    return decides(value) or function_of(value) in ROUNDINGS


class _Reference:
    """The exact values of one sample, beside which rounded runs are set as `compare` would.

    Any rounding may tip a near tie. So a run takes the exact run's decisions, and is judged by the
    values that they are made on.
    """

    def __init__(
        self, sample: Sample, layers: Collection[Value], flushed: float, arrays: Spill
    ) -> None:
        self._graph, self._feeds = graph, feeds = sample
        self._arrays, self._scales = arrays, Scales(graph)
        self._flushed = flushed
        self._outputs = set(graph.outputs.values())
        self._decisions = set(filter(_jumps, graph.values))
        decided_on = (x for value in self._decisions for x in value.inputs)
        self._judged = {*self._outputs, *layers, *decided_on}
        for value, array in bands.evaluate(graph, feeds):
            self._scales.note(value, array)
            if value in self._judged or value in self._decisions:
                arrays.keep(value.name, array)

    def error(self, rounders: Mapping[Value, Callable[[Array], Array]]) -> float:
        """The largest relative error in a run that rounds these values."""

        def step(value: Value, inputs: list[Array]) -> Array:
            if value in self._decisions:
                array = self._arrays[value.name]
            else:
                array = bands.compute(value, inputs, self._feeds)
            return rounders[value](array) if value in rounders else array

        run = bands.walk(self._graph, step)
        return max(self._error_in(value, array) for value, array in run if value in self._judged)

    def _error_in(self, value: Value, array: Array) -> float:
        is_output = value in self._outputs
        scale = self._scales[value] if is_output else None
        negligible = self._flushed if not is_output or is_share(value) else 0
        exact = self._arrays[value.name]
        return difference(array, exact, 0, scale=scale, negligible=negligible).relative
