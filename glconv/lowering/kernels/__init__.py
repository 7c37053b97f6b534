"""Kernels that every target can run. Each has one algorithm, and speaks in coordinates only."""
