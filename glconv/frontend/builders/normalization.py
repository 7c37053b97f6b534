"""Normalisation across neighbouring channels."""

from __future__ import annotations

import math

from glconv.graph import Value, build
from glconv.ops.geometry import slide
from glconv.ops.pool import pool
from glconv.ops.powers import power


def local_response_norm(x: Value, size: int, scale: float, bias: float, exponent: float) -> Value:
    """`x / (bias + scale * s) ** exponent`, where `s` sums the squares of `size` channels."""
    batch, channels, *image = x.shape
    # Scaled first, as plain squares soon overflow half floats.
    squares = build.reshape(x * x * scale, (batch, channels, math.prod(image)))
    geometry = slide((channels,), (size,), padding="same")
    sums = build.transpose(pool(build.transpose(squares, (0, 2, 1)), geometry, "sum"), (0, 2, 1))
    return x * power(build.reshape(sums, x.shape) + bias, -exponent)
