"""WebGL as the compiler and the engine see it."""

from glconv.lowering.kernels.direct import direct
from glconv.lowering.kernels.im2col import im2col
from glconv.lowering.kernels.matmul import pointwise
from glconv.lowering.target import Target
from glconv.webgl import models
from glconv.webgl.builder import WebGlBuilder
from glconv.webgl.emulation import check_plan
from glconv.webgl.kernels.auto import auto
from glconv.webgl.kernels.contraction import contract
from glconv.webgl.kernels.packed2x2 import packed2x2
from glconv.webgl.runtime.driver import GlRuntime

WEBGL = Target(
    name="WebGL",
    storage_name="textures",
    builder=WebGlBuilder,
    contract=contract,
    convolutions={
        "auto": auto,
        "direct": direct,
        "im2col": im2col,
        "matmul": pointwise,
        "packed2x2": packed2x2,
        "unpacked": packed2x2,
    },
    gpu_model=models.GPU,
    software_model=models.SOFTWARE,
    check_plan=check_plan,
    runtime=GlRuntime,
)
