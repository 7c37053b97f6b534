"""Finds, with no samples, the values that half floats would ruin.

A half float has 11 bits, so a coordinate past 1,024 keeps no fraction at all, and it ends at
65,504, far short of the numbers with which attention masks hide keys. Such values show in a graph
by what they are made from and by what reads them.
"""

from __future__ import annotations

import math

import numpy as np

from glconv.arrays import Array, peak
from glconv.graph import build, nodes
from glconv.graph.graph import Graph
from glconv.graph.precision import function_of, is_product, only_picks, upstream
from glconv.graph.value import Value

_OFFSETS = ("add", "subtract", "where")
_LEAST_MASK = 1e4
_SHORTEST_GRID = 8
# Past this many shares, those that half floats flush can add up to more than a percent.
_MOST_SHARES = 256


def needing_width(graph: Graph) -> set[str]:
    """The names of the values to keep in float32. The graph's constants must be folded."""
    found = _made_of_grids_and_masks(graph) | _positions(graph) | _saturated(graph)
    found.update(filter(_is_long_softmax, graph.values))
    return {value.name for value in found}


def is_grid(array: Array) -> bool:
    """Whether a constant counts in a few sizes of step, as anchors do and learnt weights do not."""
    if max(array.shape, default=0) < _SHORTEST_GRID or not (largest := peak(array)):
        return False
    values = np.nan_to_num(array.astype(np.float64), posinf=0, neginf=0) / largest
    for axis in np.flatnonzero(np.array(array.shape) >= _SHORTEST_GRID):
        steps = np.unique(np.diff(values, axis=axis).round(5))
        if steps.any() and steps.size <= array.shape[axis] // 4:
            return True
    return False


def _brings_in_large_numbers(value: Value) -> bool:
    """Whether a node joins a variable with a grid of coordinates or with a mask."""
    function = function_of(value)
    constants = [array for x in value.inputs if (array := build.array_of(x)) is not None]
    if function in _OFFSETS or isinstance(value.op, nodes.Take):
        return any(peak(array) >= _LEAST_MASK or is_grid(array) for array in constants)
    if function == "multiply":
        return any(array.size == 1 and array.item() <= -_LEAST_MASK for array in constants)
    # A product with a vector of positions is the mean position under some weights.
    vectors = (array for array in constants if array.size in array.shape)
    return is_product(value) and any(map(is_grid, vectors))


def _made_of_grids_and_masks(graph: Graph) -> set[Value]:
    """Each such node, and what is made of it up to the next convolution or matrix product."""
    found = _fed_masks(graph)
    for value in graph.values:
        sources = value.inputs[:1] if isinstance(value.op, nodes.Take) else value.inputs
        inherits = not is_product(value) and any(x in found for x in sources)
        if inherits or _brings_in_large_numbers(value):
            found.add(value)
    return found


def _fed_masks(graph: Graph) -> set[Value]:
    """The nodes that add an input to the scores of a softmax, and those that prepare that input."""
    fed: set[Value] = set()  # made of inputs and constants by no product
    for value in graph.values:
        if not is_product(value) and all(x in fed for x in value.inputs):
            fed.add(value)
    powers = (value for value in graph.values if function_of(value) == "exp")
    found: set[Value] = set()
    for value in upstream(powers, lambda x: not is_product(x)):
        if function_of(value) in _OFFSETS and not _subtracts_a_maximum(value):
            masks = [x for x in value.inputs if x in fed and build.array_of(x) is None]
            found |= {value} if masks else set()
            found |= {x for x in upstream(masks, lambda _: True) if x.inputs}
    return found


def _subtracts_a_maximum(value: Value) -> bool:
    return value.inputs[1].op == nodes.Reduce("max")


def _positions(graph: Graph) -> set[Value]:
    """What an index or a whole pixel is computed from, back to the last product."""
    ends = [
        value.inputs[-1]
        for value in graph.values
        if isinstance(value.op, nodes.Take) or function_of(value) in ("floor", "ceil", "trunc")
    ]
    return upstream(ends, lambda value: not is_product(value))


def _saturated(graph: Graph) -> set[Value]:
    """What only a sigmoid or a tanh reads, so that it may fairly be of any size."""
    found: set[Value] = set()

    def saturates(user: Value | None) -> bool:
        if user is None:
            return False
        return function_of(user) in ("sigmoid", "tanh") or (user in found and only_picks(user))

    for value in reversed(graph.values):
        if (users := graph.users[value]) and all(map(saturates, users)):
            found.add(value)
    return found


def _is_long_softmax(value: Value) -> bool:
    if 0 in value.shape or function_of(value) != "divide" or function_of(value.inputs[0]) != "exp":
        return False
    return math.prod(value.extents) // math.prod(value.inputs[1].extents) > _MOST_SHARES
