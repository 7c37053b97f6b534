"""The emulator's watch on half floats: it measures every tensor that is stored in them.

Waiting for an infinity would not do, as Mesa saturates at the largest half float.
"""

from __future__ import annotations

import numpy as np

from glconv.boxes import ceil_div
from glconv.errors import PrecisionError
from glconv.formats import FLOAT16, FLOAT32, LARGEST_HALF, SMALLEST_HALF
from glconv.layout import Layout
from glconv.plan import Plan
from glconv.runtime.device import Device
from glconv.runtime.textures import Lease

_WIDTH, _HEIGHT = 128, 2048
_TEXELS_A_FRAGMENT = 256

# It never ships, so it is free of the profile.
_SCAN = """#version 300 es
precision highp float;
precision highp int;
uniform highp SAMPLER tensor;
uniform vec4 u[3];
out vec4 result;
void main() {
    vec4 region = u[0];
    float layers = u[1].x, first_row = u[1].y, rows = u[1].z, strip = u[1].w;
    float whole_rows = u[2].x, left_over = u[2].y;
    vec2 texel = 1.0 / vec2(textureSize(tensor, 0).xy);
    vec4 peak = vec4(0.0), finite = vec4(0.0);
    for (float layer = 0.0; layer < layers; layer += 1.0)
    for (float x = region.x + gl_FragCoord.x; x < region.z; x += 128.0) {
        // What follows the tensor in its last strip is rubbish.
        float end = min(region.w, whole_rows + clamp(left_over - floor(x) * strip, 0.0, strip));
        for (float y = region.y + gl_FragCoord.y - first_row; y < end; y += rows) {
            vec4 size = abs(textureLod(tensor, AT, 0.0));
            peak = max(peak, size);
            finite = max(finite, mix(size, vec4(0.0), isinf(size)));
        }
    }
    result = vec4(max(peak.xy, peak.zw), max(finite.xy, finite.zw));
}
"""
_SOURCES = {
    False: _SCAN.replace("SAMPLER", "sampler2D").replace("AT", "vec2(x, y) * texel"),
    True: _SCAN.replace("SAMPLER", "sampler2DArray").replace(
        "AT", "vec3(vec2(x, y) * texel, layer)"
    ),
}

_Tensor = tuple[str, Layout]


class Survey:
    """The largest magnitudes in one run of a plan. The device's context must be current."""

    def __init__(self, device: Device, plan: Plan) -> None:
        self._device = device
        self._plan = plan
        self._ledger = device.pool.lease((_WIDTH, _HEIGHT, 1, FLOAT32.name))
        self._framebuffer = device.pool.framebuffer(self._ledger.texture, 1)
        self._unread: list[tuple[_Tensor, int]] = []
        self._next_row = 0
        self._peaks: dict[_Tensor, tuple[float, float]] = {}
        """The largest magnitude, and the largest finite one."""

    def measure(self, number: int, textures: dict[int, Lease]) -> None:
        step = self._plan.passes[number]
        if self._plan.textures[step.target].format != FLOAT16:
            return
        layout, (x, y, width, height) = step.layout, step.region
        rows = 2 * ceil_div(width * height * layout.layers, 2 * _WIDTH * _TEXELS_A_FRAGMENT)
        if self._next_row + rows > _HEIGHT:
            self._read()
        texture = textures[step.target].texture
        program = self._device.programs.get(_SOURCES[texture.spec[2] > 1], ["tensor"], "the scan")
        bounds = (x, y, x + width, y + height)
        strips, left_over = divmod(layout.positions_in(step.part), layout.columns * layout.strip)
        left_over += layout.margin * layout.strip
        sizes = (
            layout.layers,
            self._next_row,
            rows,
            layout.strip,
            strips * layout.strip,
            left_over,
        )
        program.set_uniforms(np.array([*bounds, *sizes, 0, 0], np.float32).tobytes())
        self._framebuffer.viewport = (0, self._next_row, 2 * _WIDTH, 2 * rows)
        self._framebuffer.scissor = (0, self._next_row, _WIDTH, rows)
        self._framebuffer.use()
        texture.gl.use(0)
        program.render()
        self._unread.append(((step.layer, layout), self._next_row))
        self._next_row += rows

    def _read(self) -> None:
        if not self._unread:
            return
        data = self._framebuffer.read((0, 0, _WIDTH, self._next_row), 4, dtype="f4")
        ledger = np.frombuffer(data, np.float32).reshape(self._next_row, _WIDTH, 4)
        rows = np.fmax.reduceat(ledger, [row for _, row in self._unread])
        peaks = np.fmax.reduce(rows, axis=1).tolist()
        for (tensor, _), found in zip(self._unread, peaks, strict=True):
            peak, finite = self._peaks.get(tensor, (0.0, 0.0))
            self._peaks[tensor] = max(peak, *found[:2]), max(finite, *found[2:])
        self._unread, self._next_row = [], 0

    def is_suspicious(self) -> bool:
        """Of a run in half floats: whether a tensor may have overflowed or underflowed."""
        self._read()
        return any(
            peak >= LARGEST_HALF or finite < SMALLEST_HALF for peak, finite in self._peaks.values()
        )

    def refuse_misfits(self) -> None:
        """Of a run in float32: raise for the first tensor that half floats cannot hold."""
        self._read()
        for (layer, _), (_, size) in self._peaks.items():
            if size > LARGEST_HALF:
                problem = f"overflows half floats: it reaches {size:,.6g}, and they end at 65,504"
            elif 0 < size < SMALLEST_HALF:
                problem = (
                    f"underflows half floats: its largest magnitude is {size:.3g}, "
                    f"and phones flush what is below {SMALLEST_HALF:.3g} to zero"
                )
            else:
                continue
            raise PrecisionError(
                f"on profile {self._device.profile.name}, layer {layer!r} {problem}. To keep such "
                "layers in full precision, compile with sample inputs like these: "
                "glconv.compile(..., samples=[inputs]), or --samples on the command line"
            )
