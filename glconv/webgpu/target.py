"""WebGPU as the compiler and the engine see it."""

from __future__ import annotations

from glconv.errors import ArgumentError
from glconv.extras import requires
from glconv.lowering.kernels.direct import direct
from glconv.lowering.kernels.im2col import im2col
from glconv.lowering.kernels.matmul import pointwise
from glconv.lowering.target import Fusion, Target
from glconv.target.profile import Profile
from glconv.target.runtime import Runtime
from glconv.webgpu import models
from glconv.webgpu.builder import WebGpuBuilder
from glconv.webgpu.emulation import check_plan
from glconv.webgpu.kernels.blocks import fused_block
from glconv.webgpu.kernels.contraction import contract
from glconv.webgpu.kernels.fusion import fused_length
from glconv.webgpu.kernels.patterns import clusters
from glconv.webgpu.kernels.winograd import auto


def _runtime(
    profile: Profile, backend: str | None, index: int, desktop_glsl: bool | None
) -> Runtime:
    if backend is not None or desktop_glsl is not None:
        raise ArgumentError(f"backend= and desktop_glsl= are for WebGL, not profile {profile.name}")
    with requires("webgpu"):
        from glconv.webgpu.runtime.driver import WgpuRuntime  # noqa: PLC0415 - it needs an extra
    return WgpuRuntime(profile, index)


WEBGPU_TARGET = Target(
    name="WebGPU",
    storage_name="buffers",
    builder=WebGpuBuilder,
    contract=contract,
    convolutions={
        "auto": auto,
        "direct": direct,
        "im2col": im2col,
        "matmul": pointwise,
    },
    gpu_model=models.GPU,
    software_model=models.SOFTWARE,
    check_plan=check_plan,
    runtime=_runtime,
    fusion=Fusion(fused_length, fused_block),
    clusters=clusters,
)
