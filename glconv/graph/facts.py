"""What is known of nodes' values, in tables beside the nodes, which themselves never change."""

from __future__ import annotations

from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary, WeakSet

if TYPE_CHECKING:
    from glconv.graph.value import Value

BOUNDS: WeakKeyDictionary[Value, tuple[float, float]] = WeakKeyDictionary()
"""The least and the greatest value, where `bounds` was told them or has worked them out."""

QUOTIENTS: WeakKeyDictionary[Value, tuple[Value, float]] = WeakKeyDictionary()
"""What was divided, and by which number, for quotients of whole numbers that are not negative."""

WIDE: WeakSet[Value] = WeakSet()
"""The whole numbers and coordinates, which half floats would round. `build.wide` adds to it."""


def carry_over(old: Value, new: Value) -> Value:
    """Note that `new` has the values of `old`, and return it."""
    if old in BOUNDS:
        BOUNDS[new] = BOUNDS[old]
    if old in WIDE:
        WIDE.add(new)
    return new
