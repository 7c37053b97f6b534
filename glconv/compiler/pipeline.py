"""The compiler's steps, in order."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from glconv.compiler.assemble import assemble
from glconv.compiler.fold_constants import fold_constants
from glconv.compiler.lower import Lowering
from glconv.errors import LimitError
from glconv.graph import Graph
from glconv.graph.fold_affine import fold_affine
from glconv.graph.fold_pads import fold_pads
from glconv.kernels.builder import Builder
from glconv.layout import Layout
from glconv.plan import Plan, Port
from glconv.profiles import Profile
from glconv.tuning import Tuning
from glsl import InexactIndex


@contextmanager
def _exact_indices(builder: Builder) -> Iterator[None]:
    try:
        yield
    except InexactIndex as error:
        raise LimitError(
            f"layer {builder.layer!r} has an axis too long for a shader's floats to count: {error}"
        ) from error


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
    builder = Builder(profile, tuning or Tuning())
    graph = fold_pads(fold_affine(fold_constants(graph)))
    with _exact_indices(builder):
        lowering = Lowering(builder, graph, layouts or {}, wide)
    return assemble(builder, lowering.inputs, lowering.outputs, lowering.layers)


def conversion_plan(source: Layout, target: Layout, profile: Profile) -> Plan:
    """A plan that repacks a tensor. The two shapes may be reshapes of each other."""
    builder = Builder(profile, Tuning())
    builder.layer = "conversion"
    given = builder.allocate(source)
    with _exact_indices(builder):
        result = builder.copy(given, target, "repack")
    inputs = [Port("source", source.shape, source, given.textures.ids)]
    return assemble(
        builder, inputs, [Port("target", target.shape, target, result.textures.ids)], []
    )
