"""Draws a person's head and shoulders, for networks that find nothing in noise."""

from __future__ import annotations

import numpy as np

from glconv.arrays import Array

_WALL, _SHIRT, _HAIR = (0.74, 0.78, 0.82), (0.16, 0.24, 0.45), (0.2, 0.13, 0.09)
_SKIN, _SHADED_SKIN, _LIPS = (0.87, 0.67, 0.56), (0.75, 0.55, 0.45), (0.68, 0.33, 0.33)
_WHITE = (0.95, 0.95, 0.95)
_OVALS = [
    (0.0, 1.08, 0.42, 0.38, _SHIRT),
    (0.0, 0.64, 0.085, 0.13, _SHADED_SKIN),  # the neck
    (0.0, 0.33, 0.19, 0.21, _HAIR),
    (0.16, 0.42, 0.025, 0.045, _SHADED_SKIN),  # the ears
    (0.0, 0.42, 0.155, 0.205, _SKIN),
    (0.065, 0.345, 0.04, 0.009, _HAIR),  # the brows
    (0.065, 0.385, 0.032, 0.014, _WHITE),
    (0.065, 0.385, 0.014, 0.014, _HAIR),  # the pupils
    (0.0, 0.465, 0.028, 0.018, _SHADED_SKIN),  # the nose
    (0.0, 0.535, 0.05, 0.015, _LIPS),
]
"""From back to front: the distance to either side of the middle, the depth from the top, half the
width, half the height, and the colour. Lengths are fractions of the picture."""
_SHADING = 0.25
"""How much darker an oval is at its edge than at its centre."""


def portrait(height: int, width: int) -> Array:
    """Colours from 0 to 1, of shape (height, width, 3)."""
    down = (np.arange(height)[:, None, None] + 0.5) / height
    aside = np.abs((np.arange(width)[:, None] + 0.5) / width - 0.5)
    picture = np.broadcast_to(_WALL, (height, width, 3))
    for x, y, half_width, half_height, colour in _OVALS:
        reach = ((aside - x) / half_width) ** 2 + ((down - y) / half_height) ** 2
        picture = np.where(reach < 1, np.multiply(colour, 1 - _SHADING * reach**2), picture)
    return picture
