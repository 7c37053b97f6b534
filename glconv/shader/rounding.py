"""Exact rounding and remainders, from operations that every driver does exactly."""

from __future__ import annotations

import itertools
import math

from glconv.halves import LARGEST_HALF
from glconv.shader.code import Code
from glconv.shader.comparing import keep_nan
from glconv.shader.expressions import Expr, Type, builtin, cast, hidden, vec4, where
from glconv.shader.library import function

_DIGIT = 2.0**11  # a quotient this small, times half a float's bits, is exact
_DIGITS = 11
_SPLITTER = 2.0**12 + 1  # Veltkamp's factor, which parts a float into two halves of twelve bits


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


def _settled(x: Expr) -> Expr:
    """`x`, where no compiler can fuse or reorder it with the arithmetic after it. It loses NaN."""
    return builtin("max", x, vec4(hidden(-math.inf)))


@function()
def round_to_float32(code: Code, x: Expr) -> Expr:
    """A GPU would otherwise carry a product unrounded into the next sum."""
    return keep_nan(x, _settled(x))


@function()
def upper_half(code: Code, x: Expr) -> Expr:
    """The leading twelve bits of `x`. A product of two such halves is exact."""
    spread = code.let("spread", _settled(x * _SPLITTER))
    return _settled(spread - _settled(spread - x))


@function()
def divide_in_float32(code: Code, a: Expr, b: Expr) -> Expr:
    """The quotient as a CPU rounds it. A GPU's may be two units off, so its remainder mends it."""
    rough = code.let("rough", a / b)
    quotient = code.let("quotient", _settled(rough))
    halves = []
    for x in quotient, b:
        upper = code.let("upper", upper_half(x))
        halves.append((upper, code.let("lower", _settled(x - upper))))
    rest = a
    for left, right in itertools.product(*halves):
        rest = code.let("rest", _settled(rest - left * right))
    correction = code.let("correction", _settled(rest / b))
    is_sound = abs(correction) < abs(rough) * 1e-5  # not so after an overflow or a NaN
    return where(is_sound, quotient + correction, rough)


@function()
def round_to_float16(code: Code, x: Expr) -> Expr:
    rounded = _round_to_bits(code, x, 10, -14, [16, 8, 4, 2, 1])
    return where(abs(rounded) > LARGEST_HALF, x * hidden(math.inf), rounded)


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
