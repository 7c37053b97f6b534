"""Exponentials, logarithms and sines, with no use of what shading languages leave undefined."""

from __future__ import annotations

import math

from glconv.shader.code import Code
from glconv.shader.comparing import is_nan, keep_nan, relu_of
from glconv.shader.expressions import Expr, builtin, hidden, literal, where
from glconv.shader.library import function

_LARGEST = 3.4028234e38
LARGEST_ANGLE = 2.0**25
"""Past this, neighbouring floats lie more than half a turn apart, and a sine gives NaN."""
# Pi in pieces of 11 bits, whose products with half the bits of a whole number are exact.
_PI_PIECES = (3.140625, 0.0009675025939941406, 1.5099067240953445e-07, 5.126688303189038e-12)


def _polynomial(x: Expr, *coefficients: float) -> Expr:
    """By Horner's rule. The constant term comes first."""
    result = literal(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        result = coefficient + x * result
    return result


@function()
def exp_of(code: Code, x: Expr) -> Expr:
    return keep_nan(x, builtin("exp", x))


@function()
def log_of(code: Code, x: Expr) -> Expr:
    """log() is undefined at and below zero."""
    at_edge = where(x < 0.0, hidden(math.nan), hidden(-math.inf))
    return where(is_nan(x) | (x > _LARGEST), x, where(x > 0.0, builtin("log", x), at_edge))


@function()
def expm1_of(code: Code, x: Expr) -> Expr:
    """Near zero, exp(x) - 1 cancels, so a series takes over."""
    series = x + x * x * _polynomial(x, 1 / 2, 1 / 6, 1 / 24, 1 / 120, 1 / 720)
    return where(abs(x) < 0.25, series, exp_of(x) - 1.0)


@function()
def sigmoid_of(code: Code, x: Expr) -> Expr:
    """exp() gets no positive argument, so it cannot overflow."""
    e = code.let("e", builtin("exp", -abs(x)))
    return keep_nan(x, where(x < 0.0, e, 1.0) / (1.0 + e))


@function()
def tanh_of(code: Code, x: Expr) -> Expr:
    e = code.let("e", expm1_of(-2.0 * abs(x)))
    return where(x < 0.0, e, -e) / (2.0 + e)


@function()
def softplus_of(code: Code, x: Expr) -> Expr:
    e = code.let("e", builtin("exp", -abs(x)))
    series = e * _polynomial(e, 1, -1 / 2, 1 / 3, -1 / 4)
    return relu_of(x) + where(e < 0.03, series, builtin("log", 1.0 + e))


@function()
def erf_of(code: Code, x: Expr) -> Expr:
    """Taylor's series near zero; elsewhere Abramowitz and Stegun's formula 7.1.26."""
    square = code.let("square", x * x)
    near = x * _polynomial(square, 1.1283792, -0.3761264, 0.1128379, -0.0268662)
    t = code.let("t", 1.0 / (1.0 + 0.3275911 * abs(x)))
    tail = t * _polynomial(t, 0.2548296, -0.2844967, 1.4214137, -1.453152, 1.0614054)
    far = code.let("far", 1.0 - tail * builtin("exp", -square))
    return keep_nan(x, where(square < 0.0625, near, where(x < 0.0, -far, far)))


@function()
def pow_of(code: Code, x: Expr, y: Expr) -> Expr:
    """pow() is undefined for a negative base, and log2() and exp2() are at their edges."""
    base, infinity = code.let("base", abs(x)), hidden(math.inf)
    logarithm = where(base > _LARGEST, base, where(base > 0.0, builtin("log2", base), -infinity))
    exponent = code.let("exponent", y * logarithm)
    size = where(
        exponent < -150.0, 0.0, where(exponent > 128.0, infinity, builtin("exp2", exponent))
    )
    size = code.let("size", where(is_nan(x) | is_nan(y), x + y, where(base.equals(1.0), 1.0, size)))
    is_odd = builtin("fract", y * 0.5).equals(0.5)
    has_no_root = (x < 0.0) & (x >= -_LARGEST) & (builtin("fract", y) > 0.0)
    signed = where(has_no_root, hidden(math.nan), where((x < 0.0) & is_odd, -size, size))
    return where(y.equals(0.0) | x.equals(1.0), 1.0, signed)


def _sine(code: Code, x: Expr, quarter_turns: int) -> Expr:
    """The sine of `x` plus some quarter turns. sin() and cos() promise hardly any precision."""
    shift = quarter_turns / 2
    half_turns = code.let("half_turns", builtin("floor", x * (1 / math.pi) + 0.5))
    upper = code.let("upper", builtin("floor", half_turns * 2.0**-12 + 0.5) * 2.0**12)
    lower, angle = code.let("lower", half_turns - upper), x
    for piece in _PI_PIECES:
        for count in (upper, lower):
            # The hidden factor keeps a compiler from adding the pieces up first.
            angle = code.let("angle", angle * hidden(1) - count * piece)
    # For a large `x` the first count may be off by a few, so a second one follows.
    more = code.let("more", builtin("floor", angle * (1 / math.pi) + (0.5 + shift)))
    for piece in _PI_PIECES[:3]:
        angle = code.let("angle", angle * hidden(1) - (more - shift) * piece)
    terms = [(-1) ** n / math.factorial(2 * n + 1) for n in range(7)]
    sine = code.let("sine", angle * _polynomial(code.let("square", angle * angle), *terms))
    is_odd = builtin("fract", half_turns * 0.5).differs(builtin("fract", more * 0.5))
    return where(abs(x) > LARGEST_ANGLE, hidden(math.nan), where(is_odd, -sine, sine))


@function()
def sin_of(code: Code, x: Expr) -> Expr:
    return _sine(code, x, 0)


@function()
def cos_of(code: Code, x: Expr) -> Expr:
    return _sine(code, x, 1)
