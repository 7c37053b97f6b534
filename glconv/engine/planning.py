"""Compiles a graph, together with the checks and counts that a run of it must read."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Mapping

from glconv.engine.targets import make_plan
from glconv.graph import Graph
from glconv.graph.status import expose_status
from glconv.graph.width import needing_width
from glconv.lowering.fold_constants import fold_constants
from glconv.schedule.tuning import Tuning
from glconv.target.layout import Layout
from glconv.target.plan import Plan
from glconv.target.profile import Profile


def plan_for(
    graph: Graph,
    profile: Profile,
    *,
    layouts: Mapping[str, Layout] | None = None,
    wide: Collection[str] = (),
    tuning: Tuning | None = None,
) -> Plan:
    """As `make_plan`, for any graph. Its indices and coordinates stay out of half floats too."""
    plain, status = expose_status(graph)
    if profile.rounds_results:
        exact, plain = plain.exact, fold_constants(plain)
        wide = exact.union(wide, needing_width(plain))
    plan = make_plan(plain, profile, layouts=layouts, wide=wide, tuning=tuning)
    if status is None:
        return plan
    *outputs, port = plan.outputs
    return dataclasses.replace(plan, outputs=tuple(outputs), status=status, status_port=port)
