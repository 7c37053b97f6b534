"""The limits of a WebGPU device."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from glconv.arrays import Shape
from glconv.target.layout import Layout
from glconv.target.packings import plain_packing
from glconv.target.profile import Profile
from glconv.webgpu.layout import FLOAT16, FLOAT32, WIDE, BufferLayout, PictureLayout


@dataclass(frozen=True)
class WebGpuProfile(Profile):
    least: ClassVar = {
        "binding_bytes": 4096,
        "storage_buffers": 6,
        "uniform_bytes": 4096,
        "workgroup_threads": 64,
        "workgroup_bytes": 4096,
        "workgroups": 16,
        "max_texture_size": 64,
    }

    binding_bytes: int
    """The smaller of WebGPU's maxStorageBufferBindingSize and maxBufferSize."""
    storage_buffers: int
    """maxStorageBuffersPerShaderStage."""
    uniform_bytes: int
    """maxUniformBufferBindingSize."""
    workgroup_threads: int
    """The smaller of maxComputeInvocationsPerWorkgroup and maxComputeWorkgroupSizeX."""
    workgroup_bytes: int
    """maxComputeWorkgroupStorageSize."""
    workgroups: int
    """maxComputeWorkgroupsPerDimension."""
    max_texture_size: int
    """maxTextureDimension2D, which bounds a page's images and pictures."""
    half_floats: bool = False
    """Whether results and large weights are stored as half floats, which needs `shader-f16`."""

    @property
    def max_inputs(self) -> int:
        return self.storage_buffers - 1

    @property
    def preference(self) -> tuple[int, ...]:
        return 3, self.half_floats, self.workgroup_bytes, self.binding_bytes

    @property
    def features(self) -> list[str]:
        """The optional features of WebGPU that it needs."""
        return ["shader-f16"] if self.half_floats else []

    @property
    def rounds_results(self) -> bool:
        return self.half_floats

    def rounds_weights(self, shape: Shape) -> bool:
        """Weights that fit a uniform buffer cause little traffic, and it can hold no vec4h."""
        return self.half_floats and 4 * math.prod(shape) > self.uniform_bytes

    @property
    def max_picture_size(self) -> int:
        return self.max_texture_size

    def layout(
        self,
        shape: Sequence[int],
        lanes: Sequence[int],
        *,
        block: Sequence[int] | None = None,
        order: Sequence[int] | None = None,
        is_wide: bool = False,
    ) -> BufferLayout:
        """A thread can write anywhere in a buffer, so its block leaves no trace in the layout."""
        format = (WIDE if is_wide else FLOAT16) if self.half_floats else FLOAT32
        layout = BufferLayout.of(shape, lanes, self.binding_bytes, order, format)
        spread = [axis for axis in layout.order if layout.lanes[axis] > 1]
        if layout.parts < 2 or not spread or layout.order[-1] in spread:
            return layout
        # Parts then hold bands of rows with all their channels, so a pass reads few of them.
        *outer, last = (axis for axis in layout.order if axis not in spread)
        return BufferLayout.of(shape, lanes, self.binding_bytes, (*outer, *spread, last), format)

    def plain_layout(self, shape: Shape, like: Layout) -> BufferLayout:
        return BufferLayout.of(*plain_packing(shape), self.binding_bytes).with_precision_of(like)

    def picture_layout(self, height: int, width: int) -> PictureLayout:
        return PictureLayout.sized(height, width)

    def accepts(self, layout: Layout) -> bool:
        return isinstance(layout, BufferLayout) and layout.max_bytes == self.binding_bytes


WEBGPU = WebGpuProfile(
    name="webgpu",
    binding_bytes=128 * 2**20,
    storage_buffers=8,
    uniform_bytes=64 * 2**10,
    workgroup_threads=256,
    workgroup_bytes=16 * 2**10,
    workgroups=65_535,
    max_texture_size=8192,
)
"""The default limits of the specification, which every WebGPU device has."""

WEBGPU_F16 = WEBGPU.derive(name="webgpu-f16", half_floats=True)
