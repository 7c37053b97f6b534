"""The error function on arrays, which NumPy lacks. Calling `math.erf` for each value is slow."""

from __future__ import annotations

import math

import numpy as np

from glconv.arrays import Array

# Past this, the function is 1 in float64.
_LARGEST = 6
# With this many points to a unit, the series below leaves out less than float64 can hold.
_STEPS = 4096
_POINTS = np.arange(_LARGEST * _STEPS + 1) / _STEPS
_VALUES = np.array([math.erf(point) for point in _POINTS.tolist()])
_SLOPES = 2 / math.sqrt(math.pi) * np.exp(-(_POINTS**2))


def erf(x: Array) -> Array:
    """Taylor's series to the third power, from the nearest point of a table."""
    size = np.minimum(np.abs(x), _LARGEST)
    nearest = np.rint(np.fmin(size, _LARGEST) * _STEPS)  # a NaN stays in `size` alone
    point, index = nearest / _STEPS, nearest.astype(np.intp)
    gap = size - point
    series = gap * (1 - gap * (point - gap * (2 * point * point - 1) / 3))
    return np.asarray(np.copysign(_VALUES.take(index) + _SLOPES.take(index) * series, x))
