"""Tells whether two graphs compute the same, without keeping the first one's weights."""

from __future__ import annotations

import hashlib
import itertools

import numpy as np

from glconv.graph.graph import Graph
from glconv.graph.value import Value

Fingerprint = tuple[bytes, ...]
"""A digest of each value in order, and then one of the list of outputs."""


def fingerprint(graph: Graph) -> Fingerprint:
    numbers = {value: number for number, value in enumerate(graph.values)}
    digests = [
        digest(
            value.op.label,
            value.shape,
            [numbers[x] for x in value.inputs],
            *vars(value.op).values(),
        )
        for value in graph.values
    ]
    return (*digests, digest({name: numbers[value] for name, value in graph.outputs.items()}))


def first_difference(before: Fingerprint, graph: Graph) -> str | None:
    """The name of the first computed value that differs or reads what does, if there is one."""
    pairs = itertools.zip_longest(before, fingerprint(graph))
    if (at := next((at for at, (a, b) in enumerate(pairs) if a != b), None)) is None:
        return None
    changed = graph.values[min(at, len(graph.values) - 1)]
    return next((value for value in graph.values[at:] if value.inputs), changed).name


def digest(*items: object) -> bytes:
    """A hash of the contents of arrays, and of how other things print."""
    state = hashlib.sha1(usedforsecurity=False)
    for item in items:
        if isinstance(item, np.ndarray):
            state.update(np.ascontiguousarray(item).reshape(-1).view(np.uint8).data)
        # A custom kernel's reference and a constant's origin may be new objects each time.
        elif not callable(item) and not isinstance(item, Value):
            state.update(repr(item).encode())
    return state.digest()
