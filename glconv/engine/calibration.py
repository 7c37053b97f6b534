"""Finds, from sample inputs, the tensors that half floats cannot be trusted with."""

from __future__ import annotations

from collections.abc import Mapping

from glconv.arrays import Array, peak
from glconv.graph import Graph
from glconv.halves import LARGEST_HALF, SMALLEST_HALF
from glconv.reference import bands

# Real inputs may give larger values than the samples do, so this leaves a margin.
_LARGE = LARGEST_HALF / 4
# Below this, what is flushed to zero is a noticeable part of the largest value.
_SMALL = SMALLEST_HALF * 256


def needs_width(graph: Graph, feeds: Mapping[str, Array]) -> set[str]:
    """The names of the values that come near either end of the half floats' range."""
    names = set()
    for value, array in bands.evaluate(graph, feeds):
        if value.inputs:
            size = peak(array)
            if size > _LARGE or 0 < size < _SMALL:
                names.add(value.name)
    return names
