"""Measures the largest magnitudes in half-float textures, with one readback for a whole run."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from glconv.boxes import ceil_div
from glconv.webgl.formats import FLOAT32
from glconv.webgl.plan import WebGlPlan
from glconv.webgl.runtime.textures import Lease

if TYPE_CHECKING:
    from glconv.webgl.runtime.driver import GlRuntime

_WIDTH, _HEIGHT = 128, 2048
_TEXELS_A_FRAGMENT = 256

# This shader never ships, so it need not fit the profile.
_SCAN = """#version 300 es
precision highp float;
uniform highp {sampler} tensor;
uniform vec4 u[3];
out vec4 result;

vec4 size_at(vec2 at, float layer) {{
    float infinity = u[1].w;
    vec4 size = abs({fetch});
    return mix(vec4(infinity), size, lessThanEqual(size, vec4(infinity)));
}}

void main() {{
    vec4 region = u[0], peak = vec4(0.0);
    float first_row = u[1].x, rows = u[1].y, strip = u[1].z;
    float whole_rows = u[2].x, left_over = u[2].y;
    for (float x = region.x + gl_FragCoord.x; x < region.z; x += {width}.0) {{
        // What follows the tensor in its last strip is rubbish.
        float end = min(region.w, whole_rows + clamp(left_over - floor(x) * strip, 0.0, strip));
        for (float y = region.y + gl_FragCoord.y - first_row; y < end; y += rows) {{
            vec2 at = vec2(x, y) * u[2].zw;
            {layers}
        }}
    }}
    result = vec4(max(max(peak.x, peak.y), max(peak.z, peak.w)));
}}
"""


@cache
def _scan_source(is_array: bool, layers: int) -> str:
    return _SCAN.format(
        sampler="sampler2DArray" if is_array else "sampler2D",
        fetch="texture(tensor, vec3(at, layer))" if is_array else "textureLod(tensor, at, 0.0)",
        width=_WIDTH,
        layers=" ".join(f"peak = max(peak, size_at(at, {layer}.0));" for layer in range(layers)),
    )


class TextureSurvey:
    """The device's context must be current."""

    def __init__(self, device: GlRuntime, plan: WebGlPlan) -> None:
        self._device = device
        self._plan = plan
        self._ledger = device.pool.lease((_WIDTH, _HEIGHT, 1, FLOAT32.name))
        self._framebuffer = device.pool.framebuffer(self._ledger.storage, 1)
        self._unread: list[tuple[int, int]] = []
        self._next_row = 0
        self._peaks: dict[int, float] = {}

    def measure(self, number: int, textures: dict[int, Lease]) -> None:
        step = self._plan.passes[number]
        layout, (x, y, width, height) = step.layout, step.region
        rows = 2 * ceil_div(width * height * layout.layers, 2 * _WIDTH * _TEXELS_A_FRAGMENT)
        if self._next_row + rows > _HEIGHT:
            self._read()
        texture = textures[step.target].storage
        across, down, depth, _ = texture.spec
        program = self._device.programs.get(
            _scan_source(depth > 1, layout.layers), ["tensor"], "the scan"
        )
        strips, left_over = divmod(layout.positions_in(step.part), layout.columns * layout.strip)
        uniforms = (
            (x, y, x + width, y + height),
            (self._next_row, rows, layout.strip, np.inf),
            (strips * layout.strip, left_over + layout.margin * layout.strip, 1 / across, 1 / down),
        )
        program.set_uniforms(np.array(uniforms, np.float32).tobytes())
        self._framebuffer.viewport = (0, self._next_row, 2 * _WIDTH, 2 * rows)
        self._framebuffer.scissor = (0, self._next_row, _WIDTH, rows)
        self._framebuffer.use()
        texture.gl.use(0)
        program.render()
        self._unread.append((number, self._next_row))
        self._next_row += rows

    def _read(self) -> None:
        if not self._unread:
            return
        data = self._framebuffer.read((0, 0, _WIDTH, self._next_row), 4, dtype="f4")
        starts = [row * _WIDTH * 4 for _, row in self._unread]
        peaks = np.maximum.reduceat(np.frombuffer(data, np.float32), starts).tolist()
        self._peaks.update(zip((number for number, _ in self._unread), peaks, strict=True))
        self._unread, self._next_row = [], 0

    def peaks(self) -> dict[int, float]:
        self._read()
        return self._peaks
