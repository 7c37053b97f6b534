"""The values that stand for black and white in a tensor, where the user has not said."""

from __future__ import annotations

import numpy as np

Levels = tuple[float, float]
"""The values of black and of white."""

_BYTES: dict[str, Levels] = {"uint8": (0, 255), "int8": (-128, 127)}


def output_levels(dtype: str) -> Levels:
    """Bytes span their type. Wider whole numbers are masks or classes, and not colours."""
    return _BYTES.get(dtype, (0, 1))


def input_levels(dtype: str) -> Levels:
    """Any input of whole numbers takes an image as bytes."""
    return _BYTES.get(dtype, (0, 255) if np.dtype(dtype).kind in "iu" else (0, 1))


def input_mean_and_std(dtype: str) -> tuple[float, float]:
    """The `mean` and `std` for which `(colour - mean) / std` spans the input's levels."""
    black, white = input_levels(dtype)
    return abs(black) / (white - black), 1 / (white - black)
