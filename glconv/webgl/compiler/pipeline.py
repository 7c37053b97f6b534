"""The compiler's steps, in order."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from glconv.errors import LimitError
from glconv.graph import Graph, Value, nodes
from glconv.graph.rewrites import simplify
from glconv.lowering.fold_constants import fold_constants
from glconv.schedule.scheduler import Scheduler
from glconv.schedule.tuning import Tuning
from glconv.webgl.compiler.assemble import assemble
from glconv.webgl.compiler.lower import Lowering
from glconv.webgl.kernels.builder import Allowance, Builder, Rehearsal
from glconv.webgl.layout import Layout
from glconv.webgl.plan import Plan, Port
from glconv.webgl.profiles import Profile
from glsl import InexactIndex

# Speed may cost this much more memory than weights and tensors need, or fill a small plan up.
_SPARE_MEMORY = 0.17
_SMALL_PLAN = 20 * 2**20


@contextmanager
def _exact_indices(builder: Builder) -> Iterator[None]:
    try:
        yield
    except InexactIndex as error:
        raise LimitError(
            f"layer {builder.layer!r} has indices too large for a shader's floats: {error}"
        ) from error


def _allowance(graph: Graph) -> Allowance:
    def size(*values: Value) -> int:
        return 4 * sum(math.prod(value.shape) for value in values)

    weights = {value for value in graph.values if isinstance(value.op, nodes.Constant)}
    products = [value for value in graph.values if isinstance(value.op, nodes.Conv | nodes.Pool)]
    scratch = max((size(value, value.inputs[0]) for value in products), default=0)
    needed = size(*weights) + scratch
    return Allowance(max(needed * _SPARE_MEMORY, _SMALL_PLAN - needed), scratch)


def make_plan(
    graph: Graph,
    profile: Profile,
    *,
    layouts: Mapping[str, Layout] | None = None,
    wide: Collection[str] = (),
    tuning: Tuning | None = None,
) -> Plan:
    """Compile `graph`.

    `layouts` are those of inputs that are on the device already, and `wide` names the values that
    must stay out of half floats.
    """
    graph, axes = simplify(graph, fold_constants, wide)

    def lower(kind: type[Builder], scheduler: Scheduler) -> tuple[Builder, Lowering]:
        builder = kind(profile, scheduler, _allowance(graph))
        builder.is_for_gpu = bool(tuning and tuning.gpu)
        with _exact_indices(builder):
            return builder, Lowering(builder, graph, layouts or {}, wide)

    tuned = tuning.schedules if tuning else {}
    lower(Rehearsal, survey := Scheduler(tuned))
    builder, lowering = lower(Builder, Scheduler(survey.shared_choices(), tuned))
    layers = [replace(layer, axes=axes.get(layer.name)) for layer in lowering.layers]
    return assemble(builder, lowering.inputs, lowering.outputs, layers)


def conversion_plan(source: Layout, target: Layout, profile: Profile) -> Plan:
    """A plan that repacks a tensor. The two shapes may be reshapes of each other."""
    builder = Builder(profile)
    builder.layer = "conversion"
    given = builder.allocate(source)
    with _exact_indices(builder):
        result = builder.copy(given, target, "repack")
    inputs = [Port("source", source.shape, source, given.textures.ids)]
    return assemble(
        builder, inputs, [Port("target", target.shape, target, result.textures.ids)], []
    )
