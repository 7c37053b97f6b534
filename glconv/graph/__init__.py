"""The graph that every front end builds, and the rewrites on it."""

from glconv.graph.graph import Graph
from glconv.graph.value import Value

__all__ = ["Graph", "Value"]
