"""A depthwise convolution in one dispatch with the layers before and after it.

A workgroup takes a tile of pixels, and goes through the depthwise layer's channels in chunks. The
layer before it (the expansion) writes its share of a chunk into workgroup memory. The depthwise
layer reads that and writes there too, and the pointwise layer after it (the projection) adds the
chunk to its sums. Either neighbour may be missing. What lies between the layers is never stored.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from glconv.arrays import Shape
from glconv.lowering.builder import Builder
from glconv.lowering.chains import Link
from glconv.lowering.coordinates import Coordinates, inside, zero_spare_lanes
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.kernels import channelwise
from glconv.lowering.kernels.contraction import Contraction, StoredWeights, sum_products
from glconv.lowering.operands import Operand, Stored, Vectors
from glconv.schedule.jobs import NO_WINDOW
from glconv.shader import ZERO, Expr, Index
from glconv.shader.expressions import ZEROS, Name
from glconv.shader.statements import BARRIER
from glconv.webgpu.builder import WebGpuBuilder
from glconv.webgpu.compute import ComputeShader
from glconv.webgpu.kernels import block_schedules
from glconv.webgpu.kernels.block_schedules import LANES, Assignment, Tiling
from glconv.webgpu.kernels.sharing import Role, Scratch, add_up


class Tile(NamedTuple):
    """A box of a (batch, slice, row, column) tensor, which may lie in workgroup memory."""

    origin: Coordinates
    extents: Shape
    memory: Name
    start: int

    def place(self, shader: KernelShader, vector: Coordinates) -> Index:
        local = (c - origin for c, origin in zip(vector[1:], self.origin[1:], strict=True))
        return shader.ravel(local, self.extents[1:]) + self.start

    def fetch(self, shader: KernelShader, vector: Coordinates) -> Expr:
        """Outside the tile, the value is arbitrary."""
        assert isinstance(shader, ComputeShader)
        at = self.place(shader, vector)
        if (value := shader.memo.get(key := (self.memory, at))) is None:
            value = shader.let("tiled", shader.element(self.memory, at, self.memory.detail.length))
            shader.memo[key] = value
        return value


def _vector(
    shader: ComputeShader, tile: Tile, stage: Assignment, block: Index, number: Index
) -> Coordinates:
    """A vector of one of a tile's blocks. Neighbouring blocks have neighbouring pixels."""
    slices, first = shader.divide(block, stage.pixel_blocks, ("slices", "first"))
    slice, step = shader.divide(number, stage.pixels)
    if stage.is_strip:
        strip, column = shader.divide(first, tile.extents[3], ("strip", "column"))
        row = strip * stage.pixels + step
    else:
        pixel = shader.clamped(first + step * stage.pixel_blocks, math.prod(tile.extents[2:]))
        row, column = shader.divide(pixel, tile.extents[3], ("row", "column"))
    batch, start, top, left = tile.origin
    return batch, start + slices * stage.slices + slice, top + row, left + column


def _for_each_block(
    shader: ComputeShader, tile: Tile, stage: Assignment, work: Callable[[list[Coordinates]], None]
) -> None:
    """The workgroup's threads take a tile's blocks, in as many rounds as that needs."""
    threads = shader.region.grid.threads
    with shader.loops(["round"], [range(stage.rounds(threads))]) as (turn,):
        block = turn * threads + shader.thread
        with shader.where_holds(shader.within(block, None, stage.blocks)):
            block = shader.clamped(block, stage.blocks)
            work([_vector(shader, tile, stage, block, Index(n)) for n in range(stage.size)])


class _Dense:
    """An expansion or a projection."""

    def __init__(self, builder: Builder, link: Link, x: Operand) -> None:
        outputs, *rest = link.weight.shape[1:]
        window = NO_WINDOW if block_schedules.is_pointwise(link.conv) else link.conv.window
        weight = link.weight.reshape((1, outputs, 1, 1, *rest[: 1 + window.rank]))
        self._contraction = Contraction("block", x, weight, link.epilogue.shape, 1, window)
        self._weights = StoredWeights(builder, self._contraction)

    def sums(
        self,
        shader: ComputeShader,
        inputs: Vectors,
        vectors: Sequence[Coordinates],
        stage: Assignment,
        first_slice: Index = ZERO,
    ) -> Sequence[Expr]:
        spans = [range(count) for count in stage.loops]
        return sum_products(
            shader,
            self._contraction,
            inputs,
            self._weights,
            vectors,
            spans,
            stage.unroll,
            first_slice,
        )

    def add_share(
        self,
        shader: ComputeShader,
        inputs: Vectors,
        outputs: Tile,
        stage: Assignment,
        role: Role,
        sums: Sequence[Name],
        first_slice: Index = ZERO,
    ) -> None:
        """Add this thread's share of the depth, from `first_slice` on, to its block's `sums`."""
        vectors = [_vector(shader, outputs, stage, role.block, Index(n)) for n in range(stage.size)]
        own = first_slice + role.sharer * (stage.loops[-1] * stage.unroll[-1])
        with shader.where_holds(role.takes_part):
            for total, more in zip(
                sums, self.sums(shader, inputs, vectors, stage, own), strict=True
            ):
                shader.assign(total, total + more)


class _Block:
    def __init__(
        self, builder: WebGpuBuilder, x: Stored, links: Sequence[Link], tiling: Tiling
    ) -> None:
        self._builder = builder
        self._tiling = tiling
        self._inputs = x
        self._before = links[0] if tiling.expansion else None
        self._after = links[-1] if tiling.projection else None
        self._middle = links[bool(self._before)]
        self._expansion = self._before and _Dense(builder, self._before, x)
        self._filters = channelwise.stored_filters(
            builder, self._middle.conv.window, self._middle.weight
        )
        self._projection = self._after and _Dense(
            builder, self._after, Operand(self._middle.epilogue.shape)
        )

    def _finished(
        self, shader: ComputeShader, link: Link, vector: Coordinates, total: Expr
    ) -> Expr:
        layout = self._builder.layout(link.epilogue.shape, LANES)
        return link.epilogue.apply(shader, layout, vector, total)

    def _keep(
        self, shader: ComputeShader, link: Link, tile: Tile, vector: Coordinates, total: Expr
    ) -> None:
        value = self._finished(shader, link, vector, total)
        if link is self._before:  # the depthwise layer's padding
            exists = inside(shader, vector[2:], link.epilogue.shape[2:])
            value = shader.select(exists, value, ZEROS)
        if link is self._middle and link.epilogue.shape[1] % 4:  # the projection sums all lanes
            value = zero_spare_lanes(
                shader, self._builder.layout(link.epilogue.shape, LANES), vector, value
            )
        shader.set_element(tile.memory, tile.place(shader, vector), value)

    def _store(self, shader: ComputeShader, link: Link, vector: Coordinates, total: Expr) -> None:
        shader.store(vector, self._finished(shader, link, vector, total))

    def _expand(self, shader: ComputeShader, tile: Tile) -> Tile | None:
        """The expansion's outputs that the depthwise layer reads for `tile`, if there is one."""
        tiling, window, link, dense = (
            self._tiling,
            self._middle.conv.window,
            self._before,
            self._expansion,
        )
        if not (link and dense and (stage := tiling.expansion)):
            return None
        corner = [
            ZERO if extent == whole else start * stride - shader.size(before)
            for start, stride, before, extent, whole in zip(
                tile.origin[2:],
                window.stride,
                window.before,
                tiling.input_tile,
                link.epilogue.shape[2:],
                strict=True,
            )
        ]
        wide = Tile(
            (*tile.origin[:2], *corner), (*tile.extents[:2], *tiling.input_tile), tile.memory, 0
        )

        def work(vectors: list[Coordinates]) -> None:
            sums = dense.sums(shader, self._inputs, vectors, stage)
            for vector, total in zip(vectors, sums, strict=True):
                self._keep(shader, link, wide, vector, total)

        def finish(number: Index, total: Expr) -> None:
            self._keep(shader, link, wide, _vector(shader, wide, stage, role.block, number), total)

        if stage.sharers == 1:
            _for_each_block(shader, wide, stage, work)
        else:
            role = Role.of(shader, stage.split)
            sums = [shader.declare("expanded", ZEROS) for _ in range(stage.size)]
            dense.add_share(shader, self._inputs, wide, stage, role, sums)
            add_up(
                shader, stage.split, Scratch(tile.memory, tiling.tile_vectors), role, sums, finish
            )
        shader.do(BARRIER)
        return wide

    def _filter(
        self, shader: ComputeShader, tile: Tile, put: Callable[[Coordinates, Expr], None]
    ) -> None:
        """Compute the depthwise layer's outputs in `tile`."""
        window, image, stage = (
            self._middle.conv.window,
            self._middle.source[2:],
            self._tiling.depthwise,
        )
        source: Vectors = self._inputs
        corner = [ZERO, ZERO]
        if expanded := self._expand(shader, tile):
            # Along an axis that it does not cover, the tile stands for an image with no padding.
            covers = [n == whole for n, whole in zip(expanded.extents[2:], image, strict=True)]
            corner = [
                ZERO if is_whole else c for c, is_whole in zip(tile.origin[2:], covers, strict=True)
            ]
            before = tuple(
                pad * is_whole for pad, is_whole in zip(window.before, covers, strict=True)
            )
            window, image = replace(window, before=before), expanded.extents[2:]
            source = expanded._replace(origin=(*expanded.origin[:2], ZERO, ZERO))
        slide = channelwise.Slide(window, image, source, self._filters, "sum")

        def work(vectors: list[Coordinates]) -> None:
            local = [(n, c, row - corner[0], column - corner[1]) for n, c, row, column in vectors]
            totals = slide.totals(shader, local, [range(n) for n in stage.loops], stage.unroll)
            for vector, total in zip(vectors, totals, strict=True):
                put(vector, total)

        _for_each_block(shader, tile, stage, work)

    def write(self, shader: ComputeShader) -> None:
        tiling, origin = self._tiling, shader.own_share().first
        memory = shader.workgroup_array("tiles", "tiles", tiling.memory)
        extents = (1, tiling.chunk, *tiling.tile)
        if not (self._after and self._projection and (stage := tiling.projection)):
            put = partial(self._store, shader, self._middle)
            return self._filter(shader, Tile(origin, extents, memory, 0), put)

        link, role = self._after, Role.of(shader, stage.split)
        outputs = Tile(origin, shader.region.grid.block, memory, 0)
        sums = [shader.declare("projected", ZEROS) for _ in range(stage.size)]
        with shader.loops(["chunk"], [range(tiling.chunks)]) as (chunk,):
            first = chunk * tiling.chunk
            tile = Tile((origin[0], first, *origin[2:]), extents, memory, tiling.expanded_vectors)
            self._filter(shader, tile, partial(self._keep, shader, self._middle, tile))
            shader.do(BARRIER)
            self._projection.add_share(shader, tile, outputs, stage, role, sums, first)
            # The next chunk's tile must wait for this one's readers, as it does after an expansion.
            if not tiling.expansion and tiling.chunks > 1:
                shader.do(BARRIER)
        if stage.sharers > 1:
            shader.do(BARRIER)

        def finish(number: Index, total: Expr) -> None:
            self._store(shader, link, _vector(shader, outputs, stage, role.block, number), total)

        add_up(shader, stage.split, Scratch(memory), role, sums, finish)


def fused_block(builder: Builder, x: Stored, links: Sequence[Link]) -> Stored:
    assert isinstance(builder, WebGpuBuilder)
    problem = block_schedules.problem_of(links, builder.profile)
    costs = block_schedules.costs(problem, builder.model)
    can_use = partial(block_schedules.can_use, problem, builder.model)
    schedule = builder.scheduler.choose(problem.job, costs, can_use)
    tiling = block_schedules.tiling_of(problem, schedule, builder.model)
    assert tiling is not None
    block = _Block(builder, x, links, tiling)
    result = builder.allocate(builder.layout(links[-1].epilogue.shape, LANES))
    builder.dispatch(
        result, f"{problem.job}, {schedule}", problem.grid(schedule), block.write, problem.job
    )
    return result
