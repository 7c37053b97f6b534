"""Arithmetic on whole numbers, which shaders hold in floats, and casts between types."""

from __future__ import annotations

from typing import Any

import numpy as np

from glconv.errors import UnsupportedError
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.ops.activations import clip


def truncate(x: Value) -> Value:
    return apply("where", apply("less", x, 0), apply("ceil", x), apply("floor", x))


def whole_quotient(a: Value, b: Value | float) -> Value:
    """Rounded toward zero. A shader's division may fall short, so a product checks it."""
    size, divisor = apply("abs", a), apply("abs", b)
    nearest = apply("rint", size / divisor)
    return (nearest - apply("less", size, nearest * divisor)) * apply("sign", a * b)


def wrap(x: Value, dtype: np.dtype[Any]) -> Value:
    """Whole numbers as they overflow `dtype`, if it is a narrow one."""
    if dtype.kind not in "iu" or dtype.itemsize > 2:
        return x
    least, span = np.iinfo(dtype).min, 1 << 8 * dtype.itemsize
    return x - apply("floor", (x - least) * (1 / span)) * span


def remainder(a: Value, b: Value, floored: bool) -> Value:
    """The remainder has the sign of `b` if `floored`, as in Python, and else that of `a`."""
    is_small = apply("less", apply("abs", a), apply("abs", b))  # b may be infinite
    rest = apply("where", is_small, a, a - whole_quotient(a, b) * b)
    return apply("where", apply("less", rest * b, 0), rest + b, rest) if floored else rest


def whole_power(x: Value, y: Value, estimate: Value) -> Value:
    """By squaring, as pow() is not exact. Five bits of exponent reach past what a float counts."""
    product, left = build.constant(1.0), apply("floor", apply("abs", y))
    for _ in range(5):
        half = apply("floor", left * 0.5)
        product, x, left = apply("where", left - half * 2, product * x, product), x * x, half
    is_covered = apply("equal", y, clip(apply("floor", y), 0, 31))
    return apply("where", is_covered, product, truncate(estimate * (1 + 1e-6)))


def cast(x: Value, source: np.dtype[Any], target: np.dtype[Any]) -> Value:
    """The values of `x` as `target` would hold them. Floats keep float32's precision."""
    if target.name != "bfloat16" and (target.isbuiltin != 1 or target.kind not in "fiub"):
        raise UnsupportedError(f"a cast to {target} is not supported")
    if np.can_cast(source, target):
        return x
    if target.kind == "b":
        return 1 - apply("equal", x, 0)
    if target.kind not in "iu":
        return x
    return wrap(x if source.kind in "iu" else truncate(x), target)
