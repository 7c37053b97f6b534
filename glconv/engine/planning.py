"""Compiles a graph for a profile."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from glconv.engine.targets import target_of
from glconv.graph import Graph
from glconv.lowering.pipeline import compile_graph
from glconv.schedule.tuning import Tuning
from glconv.target.layout import Layout
from glconv.target.plan import Plan, Source
from glconv.target.profile import Profile


def plan_for(
    graph: Graph,
    profile: Profile,
    *,
    layouts: Mapping[str, Layout] | None = None,
    wide: Collection[str] = (),
    tuning: Tuning | None = None,
) -> Plan:
    """The keywords are those of `Source`."""
    source = Source(graph, layouts or {}, frozenset(wide), tuning or Tuning())
    return compile_graph(target_of(profile), source, profile)
