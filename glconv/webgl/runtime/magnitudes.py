"""The emulator's watch on half floats: it measures every tensor that is stored in them.

If one comes near either end of their range, the plan runs again with no such ends. That shows how
large the values really were, and whether the outputs suffered.
"""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from glconv.arrays import Array, peak
from glconv.boxes import ceil_div
from glconv.errors import PrecisionError
from glconv.target.layout import Layout
from glconv.webgl.formats import FLOAT16, FLOAT32, FLUSHED, LARGEST_HALF, SMALLEST_HALF
from glconv.webgl.plan import WebGlPlan
from glconv.webgl.runtime.textures import Lease

if TYPE_CHECKING:
    from glconv.webgl.runtime.driver import GlRuntime

_WIDTH, _HEIGHT = 128, 2048
_TEXELS_A_FRAGMENT = 256

# Flushing costs a tensor with a smaller peak than this about as much as the tolerance allows.
_FAINT = 64 * SMALLEST_HALF
_HALF_RANGE = "smallest = 6.103515625e-5, largest = 65504.0"

# This shader never ships, so it need not fit the profile.
_SCAN = """#version 300 es
precision highp float;
uniform highp {sampler} tensor;
uniform vec4 u[3];
out vec4 result;

vec4 size_at(vec2 at, float layer) {{
    vec4 size = abs({fetch});
    return mix(vec4(isinf(u[1].w) ? u[1].w : 0.0), size, lessThanEqual(size, vec4(u[1].w)));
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


def without_half_range(source: str) -> str:
    """The same shader, in which `nearest_half` still rounds but neither flushes nor overflows."""
    return source.replace(_HALF_RANGE, "smallest = 0.0, largest = 3.4e38")


def suffers(rounded: Array, exact: Array, tolerance: float, is_share: bool) -> bool:
    """Whether the range of half floats changed an output by more than is allowed."""
    allowed = max(tolerance * peak(exact), FLUSHED * is_share)
    return not np.allclose(rounded, exact, rtol=0, atol=allowed, equal_nan=True)


_Tensor = tuple[str, Layout]


class Survey:
    """The largest magnitudes in one run of a plan. The device's context must be current."""

    def __init__(self, device: GlRuntime, plan: WebGlPlan, up_to: float) -> None:
        """Magnitudes over `up_to` are left out, as are NaNs. If it is infinite, a NaN is too."""
        self._up_to = up_to
        self._device = device
        self._plan = plan
        self._ledger = device.pool.lease((_WIDTH, _HEIGHT, 1, FLOAT32.name))
        self._framebuffer = device.pool.framebuffer(self._ledger.storage, 1)
        self._unread: list[tuple[_Tensor, int]] = []
        self._next_row = 0
        self._peaks: dict[_Tensor, float] = {}

    def measure(self, number: int, textures: dict[int, Lease]) -> None:
        step = self._plan.passes[number]
        if self._plan.storage[step.target].format != FLOAT16:
            return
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
            (self._next_row, rows, layout.strip, self._up_to),
            (strips * layout.strip, left_over + layout.margin * layout.strip, 1 / across, 1 / down),
        )
        program.set_uniforms(np.array(uniforms, np.float32).tobytes())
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
        starts = [row * _WIDTH * 4 for _, row in self._unread]
        peaks = np.maximum.reduceat(np.frombuffer(data, np.float32), starts).tolist()
        for (tensor, _), size in zip(self._unread, peaks, strict=True):
            self._peaks[tensor] = max(size, self._peaks.get(tensor, 0.0))
        self._unread, self._next_row = [], 0

    def is_suspicious(self) -> bool:
        """After a run in half floats: whether a tensor may have overflowed or underflowed."""
        self._read()
        return not all(_FAINT <= size <= LARGEST_HALF for size in self._peaks.values())

    def first_misfit(self) -> PrecisionError | None:
        """After a run in float32: the error for the first tensor that half floats cannot hold."""
        self._read()
        for (layer, _), size in self._peaks.items():
            if size > LARGEST_HALF:
                problem = f"overflows half floats: it reaches {size:,.6g}, and they end at 65,504"
            elif 0 < size < _FAINT:
                problem = (
                    f"underflows half floats: its largest magnitude is {size:.3g}, "
                    f"and phones flush what is below {SMALLEST_HALF:.3g} to zero"
                )
            else:
                continue
            return PrecisionError(
                f"on profile {self._plan.profile.name}, layer {layer!r} {problem}. To keep such "
                "layers in full precision, compile with sample inputs like these: "
                "glconv.compile(..., samples=[inputs]), or --samples on the command line"
            )
        return None
