"""Finds, from sample inputs, the tensors that half floats cannot be trusted with."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Collection, Sequence

import numpy as np

from glconv.arrays import Array, peak
from glconv.engine.precision_search import Rounding, Sample, unbearable
from glconv.engine.targets import target_of
from glconv.graph import Graph, Value, nodes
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
    precisions, variables = layers_of(target_of(profile), source, profile), _variables(graph)
    layers = {value: precisions[value.name] for value in graph.values if value.name in precisions}
    order = {value: number for number, value in enumerate(graph.values)}

    def rounding(layer: Value) -> Rounding:
        reached = upstream([layer], lambda x: x is layer or x not in layers)
        members = (x for x in reached & variables if x is layer or x not in layers)
        kernels = sorted(filter(_reads_packed_input, members), key=order.__getitem__)
        weights = {x.inputs[1] for x in kernels if is_product(x)} - variables
        rounders = {x: _rounded_weights for x in weights if profile.rounds_weights(x.shape)}
        if layers[layer].rounds_input and kernels and kernels[0].inputs[0] not in layers:
            rounders[kernels[0].inputs[0]] = _rounded
        rounders[layer] = _rounded
        return Rounding(rounders, saved_bytes=2 * sum(math.prod(x.shape) for x in rounders))

    roundings = {x.name: rounding(x) for x, own in layers.items() if own.rounds_result}
    return unbearable(sample, roundings, profile.tolerance, layers, FLUSHED)


def _reads_packed_input(value: Value) -> bool:
    return is_product(value) or isinstance(value.op, nodes.Pool)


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


def kept_wide(samples: Sequence[Sample], profile: Profile, tuning: Tuning) -> frozenset[str]:
    """The names of all that `samples` need in float32."""
    wide = frozenset[str]().union(*map(out_of_range, samples))
    for sample in samples if profile.rounds_results else ():
        wide |= too_rough(sample, profile, tuning, wide)
    return wide
