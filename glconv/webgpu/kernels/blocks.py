"""A depthwise convolution in one dispatch with the layers before and after it.

A workgroup takes a tile of pixels, and goes through the depthwise layer's channels in chunks. The
layer before it (the expansion) writes its share of a chunk into workgroup memory. The depthwise
layer reads that and writes there too, and the pointwise layer after it (the projection) adds the
chunk to its sums. Either neighbour may be missing. What lies between the layers is never stored.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from glconv.arrays import Shape
from glconv.lowering.builder import Builder
from glconv.lowering.chains import Link
from glconv.lowering.coordinates import Coordinates, zero_spare_lanes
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
from glconv.webgpu.kernels.block_schedules import LANES, Deal, Division
from glconv.webgpu.kernels.sharing import Member, Room, add_up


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
            value = shader.let("near", shader.element(self.memory, at, self.memory.detail.length))
            shader.memo[key] = value
        return value


def _vector(
    shader: ComputeShader, tile: Tile, deal: Deal, block: Index, number: Index
) -> Coordinates:
    """A vector of one of a tile's blocks. Neighbouring blocks have neighbouring pixels."""
    slices, first = shader.divide(block, deal.pixel_blocks, ("slices", "first"))
    slice, step = shader.divide(number, deal.pixels)
    pixel = shader.clamped(first + step * deal.pixel_blocks, math.prod(tile.extents[2:]))
    row, column = shader.divide(pixel, tile.extents[3], ("row", "column"))
    batch, start, top, left = tile.origin
    return batch, start + slices * deal.slices + slice, top + row, left + column


def _for_each_block(
    shader: ComputeShader, tile: Tile, deal: Deal, work: Callable[[list[Coordinates]], None]
) -> None:
    """Deal a tile's blocks out to the workgroup's threads."""
    threads = shader.region.grid.threads
    with shader.loops(["round"], [range(deal.rounds(threads))]) as (turn,):
        block = turn * threads + shader.thread
        with shader.where_holds(shader.within(block, None, deal.blocks)):
            block = shader.clamped(block, deal.blocks)
            work([_vector(shader, tile, deal, block, Index(n)) for n in range(deal.size)])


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
        deal: Deal,
        first_slice: Index = ZERO,
    ) -> Sequence[Expr]:
        spans = [range(count) for count in deal.loops]
        return sum_products(
            shader,
            self._contraction,
            inputs,
            self._weights,
            vectors,
            spans,
            deal.unroll,
            first_slice,
        )

    def add_share(
        self,
        shader: ComputeShader,
        inputs: Vectors,
        outputs: Tile,
        deal: Deal,
        member: Member,
        sums: Sequence[Name],
        first_slice: Index = ZERO,
    ) -> None:
        """Add this thread's share of the depth, from `first_slice` on, to its block's `sums`."""
        vectors = [_vector(shader, outputs, deal, member.block, Index(n)) for n in range(deal.size)]
        own = first_slice + member.sharer * (deal.loops[-1] * deal.unroll[-1])
        with shader.where_holds(member.is_member):
            for total, more in zip(
                sums, self.sums(shader, inputs, vectors, deal, own), strict=True
            ):
                shader.assign(total, total + more)


class _Block:
    def __init__(
        self, builder: WebGpuBuilder, x: Operand, links: Sequence[Link], division: Division
    ) -> None:
        self._builder = builder
        self._division = division
        self._inputs = builder.store(x, builder.layout(x.shape, LANES), "x")
        self._before = links[0] if division.expansion else None
        self._after = links[-1] if division.projection else None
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
        if link is self._middle and link.epilogue.shape[1] % 4:  # the projection sums all lanes
            value = zero_spare_lanes(
                shader, self._builder.layout(link.epilogue.shape, LANES), vector, value
            )
        shader.set_element(tile.memory, tile.place(shader, vector), value)

    def _store(self, shader: ComputeShader, link: Link, vector: Coordinates, total: Expr) -> None:
        shader.store(vector, self._finished(shader, link, vector, total))

    def _expand(self, shader: ComputeShader, tile: Tile) -> Vectors:
        """The depthwise layer's input, for the outputs of `tile`."""
        division, window, link, dense = (
            self._division,
            self._middle.conv.window,
            self._before,
            self._expansion,
        )
        if not (link and dense and (deal := division.expansion)):
            return self._inputs
        corner = [
            ZERO if extent == whole else start * stride - before
            for start, stride, before, extent, whole in zip(
                tile.origin[2:],
                window.stride,
                window.before,
                division.halo,
                link.epilogue.shape[2:],
                strict=True,
            )
        ]
        wide = Tile(
            (*tile.origin[:2], *corner), (*tile.extents[:2], *division.halo), tile.memory, 0
        )

        def work(vectors: list[Coordinates]) -> None:
            sums = dense.sums(shader, self._inputs, vectors, deal)
            for vector, total in zip(vectors, sums, strict=True):
                self._keep(shader, link, wide, vector, total)

        def finish(number: Index, total: Expr) -> None:
            self._keep(shader, link, wide, _vector(shader, wide, deal, member.block, number), total)

        if deal.sharers == 1:
            _for_each_block(shader, wide, deal, work)
        else:
            member = Member.of(shader, deal.team)
            sums = [shader.declare("expanded", ZEROS) for _ in range(deal.size)]
            dense.add_share(shader, self._inputs, wide, deal, member, sums)
            add_up(
                shader, deal.team, Room(tile.memory, division.tile_vectors), member, sums, finish
            )
        shader.do(BARRIER)
        return wide

    def _filter(
        self, shader: ComputeShader, tile: Tile, put: Callable[[Coordinates, Expr], None]
    ) -> None:
        """Compute the depthwise layer's outputs in `tile`."""
        conv, deal, source = self._middle.conv, self._division.depthwise, self._expand(shader, tile)
        slide = channelwise.Slide(
            conv.window, self._middle.source[2:], source, self._filters, "sum"
        )

        def work(vectors: list[Coordinates]) -> None:
            totals = slide.totals(shader, vectors, [range(n) for n in deal.loops], deal.unroll)
            for vector, total in zip(vectors, totals, strict=True):
                put(vector, total)

        _for_each_block(shader, tile, deal, work)

    def write(self, shader: ComputeShader) -> None:
        division, origin = self._division, shader.own_share().first
        memory = shader.workgroup_array("tiles", "tiles", division.memory)
        extents = (1, division.chunk, *division.tile)
        if not (self._after and self._projection and (deal := division.projection)):
            put = partial(self._store, shader, self._middle)
            return self._filter(shader, Tile(origin, extents, memory, 0), put)

        link, member = self._after, Member.of(shader, deal.team)
        outputs = Tile(origin, shader.region.grid.block, memory, 0)
        sums = [shader.declare("projected", ZEROS) for _ in range(deal.size)]
        with shader.loops(["chunk"], [range(division.chunks)]) as (chunk,):
            first = chunk * division.chunk
            tile = Tile((origin[0], first, *origin[2:]), extents, memory, division.expanded_vectors)
            self._filter(shader, tile, partial(self._keep, shader, self._middle, tile))
            shader.do(BARRIER)
            self._projection.add_share(shader, tile, outputs, deal, member, sums, first)
            # The next chunk's tile must wait for this one's readers, as it does after an expansion.
            if not division.expansion and division.chunks > 1:
                shader.do(BARRIER)
        if deal.sharers > 1:
            shader.do(BARRIER)

        def finish(number: Index, total: Expr) -> None:
            self._store(shader, link, _vector(shader, outputs, deal, member.block, number), total)

        add_up(shader, deal.team, Room(memory), member, sums, finish)


def fused_block(builder: Builder, x: Operand, links: Sequence[Link]) -> Stored:
    assert isinstance(builder, WebGpuBuilder)
    problem = block_schedules.problem_of(links, builder.profile)
    costs = block_schedules.costs(problem, builder.model)
    can_use = partial(block_schedules.can_use, problem, builder.model)
    schedule = builder.scheduler.choose(problem.job, costs, can_use)
    division = block_schedules.divide(problem, schedule, builder.model)
    assert division is not None
    block = _Block(builder, x, links, division)
    result = builder.allocate(builder.layout(links[-1].epilogue.shape, LANES))
    builder.dispatch(
        result, f"{problem.job}, {schedule}", problem.grid(schedule), block.write, problem.job
    )
    return result
