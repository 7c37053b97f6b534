"""Bounds on a tensor's values that hold for every input. They spare most run-time checks.

They say nothing of NaNs. They are exact for whole numbers, and otherwise hold up to rounding.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from glconv.graph import nodes
from glconv.graph.facts import BOUNDS, QUOTIENTS
from glconv.graph.value import Value
from glconv.sizes import high_of, is_open, low_of
from glconv.sizes.dims import Symbol
from glconv.sizes.formulas import at_position

Bounds = tuple[float, float]
"""The least and the greatest value."""

UNBOUNDED: Bounds = (-math.inf, math.inf)
_ROUNDING = 1e-6


def bounds_of(value: Value) -> Bounds:
    """The bounds of `value`. They are worked out once, and only when somebody asks."""
    pending = [value]
    while pending:
        last = pending[-1]
        sources = () if last in BOUNDS else _sources(last)
        if unknown := [source for source in sources if source not in BOUNDS]:
            pending += unknown
            continue
        if last not in BOUNDS:
            found = _derive(last, [BOUNDS[source] for source in sources])
            BOUNDS[last] = UNBOUNDED if any(map(math.isnan, found)) else found
        pending.pop()
    return BOUNDS[value]


def lies_within(value: Value, low: float, high: float) -> bool:
    """Whether the bounds prove that every value is from `low` to `high`."""
    least, greatest = bounds_of(value)
    return 0 in value.shape or (high_of(low) <= least and greatest <= low_of(high))


def assume(value: Value, low: float, high: float) -> Value:
    """Note bounds that the caller knows to hold, and return `value`."""
    least, greatest = BOUNDS.get(value, UNBOUNDED)
    if not isinstance(value.op, nodes.Constant):
        BOUNDS[value] = max(low_of(low), least), min(high_of(high), greatest)
    return value


def magnitude_of(value: Value) -> float:
    return max(map(abs, bounds_of(value)))


def _hull(*parts: Bounds) -> Bounds:
    return min(low for low, _ in parts), max(high for _, high in parts)


def _product(a: Bounds, b: Bounds) -> Bounds:
    corners = [x * y if x and y else 0.0 for x in a for y in b]
    return min(corners), max(corners)


def _quotient(a: Bounds, b: Bounds) -> Bounds:
    if b[0] <= 0 <= b[1]:
        return UNBOUNDED
    corners = [x / y if math.isfinite(x) else x * y for x in a for y in b]
    return min(corners), max(corners)


def _stepping(function: Callable[[float], float]) -> Callable[[Bounds], Bounds]:
    """For a rising function that jumps, where a shader's rounding may reach one step further."""

    def end(x: float, outward: int) -> float:
        is_whole = math.isinf(x) or x == round(x)
        return float(function(x if is_whole else x + outward * abs(x) * _ROUNDING))

    return lambda x: (end(x[0], -1), end(x[1], 1))


def _truth(*operands: Bounds) -> Bounds:
    return 0, 1


_FUNCTIONS: dict[str, Callable[..., Bounds]] = {
    "copy": lambda x: x,
    "add": lambda a, b: (a[0] + b[0], a[1] + b[1]),
    "subtract": lambda a, b: (a[0] - b[1], a[1] - b[0]),
    "multiply": _product,
    "divide": _quotient,
    "divide_in_float32": _quotient,
    "negative": lambda x: (-x[1], -x[0]),
    "abs": lambda x: (max(x[0], -x[1], 0), max(-x[0], x[1])),
    "maximum": lambda a, b: (max(a[0], b[0]), max(a[1], b[1])),
    "minimum": lambda a, b: (min(a[0], b[0]), min(a[1], b[1])),
    "relu": lambda x: (max(x[0], 0), max(x[1], 0)),
    "tanh": lambda x: (-1, 1),
    "sign": _stepping(np.sign),
    "floor": _stepping(np.floor),
    "ceil": _stepping(np.ceil),
    "rint": _stepping(np.rint),
    "trunc": _stepping(np.trunc),
    "where": lambda condition, a, b: _hull(a, b),
    "if_negative": lambda x, negative: x if x[0] >= 0 else _hull((0, max(x[1], 0)), negative),
    **dict.fromkeys(("less", "less_equal", "equal", "isnan", "sigmoid"), _truth),
}


def _joins_fixed_parts(value: Value, axis: int) -> bool:
    return value.op == nodes.Concat(axis) and not is_open(*(x.shape[axis] for x in value.inputs))


def _joined_parts(value: Value, axis: int) -> list[Value]:
    """The parts of a join along `axis`, with those of any joins among them."""
    parts, pending = [], [value]
    while pending:
        if _joins_fixed_parts(part := pending.pop(), axis):
            pending += part.inputs[::-1]
        else:
            parts.append(part)
    return parts


def _divisor_of_remainder(value: Value) -> float | None:
    """The `n` in `a - a // n * n`, which is how networks find a pixel's column from its number."""
    if value.op != nodes.Map("subtract") or value.inputs[1].op != nodes.Map("multiply"):
        return None
    whole, product = value.inputs
    for quotient, factor in product.inputs, product.inputs[::-1]:
        dividend, divisor = QUOTIENTS.get(quotient, (None, 0))
        if dividend is whole and bounds_of(factor) == (divisor, divisor):
            return divisor
    return None


def _sources(value: Value) -> Sequence[Value]:
    """The values whose bounds settle those of `value`."""
    match value.op:
        case nodes.Map(function):
            return value.inputs if function in _FUNCTIONS else ()
        case nodes.Concat() | nodes.MatMul():
            return value.inputs
        case nodes.Gather(axis, indices) if _joins_fixed_parts(value.inputs[0], axis):
            # The columns of a table of indices each have bounds of their own.
            parts = _joined_parts(value.inputs[0], axis)
            ends = np.cumsum([part.shape[axis] for part in parts])
            touched = np.unique(np.searchsorted(ends[:-1], indices, side="right"))
            return [parts[number] for number in touched]
    follows = isinstance(
        value.op, (*nodes.VIEWS, *nodes.NOTES, nodes.Take, nodes.Pool, nodes.Reduce)
    )
    return value.inputs[:1] if follows else ()


def _derive(value: Value, sources: Sequence[Bounds]) -> Bounds:
    if 0 in value.shape:
        return 0, 0
    if divisor := _divisor_of_remainder(value):
        return 0, divisor - 1
    match value.op:
        case nodes.Constant(array):
            return float(array.min()), float(array.max())
        case nodes.Size(size):
            return size.low, size.high
        case nodes.Table(formula):
            anywhere = at_position(formula, Symbol("anywhere", (0, high_of(value.shape[0]) - 1)))
            return low_of(anywhere), high_of(anywhere)
        case _ if not sources:
            return UNBOUNDED
        case nodes.Map(function):
            return _FUNCTIONS[function](*sources)
        case nodes.Gather(axis, indices, fill):
            is_inside = indices.min() >= 0 and indices.max() < high_of(value.inputs[0].shape[axis])
            return _hull(*sources) if is_inside else _hull(*sources, (fill, fill))
        case nodes.Remap(border="constant", fill=fill):
            return _hull(*sources, (fill, fill)) if not math.isnan(fill) else UNBOUNDED
        case nodes.MatMul():
            depth = value.inputs[0].shape[-1]
            return _product(_product(*sources), (low_of(depth), high_of(depth)))
        case nodes.Reduce("sum"):
            terms = math.prod(value.inputs[0].shape) // math.prod(value.shape)
            return _product(sources[0], (low_of(terms), high_of(terms)))
        case nodes.Reduce() if 0 in map(low_of, value.inputs[0].shape):
            return UNBOUNDED
        case nodes.Pool(window, "sum"):
            return _product(sources[0], (0, math.prod(window.kernel)))
    return _hull(*sources)
