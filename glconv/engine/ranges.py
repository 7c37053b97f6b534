"""A network whose inputs have ranges of sizes, as the few graphs that cover all of them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from glconv.arrays import Array, Shape
from glconv.errors import ArgumentError, UnsupportedError
from glconv.frontend.networks import Network
from glconv.graph import Graph
from glconv.sizes.cases import Case, explore, format_values, period_of
from glconv.sizes.formulas import Given, substitution

Declared = Mapping[str, tuple[int | range, ...]]
"""The shape of each input. Any of its sizes may be a range."""


def size_name(input_name: str, axis: int) -> str:
    return f"{input_name}[{axis}]"


def by_size_name(shapes: Mapping[str, Sequence[Any]]) -> dict[str, Any]:
    return {
        size_name(name, axis): size
        for name, shape in shapes.items()
        for axis, size in enumerate(shape)
    }


def graphs_for(
    network: Network, declared: Declared, static: Mapping[str, Array], example: Given | None = None
) -> list[Case[Graph]]:
    """A graph for each case of the sizes, or with an `example` of those, for its case alone.

    Where the network ties two sizes, the one that is declared first stays free.
    """

    def build(sizes: Given) -> Graph:
        shapes = {
            name: tuple(sizes.get(size_name(name, a), n) for a, n in enumerate(declared[name]))
            for name in (info.name for info in network.inputs if not info.is_static)
        }
        return network.graph(shapes, static)

    ranges = {name: x for name, x in by_size_name(declared).items() if isinstance(x, range)}
    return explore(ranges, build, example)


def shapes_at(graph: Graph, given: Given) -> dict[str, Shape]:
    return {x.name: substitution(given).shape(x.shape) for x in graph.inputs}


def largest(cases: Sequence[Case[Graph]]) -> dict[str, Shape]:
    """The largest shapes of the inputs that any of the cases has."""
    found = []
    for case in cases:
        points = case.region.grid([*case.region.values])
        found.append(shapes_at(case.result, {name: int(x[-1]) for name, x in points.items()}))
    return max(found, key=lambda shapes: sum(map(math.prod, shapes.values())))


def is_single(shape: Shape) -> bool:
    return all(size == 1 for size in shape)


def case_of(cases: Sequence[Case[Graph]], shapes: Mapping[str, Shape]) -> tuple[int, Given]:
    """The number of the case that has these shapes of the inputs, and its open sizes' values.

    A single number can stand for an input whose shape follows the others'.
    """
    given = by_size_name(shapes)
    for number, case in enumerate(cases):
        values = case.region.values
        own = {**given, **{name: int(x[0]) for name, x in values.items() if x.size == 1}}
        if case.region.holds(own) and all(
            shape == shapes[name] or (is_single(shapes[name]) and values)
            for name, shape in shapes_at(case.result, own).items()
        ):
            return number, own
    if not any(case.region.values for case in cases):
        raise ArgumentError(f"the shapes {shapes} are not among shapes=")
    raise ArgumentError(f"the model does not take the shapes {shapes}: it takes {describe(cases)}")


def describe(cases: Sequence[Case[Graph]]) -> str:
    """The sizes that the cases have between them, and what leaves others out."""
    parts, regions = [], [case.region for case in cases]
    for name in dict.fromkeys(name for region in regions for name in region.values):
        if (values := values_of(cases, name)).size < 2:
            continue
        text = f"{name} = {format_values(values)}"
        cause = regions[0].causes.get(name) if len(cases) == 1 and period_of(values) > 1 else None
        parts.append(f"{text}, for {cause}" if cause else text)
    if tied := [*dict.fromkeys(name for region in regions for name in region.ties)]:
        parts.append(f"{', '.join(tied)} must follow from those")
    if len(cases) == 1:
        parts += [f"{condition} must not be 0" for condition in regions[0].conditions]
    return "; ".join(parts)


def values_of(cases: Sequence[Case[Graph]], name: str) -> Array:
    """The values that a free size has in any of the cases."""
    own = [case.region.values[name] for case in cases if name in case.region.values]
    return np.unique(np.concatenate(own)) if own else np.zeros(0, int)


def check_open(cases: Sequence[Case[Graph]], ranges: Mapping[str, Any]) -> None:
    """Refuse a range of which the network takes a single size, and name the node that fixes it."""
    for name, wanted in ranges.items():
        if isinstance(wanted, range) and len(wanted) > 1:
            sizes = {case.sizes[name] for case in cases}
            if len(sizes) == 1 and isinstance(only := sizes.pop(), int):
                causes = cases[0].region.causes
                cause = causes.get(name) or " and ".join(sorted(set(causes.values())))
                raise UnsupportedError(f"{name} cannot be open: {cause} takes only {only}")
