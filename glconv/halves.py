"""The range of half floats, which is the same for every profile that stores them."""

LARGEST_HALF = 65_504.0
SMALLEST_HALF = 2.0**-14
"""The smallest that every device keeps. Many flush subnormals to zero."""
FLUSHED = 2 * SMALLEST_HALF
"""The error that flushing them may leave in a value, with room for a sum of several."""
HALF_TOLERANCE = 2e-2
"""The error allowed where results or weights are rounded, as a fraction of a result's scale."""
