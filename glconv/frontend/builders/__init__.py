"""Operators that several formats have, as functions that add nodes to a graph."""
