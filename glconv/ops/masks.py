"""Comparisons, and the ops on the masks that they give. Any value but zero counts as true."""

from __future__ import annotations

from glconv.graph import Value
from glconv.graph.build import apply
from glconv.ops.registry import op


def _mask(function: str, *operands: Value | float) -> Value:
    return apply(function, *operands).typed(bool)


@op
def less(a: Value, b: Value) -> Value:
    """The mask of `a < b`."""
    return _mask("less", a, b)


@op
def less_equal(a: Value, b: Value) -> Value:
    """The mask of `a <= b`."""
    return _mask("less_equal", a, b)


@op
def greater(a: Value, b: Value) -> Value:
    """The mask of `a > b`."""
    return _mask("less", b, a)


@op
def greater_equal(a: Value, b: Value) -> Value:
    """The mask of `a >= b`."""
    return _mask("less_equal", b, a)


@op
def equal(a: Value, b: Value) -> Value:
    """The mask of the places where `a` and `b` are equal, as `numpy.equal`."""
    return _mask("equal", a, b)


@op
def logical_and(a: Value, b: Value) -> Value:
    """The mask of the places where both are true: `a & b`."""
    return _mask("where", a, apply("where", b, 1, 0), 0)


@op
def logical_or(a: Value, b: Value) -> Value:
    """The mask of the places where either is true: `a | b`."""
    return _mask("where", a, 1, apply("where", b, 1, 0))


@op
def logical_not(x: Value) -> Value:
    """The mask of the places where `x` is false: `~x`."""
    return _mask("where", x, 0, 1)


@op
def where(condition: Value, a: Value, b: Value) -> Value:
    """`a` where `condition` is true and `b` elsewhere, with NumPy's broadcasting."""
    return apply("where", condition, a, b)
