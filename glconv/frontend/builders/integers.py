"""Arithmetic on whole numbers, which shaders hold in floats, and casts between types."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from glconv.arrays import Array
from glconv.errors import ArgumentError, LimitError, UnsupportedError
from glconv.frontend.shape_arithmetic import as_value, numbers_in
from glconv.graph import Value, build
from glconv.graph.bounds import assume, bounds_of, lies_within, magnitude_of
from glconv.graph.build import apply
from glconv.graph.checks import checked, exactly
from glconv.graph.facts import QUOTIENTS
from glconv.limits import MAX_INTEGER
from glconv.ops.activations import clip
from glconv.sizes.dims import NUMPY, each, is_open

_LARGEST_ESTIMATE = 2**16


def assume_type(x: Value, dtype: np.dtype[Any]) -> None:
    """Note that `x` lies within the range of its type, if that is a narrow one."""
    if dtype.kind == "b":
        assume(x, 0, 1)
    elif dtype.kind in "iu" and dtype.itemsize <= 2:
        assume(x, np.iinfo(dtype).min, np.iinfo(dtype).max)


def check_constant(array: Array, what: str) -> None:
    """Refuse an operand that floats round, if adding an exact number to it could hide that.

    Still larger ones, such as the limits of a type, give results that are right or that later
    checks refuse.
    """
    sizes = np.abs(array[array % 2 == 1].astype(np.float64))
    if ((sizes > MAX_INTEGER) & (sizes <= 2 * MAX_INTEGER)).any():
        raise LimitError(f"{what} has whole numbers past {MAX_INTEGER:,}, which floats would round")


def summed(build_sum: Callable[..., Value], *operands: Value) -> Value:
    """A sum of whole numbers or of their products, which fails the run if a part of it rounds."""
    total = build_sum(*operands)
    if all(lies_within(x, 0, math.inf) for x in operands):
        return total  # no part is larger than the whole, which its readers check
    return exactly(total, "a partial sum", build_sum(*(apply("abs", x) for x in operands)))


def truncate(x: Value) -> Value:
    return apply("trunc", x)


def truncate_estimate(x: Value) -> Value:
    """As `truncate`, for a result that may fall just short of the whole number that it is."""
    return truncate(x + clip(x * 1e-6, -0.25, 0.25))


def _divisor(b: Value) -> Value:
    """Whole numbers to divide by. A zero fails the run."""
    if (array := build.array_of(b)) is not None and array.all():
        return b
    return checked(b, 1, math.inf, ArgumentError, "it divides by zero", apply("abs", b))


def _quotient_of_sizes(a: Value, b: Value | float) -> Value | None:
    """Open sizes are divided as they are, so that a common factor cancels."""
    operands: list[Any] = [
        numbers_in(x if isinstance(x, Value) else build.number(x)) for x in (a, b)
    ]
    if any(x is None for x in operands) or not any(is_open(*np.ravel(x)) for x in operands):
        return None
    quotients = each(lambda x, y: abs(x) // abs(y) * NUMPY["sign"](x * y), *operands)
    return as_value(quotients, np.dtype(np.int64))


def whole_quotient(a: Value, b: Value | float) -> Value:
    """The quotient rounded toward zero. A shader's division may fall short, so a product checks."""
    if (quotient := _quotient_of_sizes(a, b)) is not None:
        return quotient
    size, step = apply("abs", a), apply("abs", b)
    nearest = apply("rint", size / step)
    quotient = nearest - apply("less", size, nearest * step)
    most = magnitude_of(a) / max(bounds_of(step)[0], 1)
    assume(quotient, 0, float(np.floor(most)))
    return quotient if lies_within(a * b, 0, math.inf) else quotient * apply("sign", a * b)


def divide(a: Value, b: Value) -> Value:
    """The `whole_quotient` of whole numbers. A zero in `b` fails the run."""
    quotient, (least, greatest) = whole_quotient(a, _divisor(b)), bounds_of(b)
    if least == greatest > 0 and lies_within(a, 0, MAX_INTEGER) and quotient is not a:
        QUOTIENTS[quotient] = a, least
    return quotient


def wrap(x: Value, dtype: np.dtype[Any]) -> Value:
    """Whole numbers as they overflow a narrow `dtype`. Overflowing a wide one fails the run."""
    if dtype.kind not in "iu":
        return x
    if dtype.itemsize <= 2:
        return _wrap_narrow(exactly(x, "its result"), dtype)
    limits = np.iinfo(dtype)
    return checked(x, limits.min, limits.max, LimitError, f"its result overflows {dtype}")


def _wrap_narrow(x: Value, dtype: np.dtype[Any]) -> Value:
    least, span = np.iinfo(dtype).min, 1 << 8 * dtype.itemsize
    if lies_within(x, least, least + span - 1):
        return x
    return x - apply("floor", (x - least) * (1 / span)) * span


def remainder(a: Value, b: Value, floored: bool) -> Value:
    """The remainder has the sign of `b` if `floored`, as in Python, and else that of `a`."""
    rest = apply("fmod", a, b)
    return _with_sign_of(b, rest) if floored else rest


def _with_sign_of(b: Value, rest: Value) -> Value:
    return apply("where", apply("less", rest * apply("sign", b), 0), rest + b, rest)


def whole_remainder(a: Value, b: Value, floored: bool) -> Value:
    """The `remainder` of whole numbers, which takes less work."""
    rest = a - divide(a, b) * b
    most = magnitude_of(b) - 1
    is_positive = lies_within(b if floored else a, 0, math.inf)
    return assume(_with_sign_of(b, rest) if floored else rest, 0 if is_positive else -most, most)


def whole_power(x: Value, y: Value, estimate: Value) -> Value:
    """Computes `x ** y` by squaring, as pow() is not exact. `estimate` serves for other exponents
    than the whole numbers up to 31.
    """
    product, left = build.constant(1.0), apply("floor", apply("abs", y))
    for _ in range(5):
        half = apply("floor", left * 0.5)
        product, x, left = apply("where", left - half * 2, product * x, product), x * x, half
    is_covered = apply("equal", y, clip(apply("floor", y), 0, 31))
    exponents = build.array_of(y)
    if exponents is not None and np.isin(exponents, range(32)).all():
        return product
    rough = apply("where", is_covered, 0, estimate)
    message = f"a power with such an exponent is exact only up to {_LARGEST_ESTIMATE:,}"
    result = apply("where", is_covered, product, truncate_estimate(estimate))
    return checked(result, -_LARGEST_ESTIMATE, _LARGEST_ESTIMATE, LimitError, message, rough)


def cast(x: Value, source: np.dtype[Any], target: np.dtype[Any]) -> Value:
    """The values of `x` as `target` would hold them. Float64 has only float32's precision."""
    if target.name != "bfloat16" and (target.isbuiltin != 1 or target.kind not in "fiub"):
        raise UnsupportedError(f"a cast to {target} is not supported")
    if np.can_cast(source, target):
        return x
    if target.kind == "b":
        return 1 - apply("equal", x, 0)
    if target.kind not in "iu":
        return apply(f"round_to_{target.name}", x) if target.itemsize == 2 else x
    if source.kind in "iu":
        return wrap(x, target)
    return _wrap_narrow(truncate(x), target) if target.itemsize <= 2 else truncate(x)
