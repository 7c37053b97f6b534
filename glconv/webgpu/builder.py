"""Turns what kernels ask for into buffers and dispatches."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from glconv.arrays import Shape
from glconv.boxes import ceil_div, on_axis
from glconv.graph.status import Status
from glconv.lowering.allocate import Allocation
from glconv.lowering.builder import Builder, Launch
from glconv.lowering.coordinates import box_from
from glconv.lowering.kernel_shader import Body
from glconv.lowering.operands import Stored
from glconv.schedule.jobs import Job
from glconv.shader import Program, Use, link
from glconv.shader.wgsl import WgslRenderer
from glconv.sizes.extents import needed_of
from glconv.target.layout import Layout
from glconv.target.plan import Layer, Port, Source
from glconv.webgpu.compute import FIRST_WORKGROUP, TARGET, ComputeShader
from glconv.webgpu.grids import BoxRegion, Grid, Run
from glconv.webgpu.layout import FLOAT32, HALF_WEIGHTS, BufferLayout, PictureLayout, in_buffers
from glconv.webgpu.models import ComputeModel
from glconv.webgpu.plan import Binding, Buffer, Dispatch, Picture, WebGpuPlan
from glconv.webgpu.profiles import WebGpuProfile

_THREADS = 64
MAX_LOADS = 2**28
"""The vectors that one dispatch may load: a fraction of a second on a phone, whose watchdog ends
work that takes seconds."""


def buffer_for(layout: Layout) -> Buffer:
    if isinstance(layout, PictureLayout):
        height, width, _ = layout.shape
        return Picture(4 * height * width, int(width), int(height))
    return Buffer(in_buffers(layout).part_bytes)


@dataclass(frozen=True)
class WebGpuBuilder(Builder):
    profile: WebGpuProfile
    model: ComputeModel

    @property
    def max_block(self) -> int:
        return 8

    def weight_layout(self, shape: Shape, axis: int, run_axis: int, order: Sequence[int]) -> Layout:
        lanes = on_axis(len(shape), axis, 4)
        format = (
            HALF_WEIGHTS if self.profile.rounds_weights(shape) and not self.is_wide else FLOAT32
        )
        return BufferLayout.of(shape, lanes, self.profile.binding_bytes, order, format)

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
        layout = target.layout
        grid = Grid(block or layout.block, (Run(layout.order, _THREADS),))

        def write(shader: ComputeShader) -> None:
            vectors = box_from(shader.own_share().first, grid.block, layout.order)
            for vector, value in zip(vectors, body(shader, vectors), strict=True):
                shader.store(vector, value)

        self.dispatch(target, description, grid, write, job)

    def dispatch(
        self,
        target: Stored,
        description: str,
        grid: Grid,
        write: Callable[[ComputeShader], None],
        job: Job | None = None,
    ) -> None:
        """Fill `target` with a shader whose whole body comes from `write`."""
        layout = in_buffers(target.layout)

        def generate(region: BoxRegion) -> ComputeShader:
            write(shader := ComputeShader(region))
            return shader

        regions = [
            (piece, BoxRegion(layout, part, layout.part_spans(part), grid))
            for part, piece in enumerate(target.parts.ids)
        ]
        self.launch_regions(regions, generate, description, job)

    def assemble(
        self,
        inputs: Sequence[Port],
        written: Sequence[Port],
        layers: Sequence[Layer] = (),
        status: Status | None = None,
        source: Source | None = None,
    ) -> WebGpuPlan:
        allocation = Allocation(self.pieces, self.launches, [*inputs, *written], buffer_for)
        dispatches: list[tuple[Launch, range]] = []
        starts = [0]
        for launch in self.launches:
            dispatches += [(launch, workgroups) for workgroups in self._bounded(launch)]
            starts.append(len(dispatches))
        uses = [
            Use(
                launch.template,
                launch.description,
                {FIRST_WORKGROUP: workgroups.start},
                launch.job if self.model.specialises else None,
            )
            for launch, workgroups in dispatches
        ]
        programs = link(uses, WgslRenderer, self.profile.uniform_bytes // 4)
        return WebGpuPlan(
            profile=self.profile,
            storage=tuple(allocation.storage),
            passes=tuple(
                self._pass(launch, workgroups, program, allocation.place_of)
                for (launch, workgroups), program in zip(dispatches, programs, strict=True)
            ),
            inputs=allocation.ports(inputs),
            written=allocation.ports(written),
            layers=allocation.layers(layers, starts),
            schedules=self.scheduler.rankings,
            status=status,
            source=source,
        )

    def _bounded(self, launch: Launch) -> Iterator[range]:
        """Divide a launch's workgroups among dispatches that are small and short enough."""
        region = launch.region
        assert isinstance(region, BoxRegion)
        count, loads = region.grid.workgroups(region.extents), launch.template.loads
        most = min(
            self.profile.workgroups, max(MAX_LOADS // max(loads * region.grid.threads, 1), 1)
        )
        step = ceil_div(count, ceil_div(count, most))
        return (range(start, min(start + step, count)) for start in range(0, count, step))

    def _pass(
        self, launch: Launch, workgroups: range, program: Program, place_of: dict[int, int]
    ) -> Dispatch:
        region, bindings, shared = launch.region, [], 0
        assert isinstance(region, BoxRegion)
        for name, key in launch.template.resources.items():
            if name.detail.space == "workgroup":
                shared += name.detail.nbytes
                continue
            piece = launch.target if key == TARGET else key
            resource = place_of[piece] if isinstance(piece, int) else str(key)
            bindings.append(Binding(name.detail.space, resource))
        if program.parameters:
            bindings.append(Binding("uniform", "parameters"))
        return Dispatch(
            layer=launch.layer,
            description=launch.description,
            job=launch.job,
            source=program.source,
            uniforms=program.parameters,
            inputs=program.inputs(place_of),
            target=place_of[launch.target],
            layout=region.layout,
            part=region.part,
            fetches=launch.template.loads,
            iterations=launch.template.iterations,
            is_guarded=launch.is_guarded,
            bindings=tuple(bindings),
            workgroups=needed_of(workgroups, region.grid.workgroups(region.extents)),
            threads=region.grid.threads,
            workgroup_bytes=shared,
            vectors=region.grid.blocks * math.prod(region.grid.block),
        )
