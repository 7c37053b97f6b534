"""The compiler's steps, in order."""

from __future__ import annotations

import gc
import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from glconv.graph import Graph, Value, nodes
from glconv.graph.rewrites import simplify
from glconv.lowering.builder import Allowance, Builder
from glconv.lowering.fold_constants import fold_constants
from glconv.lowering.lower import Lowering, exact_indices
from glconv.lowering.target import Target
from glconv.schedule.scheduler import Scheduler
from glconv.schedule.tuning import Tuning
from glconv.target.layout import Layout
from glconv.target.plan import Plan, Port
from glconv.target.profile import Profile

# Speed may cost this much more memory than weights and tensors need, or fill a small plan up.
_SPARE_MEMORY = 0.17
_SMALL_PLAN = 20 * 2**20


def _allowance(graph: Graph) -> Allowance:
    def size(*values: Value) -> int:
        return 4 * sum(math.prod(value.shape) for value in values)

    weights = {value for value in graph.values if isinstance(value.op, nodes.Constant)}
    products = [value for value in graph.values if isinstance(value.op, nodes.Conv | nodes.Pool)]
    scratch = max((size(value, value.inputs[0]) for value in products), default=0)
    needed = size(*weights) + scratch
    return Allowance(max(needed * _SPARE_MEMORY, _SMALL_PLAN - needed), scratch)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """The cycle collector would go through the growing shaders again and again, and free little."""
    was_enabled = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def compile_graph(
    target: Target,
    graph: Graph,
    profile: Profile,
    layouts: Mapping[str, Layout],
    wide: Collection[str],
    tuning: Tuning,
) -> Plan:
    graph, axes = simplify(graph, fold_constants, wide)
    model = target.gpu_model if tuning.gpu else target.software_model

    def lower(scheduler: Scheduler, is_dry_run: bool) -> tuple[Builder, Lowering]:
        builder = target.builder(target, profile, model, scheduler, _allowance(graph), is_dry_run)
        return builder, Lowering(builder, graph, layouts, wide)

    # The dry run also refuses an oversized plan before any shader is written.
    lower(survey := Scheduler(model, tuning.schedules), is_dry_run=True)
    scheduler = Scheduler(model, survey.shared_choices(), tuning.schedules)
    builder, lowering = lower(scheduler, is_dry_run=False)
    layers = [replace(layer, axes=axes.get(layer.name)) for layer in lowering.layers]
    return builder.assemble(lowering.inputs, lowering.outputs, layers)


def lone_builder(target: Target, profile: Profile, layer: str) -> Builder:
    model = target.software_model
    return target.builder(target, profile, model, Scheduler(model), layer=layer)


def repacking(builder: Builder, source: Layout, target: Layout) -> Plan:
    given = builder.allocate(source)
    with exact_indices(builder.layer):
        result = builder.copy(given, target, "repack")
    return builder.assemble(
        [Port("source", source.shape, source, given.parts.ids)],
        [Port("target", target.shape, target, result.parts.ids)],
    )
