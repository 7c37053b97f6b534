"""Turns what kernels ask for into textures and draws."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from glconv.arrays import Shape
from glconv.boxes import on_axis
from glconv.graph.status import Status
from glconv.lowering.allocate import Allocation
from glconv.lowering.builder import Builder, Launch
from glconv.lowering.kernel_shader import Body
from glconv.lowering.operands import Stored
from glconv.schedule.jobs import Job
from glconv.shader import Program, Use, link
from glconv.shader.glsl import GlslRenderer
from glconv.sizes import float32, is_open
from glconv.sizes.extents import (
    sizes_of,
)
from glconv.target.layout import Layout
from glconv.target.plan import Layer, Port, Source
from glconv.webgl.formats import UNIFORMS
from glconv.webgl.fragments import BOX_KEYS, FragmentShader
from glconv.webgl.layout import TextureLayout, in_textures
from glconv.webgl.models import FragmentModel
from glconv.webgl.plan import BlockRange, Draw, Texture, WebGlPlan
from glconv.webgl.profiles import WebGlProfile
from glconv.webgl.regions import Box, SheetRegion, bounded_boxes, used_part
from glconv.webgl.uniform_blocks import BOUND_CELL

# In vectors. A smaller tensor does not repay the longer shader.
_LARGE_TENSOR = 2**17
# On a shorter axis, too much of the last block would be empty.
_LONG_AXIS = 32
# Uniform weights were timed only with blocks of this size, which phones lack. Their caches are also
# too small for an input that each plane of the result reads again.
_DESKTOP_BLOCK = 8


class _Share(NamedTuple):
    """What one draw does of a launch."""

    launch: Launch
    box: Box
    block: BlockRange | None


def texture_for(layout: Layout) -> Texture:
    own = in_textures(layout)
    return Texture(*own.texture_size, own.format)


@dataclass(frozen=True)
class WebGlBuilder(Builder):
    profile: WebGlProfile
    model: FragmentModel

    @property
    def max_block(self) -> int:
        return self.profile.max_block

    @property
    def can_add_to_target(self) -> bool:
        return self.profile.can_blend_sums

    @property
    def uniform_block_vectors(self) -> int:
        """How many vectors of weights a draw may have in a uniform block."""
        # Half floats are scanned for overflow after each draw, which has to fill its whole box.
        if self.profile.rounds_results or math.isinf(self.model.uniform):
            return 0
        return self.profile.uniform_block_vectors if self.max_block >= _DESKTOP_BLOCK else 0

    def weight_layout(self, shape: Shape, axis: int, run_axis: int, order: Sequence[int]) -> Layout:
        """One address serves a run, and the four texels that neighbouring fragments read at one
        time share a line of a GPU's cache. In `order`, `axis` must come before `run_axis`.
        """
        block = [1] * len(shape)
        block[axis], block[run_axis] = 4, 1 << (min(shape[run_axis], 4) - 1).bit_length()
        lanes, format = on_axis(len(shape), axis, 4), self.profile.storage
        size = self.profile.max_texture_size
        return TextureLayout.of(
            shape, lanes, format, size, block=block, order=order, is_stacked=True
        )

    def table_layout(self, shape: Sequence[int], lanes: Sequence[int]) -> Layout:
        """Nothing draws it, so plain rows serve, and their addresses need no uniforms."""
        profile = self.profile
        return TextureLayout.of(shape, lanes, profile.storage, profile.max_texture_size, strip=1)

    def blocked(self, layout: Layout, guide: Layout | None) -> Layout:
        """A large tensor gets a block like a convolution's, so that the two can share a texture."""
        if math.prod(layout.vectors) < _LARGE_TENSOR or layout.parts > 1:
            return layout
        # Reads are simplest in the guide's own block, unless that is a stack of weights.
        block = layout.block
        if guide and (guide.shape, guide.lanes) == (layout.shape, layout.lanes):
            block = block if in_textures(guide).is_stacked else guide.block
        axes = [a for a in layout.order if layout.lanes[a] == 1 and layout.shape[a] >= _LONG_AXIS]
        if axes and math.prod(block) == 1:
            block = on_axis(len(block), axes[-1], self.max_block)
        return layout.retiled(layout.shape, layout.lanes, block, layout.order)

    def launch(
        self,
        target: Stored,
        description: str,
        body: Body,
        *,
        block: Shape | None = None,
        job: Job | None = None,
        adds: bool = False,
        is_load_bound: bool = False,
    ) -> None:
        layout = in_textures(target.layout)
        texel_fetch = self.model.prefers_texel_fetch and is_load_bound

        def generate(region: SheetRegion) -> FragmentShader:
            shader = FragmentShader(self.profile.dialect, texel_fetch)
            texels = shader.own_texels(region)
            for texel, value in zip(texels, body(shader, texels), strict=True):
                shader.write_texel(layout, texel, value)
            return shader

        pieces = enumerate(target.parts.ids)
        regions = [(piece, SheetRegion.whole(layout, part)) for part, piece in pieces]
        self.launch_regions(regions, generate, description, job, adds)

    def assemble(
        self,
        inputs: Sequence[Port],
        written: Sequence[Port],
        layers: Sequence[Layer] = (),
        status: Status | None = None,
        source: Source | None = None,
    ) -> WebGlPlan:
        allocation = Allocation(self.pieces, self.launches, [*inputs, *written], texture_for)
        draws: list[_Share] = []
        starts = [0]
        for launch in self.launches:
            draws += self._shares(launch, allocation)
            starts.append(len(draws))
        programs = link(
            [
                Use(x.launch.template, x.launch.description, _late_numbers(allocation, x))
                for x in draws
            ],
            partial(GlslRenderer, self.profile.dialect),
            4 * self.profile.uniform_vectors,
        )
        return WebGlPlan(
            profile=self.profile,
            storage=tuple(allocation.storage),
            passes=tuple(
                self._draw(share, program, allocation.place_of)
                for share, program in zip(draws, programs, strict=True)
            ),
            inputs=allocation.ports(inputs),
            written=allocation.ports(written),
            layers=allocation.layers(layers, starts),
            schedules=self.scheduler.rankings,
            status=status,
            source=source,
        )

    def _shares(self, launch: Launch, allocation: Allocation[Texture]) -> Iterator[_Share]:
        """Divide a launch among the uniform blocks that it reads, and then into short draws."""
        assert isinstance(launch.region, SheetRegion)
        regions: list[tuple[SheetRegion, BlockRange | None]] = [(launch.region, None)]
        for place in (allocation.place_of[piece] for piece in launch.inputs):
            if (buffer := allocation.storage[place]).format == UNIFORMS:
                size = buffer.nbytes // buffer.height
                planes = launch.region.by_plane(buffer.height)
                regions = [(own, BlockRange(place, row * size, size)) for row, own in planes]
        for region, block in regions:
            side = self.profile.max_texture_size
            for box in bounded_boxes(region.pixels, launch.template.loads, side):
                yield _Share(launch, used_part(box, region.layout, region.part), block)

    def _draw(self, share: _Share, program: Program, place_of: dict[int, int]) -> Draw:
        launch = share.launch
        piece, spare = self.pieces[launch.target], -len(program.parameters) % 4
        return Draw(
            layer=launch.layer,
            description=launch.description,
            job=launch.job,
            source=program.source,
            uniforms=(*(x if is_open(x) else float(x) for x in program.parameters), *[0.0] * spare),
            inputs=program.inputs(place_of),
            target=place_of[launch.target],
            layout=in_textures(piece.layout),
            part=piece.part,
            fetches=launch.template.loads,
            iterations=launch.template.iterations,
            is_guarded=launch.is_guarded,
            region=share.box,
            blend=launch.adds,
            block=share.block,
        )


def _late_numbers(allocation: Allocation[Texture], share: _Share) -> dict[Hashable, float]:
    """A draw's pixels and uniform block, and the size of a pixel in each texture that it reads."""
    launch, box, block = share
    sizes = (float32(size) if is_open(size) else float(size) for size in sizes_of(box))
    late: dict[Hashable, float] = dict(zip(BOX_KEYS, sizes, strict=True))
    if block:
        late[BOUND_CELL] = block.offset // block.size
    for sampler, piece in launch.template.resources.items():
        if isinstance(piece, int):
            texture = allocation.storage[allocation.place_of[piece]]
            late[sampler, "across"], late[sampler, "down"] = 1 / texture.width, 1 / texture.height
    return late
