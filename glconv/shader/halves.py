"""Makes every device store the same half floats."""

from __future__ import annotations

import math

from glconv.halves import LARGEST_HALF, SMALLEST_HALF
from glconv.shader.code import Code
from glconv.shader.expressions import Expr, builtin, hidden, vec4, where
from glconv.shader.library import function

# A float32 has 13 bits more than a half float, and a sum with this multiple of it drops them.
_SHIFT = 2.0**13


@function()
def nearest_half(code: Code, x: Expr) -> Expr:
    """`x`, as a float32 that a half float holds exactly.

    Some drivers truncate, which is a bias that grows with every layer. Some flush subnormals, so
    this does. Some turn an overflow into a plausible 65,504, and here it becomes a NaN.
    """
    large = code.let("large", builtin("clamp", x * _SHIFT, -1e9, 1e9))
    # The hidden factor keeps a compiler from cancelling the two terms.
    rounded = code.let("rounded", (x + large) * hidden(1) - large)
    size = code.let("size", abs(rounded))
    overflows = (size > LARGEST_HALF) & (size < 3.4e38)
    return where(overflows, hidden(math.nan), rounded * builtin("step", vec4(SMALLEST_HALF), size))
