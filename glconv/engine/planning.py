"""Compiles a graph, together with the checks and counts that a run of it must read."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Mapping

from glconv.graph import Graph
from glconv.graph.status import expose_status
from glconv.schedule.tuning import Tuning
from glconv.webgl.compiler import make_plan
from glconv.webgl.layout import Layout
from glconv.webgl.plan import Plan
from glconv.webgl.profiles import Profile


def plan_for(
    graph: Graph,
    profile: Profile,
    *,
    layouts: Mapping[str, Layout] | None = None,
    wide: Collection[str] = (),
    tuning: Tuning | None = None,
) -> Plan:
    """As `make_plan`, for any graph. Its whole numbers stay out of half floats, as `wide` does."""
    plain, status = expose_status(graph)
    wide = () if profile.float32_targets else plain.exact.union(wide)
    plan = make_plan(plain, profile, layouts=layouts, wide=wide, tuning=tuning)
    if status is None:
        return plan
    *outputs, port = plan.outputs
    return dataclasses.replace(plan, outputs=tuple(outputs), status=status, status_port=port)
