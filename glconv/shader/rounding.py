"""Exact rounding and remainders, from operations that every driver does exactly."""

from __future__ import annotations

import math

from glconv.shader.code import Code
from glconv.shader.comparing import keep_nan
from glconv.shader.expressions import Expr, Type, builtin, cast, hidden, vec4, where
from glconv.shader.library import function

_LARGEST_HALF = 65_504.0
_DIGIT = 2.0**11  # a quotient this small, times half a float's bits, is exact
_DIGITS = 11


@function()
def round_of(code: Code, x: Expr) -> Expr:
    """Halves go to the even neighbour."""
    below = code.let("below", builtin("floor", x))
    rest = code.let("rest", x - below)
    is_odd = 2.0 * builtin("fract", below * 0.5)
    return below + where(rest.equals(0.5), is_odd, cast(Type.VEC4, rest > 0.5))


@function()
def trunc_of(code: Code, x: Expr) -> Expr:
    return where(x < 0.0, builtin("ceil", x), builtin("floor", x))


def _round_to_bits(code: Code, x: Expr, bits: int, least: int, jumps: list[int]) -> Expr:
    """Round to `bits` bits after the leading one, whose exponent is at least `least`.

    Comparisons find that exponent in `jumps`, as log2() and exp2() promise no exact result.
    """
    size, power = code.let("size", abs(x)), vec4(2.0**least)
    for jump in jumps:
        higher = code.let("higher", power * 2.0**jump)
        power = code.let("power", where(size >= higher, higher, power))
    power = code.let("power", builtin("min", power, 2.0**126))  # GPUs cannot divide by more
    return code.let("rounded", round_of(x / power * 2.0**bits) * 2.0**-bits * power)


@function()
def round_to_float16(code: Code, x: Expr) -> Expr:
    rounded = _round_to_bits(code, x, 10, -14, [16, 8, 4, 2, 1])
    return where(abs(rounded) > _LARGEST_HALF, x * hidden(math.inf), rounded)


@function()
def round_to_bfloat16(code: Code, x: Expr) -> Expr:
    return _round_to_bits(code, x, 7, -126, [64, 64, 64, 32, 16, 8, 4, 2, 1])


@function()
def take_multiples(code: Code, x: Expr, upper: Expr, lower: Expr) -> Expr:
    """`x` less the nearest multiple of `upper + lower`. No product or difference is rounded."""
    count = code.let("count", builtin("floor", x / (upper + lower) + 0.5))
    # The hidden factor keeps a compiler from adding the two halves first.
    return where(abs(count) > 0.5, (x - count * upper) * hidden(1) - count * lower, x)


@function()
def fmod_of(code: Code, a: Expr, b: Expr) -> Expr:
    """The exact remainder with the sign of `a`, by long division in digits of eleven bits."""
    divisor = code.let("divisor", abs(b))
    upper = _round_to_bits(code, divisor, 11, -126, [64, 64, 64, 32, 16, 8, 4, 2, 1])
    lower, rest = code.let("lower", divisor - upper), abs(a)
    for digit in reversed(range(_DIGITS + 1)):
        scale = _DIGIT**digit
        rest = code.let("rest", take_multiples(rest, upper * scale, lower * scale))
    size = code.let("remainder", where(rest < 0.0, rest + divisor, rest))
    is_undefined = divisor.equals(0.0) | (abs(a) > 3.4028234e38) | (size >= divisor)
    signed = where(abs(a) < divisor, a, where(a < 0.0, -size, size))
    return keep_nan(b, where(is_undefined, hidden(math.nan), signed))
