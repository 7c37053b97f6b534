"""Lets a constant that was computed while compiling remember what it was computed from.

Weights may come as int8 or float16, and kernels want them in float32, scaled and rearranged. A
bundle ships the small originals, and the page repeats the computation.
"""

from __future__ import annotations

from glconv.arrays import Array
from glconv.graph import nodes
from glconv.graph.precision import upstream
from glconv.graph.value import Value

# Fewer values take less room than the description of how to compute them.
_FEWEST_VALUES = 64
_MOST_NODES = 48


def origin_of(value: Value) -> Value:
    """`value`, with each constant in it replaced by the expression that it was computed from."""
    done: dict[Value, Value] = {}

    def expand(node: Value) -> Value:
        if isinstance(node.op, nodes.Constant):
            return node.op.origin if node.op.origin is not None else node
        if node not in done:
            done[node] = Value(node.op, [expand(x) for x in node.inputs], node.shape)
        return done[node]

    return expand(value)


def computed(array: Array, expression: Value, name: str = "") -> Value:
    """A constant that holds `array`, which is the result of `expression` on other constants."""
    origin = None
    if array.size >= _FEWEST_VALUES and _is_short(expression):
        origin = origin_of(expression)
        origin = origin if origin.inputs and _is_short(origin) else None
    return Value(nodes.Constant(array, origin), (), array.shape, name)


def _is_short(expression: Value) -> bool:
    found = upstream([expression], lambda _: True)
    return len(found) <= _MOST_NODES and not any(isinstance(x.op, nodes.NOTES) for x in found)
