"""Finds, from sample inputs, the tensors that half floats cannot be trusted with."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Collection, Sequence

import numpy as np

from glconv.arrays import Array, peak
from glconv.engine.precision_search import Rounding, Sample, unbearable
from glconv.engine.targets import target_of
from glconv.graph import Graph, Value
from glconv.graph.precision import is_product, upstream
from glconv.halves import FLUSHED, LARGEST_HALF, SMALLEST_HALF, as_halves, fit_in_halves
from glconv.lowering.pipeline import layers_of
from glconv.reference import bands
from glconv.schedule.tuning import Tuning
from glconv.target.plan import Source
from glconv.target.profile import Profile

# Real inputs may give larger values than the samples do, so this leaves a margin.
_LARGE = LARGEST_HALF / 4
# Below this, what is flushed to zero is a noticeable part of the largest value.
_SMALL = SMALLEST_HALF * 256


def out_of_range(sample: Sample) -> set[str]:
    """The names of the values that come near either end of the half floats' range."""
    names = set()
    for value, array in bands.evaluate(*sample):
        if value.inputs:
            size = peak(array)
            if size > _LARGE or 0 < size < _SMALL:
                names.add(value.name)
    return names


def too_rough(sample: Sample, profile: Profile, tuning: Tuning, wide: Collection[str]) -> set[str]:
    """The layers, beside those that are `wide`, whose rounding costs the sample too much."""
    graph = sample.graph
    # The GPU's form of a plan is the one that ships.
    source = Source(graph, {}, frozenset(wide), dataclasses.replace(tuning, gpu=True))
    values = {value.name: value for value in graph.values}
    layers = layers_of(target_of(profile), source, profile)
    is_half = {values[x.name]: x.result.layout.is_half for x in layers if x.name in values}
    variables = _variables(graph)

    def rounding(layer: Value) -> Rounding:
        members = upstream([layer], lambda x: x is layer or x not in is_half)
        products = (x for x in members if is_product(x) and (x is layer or x not in is_half))
        weights = {x.inputs[1] for x in products} - variables
        rounders = {x: _rounded_weights for x in weights if profile.rounds_weights(x.shape)}
        saved = 2 * sum(math.prod(x.shape) for x in (layer, *rounders))
        return Rounding({layer: _rounded, **rounders}, saved)

    roundings = {layer.name: rounding(layer) for layer in is_half if is_half[layer]}
    return unbearable(sample, roundings, profile.tolerance, is_half, FLUSHED)


def _variables(graph: Graph) -> set[Value]:
    """The values that depend on an input."""
    found = set(graph.inputs)
    for value in graph.values:
        if found.intersection(value.inputs):
            found.add(value)
    return found


def _rounded(array: Array) -> Array:
    return as_halves(array).astype(np.float32)


def _rounded_weights(array: Array) -> Array:
    return _rounded(array) if fit_in_halves(array) else array


def kept_wide(
    samples: Sequence[Sample], profile: Profile, tuning: Tuning, known: Collection[str] = ()
) -> frozenset[str]:
    """The names of all that `samples` need in float32, together with those that are `known`."""
    wide = frozenset(known).union(*map(out_of_range, samples))
    for sample in samples if profile.rounds_results else ():
        wide |= too_rough(sample, profile, tuning, wide)
    return wide
