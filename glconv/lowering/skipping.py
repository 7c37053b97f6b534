"""Lets the threads of a layer leave early where all that they would compute is spare.

Kernels know nothing of it: once one has launched its passes, their shaders are written again with
a test of the count at the start. Spare entries then keep whatever their memory held.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence

from glconv.graph import Value, nodes
from glconv.graph.spares import Spare
from glconv.lowering.builder import REPACK, Builder, Launch
from glconv.lowering.kernel_shader import KernelShader, Skip
from glconv.lowering.operands import Stored
from glconv.shader import ZERO, Expr
from glconv.sizes.extents import sizes_of

# A layer of fewer values, unless they are sums of products, costs less than reading the count.
_FEWEST_VALUES = 1024


def _has_products(members: Sequence[Value]) -> bool:
    return any(isinstance(x.op, nodes.Conv | nodes.MatMul) for x in members)


def is_worth_skipping(members: Sequence[Value]) -> bool:
    """`members` are a layer's nodes, with the last first."""
    return _has_products(members) or math.prod(members[0].extents) >= _FEWEST_VALUES


def skip_spare(
    builder: Builder,
    passes: range,
    members: Sequence[Value],
    result: Stored,
    spare: Spare,
    count: Stored,
) -> None:
    """Rewrite those of a layer's `passes` whose targets have the counted axis in a known place."""

    def read_count(shader: KernelShader) -> Expr:
        stored = Stored(count.layout, count.parts, "count")
        return stored.fetch(shader, (ZERO,) * len(count.shape)).lanes("x")

    def counted_axis(launch: Launch) -> int | None:
        layout, own = builder.pieces[launch.target].layout, result.layout
        if launch.batch_axis is not None:
            is_batch = spare.outer == 1 and members[0].shape[0] % spare.capacity == 0
            return len(layout.shape) + launch.batch_axis if is_batch else None
        extra = len(layout.shape) - len(own.shape)
        # Sums so far have the result's shape, and shares of a sum have one more axis before it.
        is_partial = _has_products(members) and extra >= 0 and layout.shape[extra:] == own.shape
        is_result = launch.target in result.parts.ids and layout == own
        axis = spare.axis_in(sizes_of(own.shape)) if is_result or is_partial else None
        return None if axis is None else axis + extra

    for number in passes:
        launch = builder.launches[number]
        # Other layers may read a repacked input, and a guarded pass has to run all its threads.
        if launch.description.startswith(REPACK) or launch.is_guarded:
            continue
        has_binding = len(launch.inputs) < builder.profile.max_inputs
        if has_binding and (axis := counted_axis(launch)) is not None:
            size = builder.pieces[launch.target].layout.shape[axis]
            skip = Skip(axis, size // spare.capacity, read_count)
            template = launch.generate(launch.region.skipping(skip)).finish()
            builder.launches[number] = dataclasses.replace(launch, template=template)
