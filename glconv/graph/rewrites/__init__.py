"""Changes to a graph that keep its results and make it cheaper to run, one in each file."""

from __future__ import annotations

from collections.abc import Callable, Collection

from glconv.arrays import Shape
from glconv.graph.graph import Graph
from glconv.graph.rewrites.fold_affine import fold_affine
from glconv.graph.rewrites.fold_crops import fold_crops
from glconv.graph.rewrites.fold_pads import fold_pads
from glconv.graph.rewrites.repeat_centring import repeat_centring
from glconv.graph.rewrites.share_subexpressions import share_subexpressions
from glconv.graph.rewrites.sink_transposes import sink_transposes


def simplify(
    graph: Graph, fold_constants: Callable[[Graph], Graph], wide: Collection[str] = ()
) -> tuple[Graph, dict[str, Shape]]:
    """Apply all the rewrites in order. Values keep their names.

    `fold_constants` is passed in because it needs the interpreter, which lies above the graph.
    `wide` names the values that stay in float32. The second result gives, by name, the permutation
    of each value that is now computed with its axes in another order.
    """
    graph, axes = sink_transposes(fold_constants(graph))
    graph = fold_affine(fold_crops(fold_pads(fold_constants(graph))))
    return repeat_centring(share_subexpressions(graph, wide)), axes
