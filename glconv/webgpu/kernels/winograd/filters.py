"""Turns a filter into its values at the points.

That is done in every run. It is quick, and the points would otherwise take up to four times the
filter's memory for good.
"""

from __future__ import annotations

from collections.abc import Sequence

from glconv.arrays import Array, Shape
from glconv.boxes import ceil_div, format_shape, on_axis
from glconv.lowering.coordinates import Coordinates
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.kernels.contraction import Contraction, StoredWeights
from glconv.lowering.kernels.direct import CHANNEL_AXIS
from glconv.lowering.kernels.winograd_points import TRANSFORMS, mix
from glconv.lowering.operands import Stored
from glconv.shader import ZERO, Expr, Index
from glconv.webgpu.builder import WebGpuBuilder
from glconv.webgpu.timing import copy_work, score

TRANSFORM = TRANSFORMS[3]
SIDE = len(TRANSFORM.points)
"""How many points one direction has."""


def filter_shape(direct: Contraction, points: int) -> Shape:
    """As a `Contraction` with a group for each point wants it."""
    return 1, points, 4 * ceil_div(direct.shape[CHANNEL_AXIS], 4), 1, 1, direct.depth


def filter_cost(builder: WebGpuBuilder, direct: Contraction, points: int) -> float:
    threads = direct.vectors[CHANNEL_AXIS] * direct.depth
    return score(builder.model, copy_work(threads, 9, points, threads * (9 + points)))


def transform_filter(
    builder: WebGpuBuilder,
    direct: Contraction,
    weights: StoredWeights,
    along_rows: Array,
    order: Sequence[int],
) -> Stored:
    """Each row is multiplied by `along_rows`, and then each column is taken to the points."""
    outputs, width = direct.shape[CHANNEL_AXIS], len(along_rows)

    def body(shader: KernelShader, vectors: Sequence[Coordinates]) -> list[Expr]:
        _, _, slice, _, _, channel = vectors[0]
        is_output = [shader.within(slice * 4 + lane, None, outputs) for lane in range(4)]

        def tap(*offset: int) -> Expr:
            own, first = (
                weights.column(
                    shader, (ZERO, ZERO, at, ZERO, ZERO), channel, (*map(Index, offset),)
                )
                for at in (slice, ZERO)
            )
            # Spare lanes get real filters, so that a test for cancellation has four to judge by.
            return shader.select_lanes(is_output, own, first)

        def at_point(row: Index, column: Index) -> Expr:
            mixed = [mix(shader, along_rows, column, line) for line in taps]
            return mix(shader, TRANSFORM.of_taps, row, mixed)

        taps = [[tap(row, column) for column in range(3)] for row in range(3)]
        return [at_point(*shader.divide(vector[1], width)) for vector in vectors]

    wide, shape = builder.widened(), filter_shape(direct, SIDE * width)
    filters = wide.allocate(wide.weight_layout(shape, CHANNEL_AXIS, 5, order))
    label = f"winograd-filter {format_shape((outputs, direct.depth))}"
    wide.launch(filters, label, body, block=on_axis(6, 1, SIDE * width))
    return filters
