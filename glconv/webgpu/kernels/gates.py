"""The gate of squeeze-and-excite in one dispatch: an image's means, and two small dense layers.

One workgroup takes one image, and keeps each stage's result in workgroup memory for the next. A
large image is left to a reduction of its own, which can use the whole device.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from glconv.boxes import ceil_div, format_shape, on_axis
from glconv.graph import Value, nodes
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import Coordinates, zero_spare_lanes
from glconv.lowering.elementwise import Epilogue
from glconv.lowering.lazy_inputs import LazyInput
from glconv.lowering.operands import Operand, Stored
from glconv.lowering.target import Expression
from glconv.shader import ZERO, Expr, Index
from glconv.shader.expressions import ZEROS, total_of
from glconv.shader.statements import BARRIER
from glconv.sizes.extents import (
    product,
    steps_over,
)
from glconv.webgpu.builder import WebGpuBuilder
from glconv.webgpu.compute import ComputeShader
from glconv.webgpu.grids import Grid, Run
from glconv.webgpu.kernels.sharing import Role, Scratch, Split, add_up

THREADS = 256
MOST_LOADS = 2**14
"""The vectors that one stage may read. One core takes about as long for these as for a dispatch."""
_LANES = on_axis(4, 1, 4)
_LOADS_A_TURN = 16

Read = Callable[[Index], Expr]
"""Gives the result of the stage before, by slice."""


class _Stage(NamedTuple):
    """Each slice of its result is a sum of `terms`."""

    epilogue: Epilogue
    terms: int
    source: Operand
    """The image of the stage that sums pixels, or the weights of a dense one."""

    @property
    def slices(self) -> int:
        return ceil_div(self.epilogue.shape[1], 4)

    @property
    def is_dense(self) -> bool:
        return isinstance(self.source, Stored) and len(self.source.shape) == 2


class _Gate:
    def __init__(self, builder: Builder, shader: ComputeShader) -> None:
        self._builder, self._shader = builder, shader
        self._image = shader.own_share().first[0]

    def _vector(self, slice: Index) -> Coordinates:
        return self._image, slice, ZERO, ZERO

    def _fetch(self, x: Operand, vector: Coordinates) -> Expr:
        return LazyInput(x, self._builder.layout(x.shape, _LANES)).fetch(self._shader, vector)

    def _term(self, stage: _Stage, read: Read, slice: Index, term: Index) -> Expr:
        shader, source = self._shader, stage.source
        if not stage.is_dense:
            pixel = shader.unravel(term, source.shape[2:], is_inside=True)
            return self._fetch(source, (self._image, slice, *pixel))
        assert isinstance(source, Stored)
        x, depth = read(term), source.shape[1]
        # The spare lanes of `x` are zeros, but an infinite weight would make NaNs of them.
        weights = (
            shader.select(
                depth % 4 == 0 or shader.within(channel, None, depth),
                source.fetch(shader, (slice, channel)),
                ZEROS,
            )
            for channel in (term * 4 + lane for lane in range(4))
        )
        return total_of(w * x.lanes(lane) for w, lane in zip(weights, "xyzw", strict=True))

    def _sum(self, stage: _Stage, read: Read, put: Callable[[Coordinates, Expr], None]) -> None:
        shader, layout = self._shader, self._builder.layout(stage.epilogue.shape, _LANES)
        rounds = ceil_div(stage.slices, THREADS)
        blocks = ceil_div(stage.slices, rounds)
        # Adding up many shares takes as long as a longer share would.
        sharers = min(THREADS // blocks, math.isqrt(4 * stage.terms)) if rounds == 1 else 1
        split, share = Split(blocks, sharers, 1), ceil_div(stage.terms, sharers)
        role = Role.of(shader, split)
        if not stage.is_dense:  # neighbouring threads take neighbouring pixels
            block, sharer = shader.divide(shader.clamped(shader.thread, blocks * sharers), sharers)
            role = role._replace(sharer=sharer, block=block)
        turns = ceil_div(share, _LOADS_A_TURN // (4 if stage.is_dense else 1))
        scratch = Scratch(shader.workgroup_array("partial", "partial", THREADS))
        with shader.loops(["round"], [range(rounds)]) as (round,):
            slice = shader.clamped(round * blocks + role.block, stage.slices)
            total, count = shader.declare("total", ZEROS), ceil_div(share, turns)
            needed = steps_over(stage.terms, count * sharers)
            with shader.loops(["turn"], [range(turns)], ends={0: needed}) as (turn,):
                for extra in range(count):
                    term = (turn * count + extra) * sharers + role.sharer
                    value = self._term(stage, read, slice, shader.clamped(term, stage.terms))
                    exists = shader.within(term, None, stage.terms)
                    shader.assign(total, total + shader.select(exists, value, ZEROS))

            def finish(_: Index, total: Expr) -> None:
                vector = self._vector(slice)
                put(vector, stage.epilogue.apply(shader, layout, vector, total))

            add_up(shader, split, scratch, role, [total], finish)

    def _kept(self, stage: _Stage, read: Read) -> Read:
        shader, layout = self._shader, self._builder.layout(stage.epilogue.shape, _LANES)
        memory = shader.workgroup_array(stage, "stage", stage.slices)

        def put(vector: Coordinates, value: Expr) -> None:
            shader.set_element(memory, vector[1], zero_spare_lanes(shader, layout, vector, value))

        self._sum(stage, read, put)
        shader.do(BARRIER)
        return lambda slice: shader.let("x", shader.element(memory, slice, stage.slices))

    def write(self, x: Operand, stages: Sequence[_Stage]) -> None:
        def given(slice: Index) -> Expr:
            return self._fetch(x, self._vector(slice))

        read: Read = given
        for stage in stages[:-1]:
            read = self._kept(stage, read)
        self._sum(stages[-1], read, self._shader.store)


def gate_kernel(
    layers: Sequence[tuple[Value, Value]], builder: Builder, expression: Expression
) -> Callable[[Builder], Stored] | None:
    """`layers` has each stage's main node, and its result."""
    assert isinstance(builder, WebGpuBuilder)
    profile, (_, output) = builder.profile, layers[-1]
    memory = THREADS + sum(ceil_div(result.extents[1], 4) for _, result in layers[:-1])
    if profile.workgroup_threads < THREADS or 16 * memory > profile.workgroup_bytes:
        return None
    if (
        profile.binding_bytes < 16 * 2 * MOST_LOADS
        or builder.layout(output.extents, _LANES).parts != 1
    ):
        return None
    x = expression(layers[0][0].inputs[0], {})

    def stage(builder: Builder, main: Value, result: Value) -> _Stage:
        epilogue = Epilogue(main.extents, lambda y: expression(result, {main: y}), result)
        if isinstance(main.op, nodes.Reduce):
            return _Stage(epilogue, product(x.shape[2:]), x)
        weight = expression(main.inputs[1], {}).reshape(main.inputs[1].extents[1:3])
        layout = builder.weight_layout(weight.shape, 0, 1, (1, 0))
        stored = builder.store(weight, layout, "weight", exactly=True)
        return _Stage(epilogue, ceil_div(weight.shape[1], 4), stored)

    def kernel(builder: Builder) -> Stored:
        assert isinstance(builder, WebGpuBuilder)
        stages = [stage(builder, *layer) for layer in layers]
        result = builder.allocate(builder.layout(output.extents, _LANES))
        grid = Grid((1, *result.layout.vectors[1:]), (Run((0, 1, 2, 3), 1),), THREADS)
        label = f"gate of {format_shape(x.shape)} through {layers[-2][1].extents[1]}"
        builder.dispatch(result, label, grid, lambda s: _Gate(builder, s).write(x, stages))
        return result

    return kernel
