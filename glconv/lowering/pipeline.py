"""The compiler's steps, in order."""

from __future__ import annotations

import gc
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from glconv.graph import Graph, Value, nodes
from glconv.graph.rewrites import simplify
from glconv.graph.spares import find_spares, with_counts
from glconv.graph.status import expose_status
from glconv.graph.width import needing_width
from glconv.lowering.builder import Allowance, Builder
from glconv.lowering.fold_constants import fold_constants
from glconv.lowering.lower import Lowering, exact_indices
from glconv.lowering.target import Target
from glconv.schedule.scheduler import Scheduler
from glconv.target.layout import Layout
from glconv.target.plan import Plan, Port, Source
from glconv.target.profile import Profile

# Speed may cost this much more memory than weights and tensors need, or fill a small plan up.
_SPARE_MEMORY = 0.17
_SMALL_PLAN = 20 * 2**20


def _allowance(graph: Graph) -> Allowance:
    def size(*values: Value) -> int:
        return 4 * sum(math.prod(value.extents) for value in values)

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


class _Compilation:
    """A graph after its rewrites."""

    def __init__(self, target: Target, source: Source, profile: Profile) -> None:
        self._target, self._source, self._profile = target, source, profile
        self.model = target.gpu_model if source.tuning.gpu else target.software_model
        graph, self.status = expose_status(with_counts(source.graph))
        self._wide = source.wide
        if profile.rounds_results:
            exact, graph = graph.exact, fold_constants(graph)
            self._wide = exact.union(source.wide, needing_width(graph))
        graph, self.axes = simplify(graph, fold_constants, self._wide)
        self._graph, spares = find_spares(graph, self.status.trims if self.status else ())
        # The scans for an overflow of half floats read whole tensors, so those have to be written.
        self._spares = {} if profile.rounds_results else spares

    def lower(self, scheduler: Scheduler, is_dry_run: bool) -> tuple[Builder, Lowering]:
        target, allowance = self._target, _allowance(self._graph)
        builder = target.builder(
            target, self._profile, self.model, scheduler, allowance, is_dry_run
        )
        return builder, Lowering(
            builder, self._graph, self._source.layouts, self._wide, self._spares
        )


@_collector_paused()
def compile_graph(target: Target, source: Source, profile: Profile) -> Plan:
    compilation, chosen = _Compilation(target, source, profile), source.tuning.schedules
    # The dry run also refuses an oversized plan before any shader is written.
    compilation.lower(survey := Scheduler(compilation.model, chosen), is_dry_run=True)
    builder, lowering = compilation.lower(survey.after_survey(), is_dry_run=False)
    layers = [replace(layer, axes=compilation.axes.get(layer.name)) for layer in lowering.layers]
    return builder.assemble(lowering.inputs, lowering.outputs, layers, compilation.status, source)


class Precision(NamedTuple):
    """What a layer stores in half floats."""

    rounds_result: bool
    rounds_input: bool
    """Whether it repacks its input in them."""


@_collector_paused()
def layers_of(target: Target, source: Source, profile: Profile) -> dict[str, Precision]:
    """The layers that a plan would store, by their names and in order. It takes only a dry run."""
    compilation = _Compilation(target, source, profile)
    scheduler = Scheduler(compilation.model, source.tuning.schedules)
    builder, lowering = compilation.lower(scheduler, is_dry_run=True)
    layers, start = {}, 0
    for layer in lowering.layers:
        if own := layer.result.storage:
            before = builder.pieces[start : own[0]]
            rounds_input = any(x.layout.is_half and x.constant is None for x in before)
            layers[layer.name] = Precision(layer.result.layout.is_half, rounds_input)
            start = own[-1] + 1
    return layers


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
