"""Checks that run on the device, for faults that show only in the data.

Each function returns its first argument with a check attached. A run raises the check's error if
that result is used and the check fails. A check that bounds prove needless is left out.
"""

from __future__ import annotations

from glconv.errors import Error, LimitError
from glconv.graph import build, nodes
from glconv.graph.bounds import assume, bounds_of, lies_within
from glconv.graph.build import apply
from glconv.graph.value import Value
from glconv.limits import MAX_INTEGER
from glconv.sizes import high_of, low_of
from glconv.sizes.dims import place


def any_of(flags: Value) -> Value:
    """A scalar that is 1 if any of the flags is, and 0 otherwise."""
    most = build.reshape(build.reduce(flags, range(flags.ndim), "max"), ())
    may_be_empty = 0 in map(low_of, flags.shape)  # the maximum of nothing is minus infinity
    return apply("relu", most) if may_be_empty else most


def checked(
    x: Value,
    low: float,
    high: float,
    error: type[Error],
    message: str,
    subject: Value | None = None,
) -> Value:
    """`x`, provided that all of `subject` (by default `x` itself) is from `low` to `high`."""
    tested = x if subject is None else subject
    if lies_within(tested, low, high):
        return x
    is_outside = 1 - apply("less_equal", low, tested) * apply("less_equal", tested, high)
    message = f"{node}: {message}" if (node := place("")) else message
    result = Value(nodes.Checked(error, message), [x, any_of(is_outside)], x.shape)
    if subject is not None:
        return result
    least, greatest = bounds_of(x)
    return assume(result, max(low_of(low), least), min(high_of(high), greatest))


def exactly(x: Value, what: str, subject: Value | None = None) -> Value:
    """`x`, provided that floats hold its whole numbers (or those of `subject`) exactly."""
    message = f"{what} has NaNs or whole numbers past {MAX_INTEGER:,}, which shaders would round"
    return checked(x, -MAX_INTEGER, MAX_INTEGER, LimitError, message, subject)
