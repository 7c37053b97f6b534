"""Comparisons and choices that keep a NaN where the arithmetic puts it."""

from __future__ import annotations

from glconv.shader.code import Code
from glconv.shader.expressions import Expr, Type, any_lane, where
from glconv.shader.library import function

RELU_THRESHOLD = 1.2e-38
"""A test against exactly zero would be compiled to max(), which swallows a NaN."""


def is_nan(x: Expr) -> Expr:
    """Each renderer spells this in a way that survives fast math."""
    return Expr("is_nan", Type.BVEC4, (x,))


@function()
def keep_nan(code: Code, x: Expr, result: Expr) -> Expr:
    """Some drivers clamp the argument of a function such as exp(), and so lose a NaN."""
    return where(is_nan(x), x, result)


@function()
def relu_of(code: Code, x: Expr) -> Expr:
    return where(x < RELU_THRESHOLD, 0.0, x)


@function()
def raised_to(code: Code, x: Expr, threshold: Expr, least: Expr) -> Expr:
    """`relu_of`, with numbers that can also make it do nothing."""
    return where(x < threshold, least, x)


@function()
def max_of(code: Code, a: Expr, b: Expr) -> Expr:
    return where((a > b) | is_nan(a), a, b)


@function()
def min_of(code: Code, a: Expr, b: Expr) -> Expr:
    return where((a < b) | is_nan(a), a, b)


@function()
def any_not_finite(code: Code, x: Expr) -> Expr:
    return any_lane(is_nan(x)) | any_lane(abs(x) > 3.0e38)


@function(Type.VEC4, Type.INDEX)
def lane_of(code: Code, values: Expr, lane: Expr) -> Expr:
    x, y, z, w = map(values.lanes, "xyzw")
    return where(lane < 2, where(lane < 1, x, y), where(lane < 3, z, w))
