"""A GL context that behaves as the device of a profile."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Sequence
from typing import Any

import moderngl
import numpy as np

from glconv.arrays import Array
from glconv.schedule.tuning import is_gpu
from glconv.target.layout import Layout
from glconv.target.lock import DeviceLock
from glconv.target.plan import Plan
from glconv.target.profile import Profile
from glconv.target.runtime import Leases, Runtime
from glconv.webgl.emulation import check_plan
from glconv.webgl.layout import in_textures
from glconv.webgl.plan import WebGlPlan
from glconv.webgl.runtime import contexts
from glconv.webgl.runtime.executor import Executor
from glconv.webgl.runtime.magnitudes import TextureSurvey
from glconv.webgl.runtime.programs import Programs
from glconv.webgl.runtime.textures import Lease, TexturePool

# The buffer is kept, so larger arrays go without it.
_STAGED_BYTES = range(2**18, 2**25)


class GlRuntime(Runtime):
    pool: TexturePool

    def __init__(
        self, profile: Profile, backend: str | None, index: int, desktop_glsl: bool | None
    ) -> None:
        self.profile = profile
        self.backend, context = contexts.create(backend, index)
        self._release = weakref.finalize(self, context.release)
        self._release.atexit = False
        self.current = DeviceLock(context.new_switch)
        self.gl = context.gl
        with self.current:
            self.driver = _describe(self.gl)
            if desktop_glsl is None:
                has_es = "GL_ARB_ES3_compatibility" in self.gl.extensions
                desktop_glsl = sys.platform == "darwin" or not has_es
            self.pool = TexturePool(context)
            self.programs = Programs(self.gl, desktop_glsl)
            self.flush = context.function("glFlush")
            self.stages_uploads = is_gpu(str(self.driver["renderer"]))
            self._staging = self.gl.buffer(reserve=16, dynamic=True)
            self.samples = self.gl.query(samples=True)
            self.gl.blend_func = moderngl.ONE, moderngl.ONE

    def load(self, plan: Plan) -> Executor:
        check_plan(plan, self.profile)
        assert isinstance(plan, WebGlPlan)
        return Executor(self, plan)

    def survey(self, plan: Plan) -> TextureSurvey:
        assert isinstance(plan, WebGlPlan)
        return TextureSurvey(self, plan)

    def write(self, values: Array, layout: Layout) -> Leases:
        layout = in_textures(layout)
        spec, parts = (*layout.texture_size, layout.format.name), layout.pack_in_bands(values)
        with self.current:
            leases = tuple([self.pool.lease(spec) for _ in parts])
            for lease, bands in zip(leases, parts, strict=True):
                top = 0
                for band in bands:
                    lease.storage.write(self._staged(band), top, rows := band.shape[1])
                    top += rows
            self.pool.trim()
        return leases

    def _staged(self, texels: Array) -> Any:
        """`texels`, or a buffer with them. A GPU's driver takes half as long by way of one."""
        if not self.stages_uploads or texels.nbytes not in _STAGED_BYTES:
            return texels
        if self._staging.size < texels.nbytes:
            self._staging.orphan(texels.nbytes)
        self._staging.write(texels)
        return self._staging

    def read(self, leases: Sequence[Lease], layout: Layout) -> Array:
        # A shared texture may be larger than the tensor needs.
        _, slices, height, width, _ = layout.packed_shape
        parts = (lease.storage.read()[:slices, :height, :width] for lease in leases)
        with self.current:
            if len(leases) == 1:
                return next(parts)[None]
            # Joined as they are read, the parts are never in memory twice.
            texels = (leases[0].storage.format.dtype, layout.packed_shape[1:])
            return np.fromiter(parts, texels, len(leases))

    def finish(self) -> None:
        self.gl.finish()

    def count_programs(self) -> int:
        self.programs.trim()
        return self.programs.count

    def release(self) -> None:
        self._release()


def _describe(gl: Any) -> dict[str, str | int]:
    keys = {
        "renderer": "GL_RENDERER",
        "version": "GL_VERSION",
        "max_texture_size": "GL_MAX_TEXTURE_SIZE",
        "texture_units": "GL_MAX_TEXTURE_IMAGE_UNITS",
        "draw_buffers": "GL_MAX_DRAW_BUFFERS",
    }
    return {name: gl.info[key] for name, key in keys.items()}
