"""Checks for tests: of a model against the reference, and of any two implementations of an op."""

from glconv.testing.assertions import assert_matches_reference, validate_shaders
from glconv.testing.implementations import Implementation, compare, conv_grid

__all__ = ["Implementation", "assert_matches_reference", "compare", "conv_grid", "validate_shaders"]
