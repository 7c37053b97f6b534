"""Powers, with cheaper forms for the common exponents."""

from __future__ import annotations

from collections.abc import Callable

from glconv.graph import Value, build
from glconv.graph.build import apply

# These forms are quicker and closer than pow().
_POWERS: dict[float, Callable[[Value], Value]] = {
    1: lambda x: x,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    0.5: lambda x: apply("sqrt", x),
    -0.5: lambda x: 1 / apply("sqrt", x),
    -1: lambda x: 1 / x,
}


def power(x: Value, exponent: float) -> Value:
    return _POWERS[exponent](x) if exponent in _POWERS else apply("power", x, exponent)


def raised(x: Value, y: Value) -> Value:
    """`x ** y`, for an exponent that may be a tensor."""
    exponent = build.scalar_of(y)
    return build.broadcast(
        apply("power", x, y) if exponent is None else power(x, exponent), y.shape
    )
