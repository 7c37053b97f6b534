"""The WebGPU side of a manifest: buffers, pipelines, passes, and what they need of a device."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from glconv.boxes import ceil_div
from glconv.engine.targets import conversion_plan
from glconv.shader.render import is_whole
from glconv.sizes import is_open
from glconv.target.layout import Layout
from glconv.target.plan import Plan, Port
from glconv.target.profile import Profile
from glconv.web import images
from glconv.web.images import ImageAxes
from glconv.web.options import ImageOptions
from glconv.web.writer import (
    Json,
    Tables,
    Writer,
    json_number,
    packing_entry,
    port_entry,
    tensor_entry,
)
from glconv.webgpu.layout import VECTOR_BYTES
from glconv.webgpu.plan import Binding, Buffer, Dispatch, WebGpuPlan
from glconv.webgpu.profiles import WebGpuProfile

_SHOW = """// put a picture on the canvas, which has its size
@group(0) @binding(0) var picture: texture_2d<f32>;

@vertex fn corner(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(index & 1, index >> 1)) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment fn show(@builtin(position) place: vec4f) -> @location(0) vec4f {
    let colour = textureLoad(picture, vec2u(place.xy), 0);
    return vec4f(colour.rgb * colour.a, colour.a);
}
"""
# A picture is a texture, which the runtime makes, so it has no number among the buffers.
_PICTURE = -1


class WebGpuWriter(Writer):
    table_names: ClassVar = ("buffers", "pipelines")
    batch_work: ClassVar = 2**29

    profile: WebGpuProfile

    def __init__(self, tables: Tables, profile: Profile, options: ImageOptions) -> None:
        super().__init__(tables, profile, options)
        self._parameters: dict[bytes, int] = {}
        self._has_pictures = False

    def needs(self) -> Json:
        needs = {
            "target": "webgpu",
            "limits": dict(self._limits),
            "features": self.profile.features,
        }
        return {**needs, "show": _SHOW} if self._has_pictures else needs

    def _entry(self, storage: Buffer) -> Json:
        self._need("maxBufferSize", storage.size)
        is_half = storage.origin is not None and storage.origin.layout.is_half
        return {"bytes": storage.size, **({"isHalf": True} if is_half else {})}

    def _work(self, step: Dispatch) -> int:
        return step.fetches * step.threads * step.workgroups

    def _pass(
        self, step: Dispatch, plan: WebGpuPlan, ids: Sequence[int], page: Mapping[str, int]
    ) -> Json:
        types = tuple(binding.type for binding in step.bindings)
        self._need("maxStorageBuffersPerShaderStage", sum(t.endswith("storage") for t in types))
        self._need("maxComputeInvocationsPerWorkgroup", step.threads)
        self._need("maxComputeWorkgroupSizeX", step.threads)
        self._need("maxComputeWorkgroupStorageSize", step.workgroup_bytes)
        self._need("maxComputeWorkgroupsPerDimension", step.workgroups)
        return {
            "layer": step.layer,
            "pipeline": self._tables.program((step.source, types)),
            "bindings": [self._bound(binding, step, ids, page) for binding in step.bindings],
            "workgroups": step.workgroups,
        }

    def _bound(
        self, binding: Binding, step: Dispatch, ids: Sequence[int], page: Mapping[str, int]
    ) -> int | str:
        """The number of a buffer, or else "texture", which is its port's."""
        if binding.type.endswith("texture"):
            return "texture"
        if binding.resource == "settings":
            return page["settings"]
        is_stored = isinstance(binding.resource, int)
        number = ids[int(binding.resource)] if is_stored else self._parameters_of(step)
        kind = "Uniform" if binding.type == "uniform" else "Storage"
        self._need(f"max{kind}BufferBindingSize", self._tables.storage[number]["bytes"])
        return number

    def _parameters_of(self, step: Dispatch) -> int:
        if is_open(*step.uniforms):
            number = self._tables.add({"bytes": VECTOR_BYTES * ceil_div(len(step.uniforms), 4)})
            numbers = [json_number(value) for value in step.uniforms]
            are_whole = [int(is_whole(value)) for value in step.uniforms]
            self._fills.append({"storage": number, "numbers": numbers, "areWhole": are_whole})
            return number
        if (contents := step.parameters) not in self._parameters:
            entry = {"bytes": len(contents), "words": np.frombuffer(contents, "<i4").tolist()}
            self._parameters[contents] = self._tables.add(entry)
        return self._parameters[contents]

    def _port(self, port: Port, buffers: list[int], is_input: bool) -> Json:
        """Arrays and tensors travel as row-major float32s, so JavaScript only copies them."""
        plain = self.profile.plain_layout(port.shape, port.layout).as_uploaded()
        passes: list[Json] = []
        if buffers and not _are_alike(plain, port.layout):
            if is_input:
                plan = conversion_plan(plain, port.layout, self.profile)
                (ids, passes), ends = self._add(plan, target=buffers), plan.inputs
            else:
                plan = conversion_plan(port.layout, plain, self.profile)
                (ids, passes), ends = self._add(plan, source=buffers), plan.outputs
            buffers = [ids[n] for n in ends[0].storage]
        name = " ".join(map(str, plain.packed_shape))
        return {
            **port_entry(port),
            "array": {**packing_entry(plain), "buffers": buffers, "passes": passes},
            "tensor": tensor_entry(plain, port.shape, name),
        }

    def _input(self, port: Port, storage: list[int], axes: ImageAxes | None) -> Json:
        described = self._port(port, storage, is_input=True)
        if axes:
            in_float32 = self.profile.derive(half_floats=False)  # as every input's buffer is
            imaging = self._imaging(images.from_image(port, axes, in_float32), [], storage)
            described["image"] = {**imaging, **self._image_defaults(port, axes)}
        return described

    def _output(self, port: Port, storage: list[int], axes: ImageAxes | None) -> Json:
        described = self._port(port, storage, is_input=False)
        if axes:
            imaging = self._imaging(images.to_image(port, axes, self.profile), storage, [_PICTURE])
            self._need("maxTextureDimension2D", max(port.shape[axes.column], port.shape[axes.row]))
            self._has_pictures = True
            described["image"] = {**imaging, **self._picture_defaults(port, axes)}
        return described

    def _imaging(self, plan: Plan, source: list[int], target: list[int]) -> Json:
        settings = self._number(Buffer(images.MOST_SETTINGS * VECTOR_BYTES))
        return {
            "passes": self._add(plan, source, target, settings=settings)[1],
            "settings": settings,
        }


def _are_alike(a: Layout, b: Layout) -> bool:
    return a == b or (
        a.is_in_order
        and b.is_in_order
        and (a.packed_shape, a.is_half) == (b.packed_shape, b.is_half)
    )
