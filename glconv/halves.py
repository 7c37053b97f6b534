"""The range of half floats, which is the same for every profile that stores them."""

from __future__ import annotations

import numpy as np

from glconv.arrays import Array

LARGEST_HALF = 65_504.0
SMALLEST_HALF = 2.0**-14
"""The smallest that every device keeps. Many flush subnormals to zero."""
FLUSHED = 2 * SMALLEST_HALF
"""The error that flushing them may leave in a value, with room for a sum of several."""
HALF_TOLERANCE = 2e-2
"""The error allowed where results or weights are rounded, as a fraction of a result's scale."""

# A channel of weights with a smaller peak than this would lose a noticeable part to flushing.
_FAINT_CHANNEL = 32 * SMALLEST_HALF


def as_halves(array: Array) -> Array:
    """The nearest half floats, with no subnormals, as shaders and pages store them."""
    with np.errstate(over="ignore"):
        halves = np.array(array, np.float16)
    halves[np.abs(halves) < SMALLEST_HALF] = 0
    return halves


def fit_in_halves(weights: Array) -> bool:
    """Whether the range of half floats holds every slice of `weights`, along each axis."""
    sizes, axes = np.abs(weights, dtype=np.float32), range(weights.ndim)
    peaks = (sizes.max(tuple(a for a in axes if a != axis), initial=0) for axis in axes)
    return all((((x == 0) | (x >= _FAINT_CHANNEL)) & (x <= LARGEST_HALF)).all() for x in peaks)
