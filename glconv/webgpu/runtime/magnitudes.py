"""Measures the largest magnitudes in half-float buffers, with one readback for a whole run."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from glconv.boxes import ceil_div
from glconv.caches import LruCache
from glconv.target.runtime import Held
from glconv.webgpu.plan import WebGpuPlan
from glconv.webgpu.runtime import native
from glconv.webgpu.runtime.buffers import Buffer

if TYPE_CHECKING:
    from glconv.webgpu.runtime.driver import WgpuRuntime

_THREADS, _VECTORS_A_THREAD, _MOST_WORKGROUPS = 64, 64, 2048
_KEPT_BINDINGS = 1024
# Each pass has a place of its own in the ledger, and bindings start at multiples of this.
_PLACE_BYTES = 256
_PLACES = 256

# The bits of a half float without its sign rank it by magnitude, with the NaNs above infinity.
_SCAN = f"""
@group(0) @binding(0) var<storage> tensor: array<vec2u>;
@group(0) @binding(1) var<storage, read_write> peak: atomic<u32>;

@compute @workgroup_size({_THREADS})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {{
    var most = vec2u(0);
    for (var at = id.x; at < arrayLength(&tensor); at += groups.x * {_THREADS}) {{
        let sizes = tensor[at] & vec2u(0x7fff7fff);
        most = max(most, max(sizes & vec2u(0xffff), sizes >> vec2u(16)));
    }}
    atomicMax(&peak, max(most.x, most.y));
}}
"""


class Scanner:
    """What all the surveys on one device share."""

    def __init__(self, device: Any) -> None:
        self._device = device
        module = device.create_shader_module(code=_SCAN)
        self._pipeline = device.create_compute_pipeline(layout="auto", compute={"module": module})
        self._groups: LruCache[Any] = LruCache(_KEPT_BINDINGS)
        self.ledger = Buffer(device, _PLACES * _PLACE_BYTES)

    def scan(self, tensor: Buffer, size: int, place: int) -> native.Commands:
        """Raises a place in the ledger to the peak of a buffer's first `size` bytes."""

        def bind() -> Any:
            resources = (
                {"buffer": tensor.gpu, "offset": 0, "size": size},
                {"buffer": self.ledger.gpu, "offset": place * _PLACE_BYTES, "size": 4},
            )
            return self._device.create_bind_group(
                layout=self._pipeline.get_bind_group_layout(0),
                entries=[{"binding": n, "resource": r} for n, r in enumerate(resources)],
            )

        group = self._groups.get((tensor.serial, size, place), bind)
        workgroups = min(ceil_div(size, 8 * _THREADS * _VECTORS_A_THREAD), _MOST_WORKGROUPS)
        command = native.handle(self._pipeline), native.handle(group), workgroups
        return native.Commands([command], group)


class BufferSurvey:
    """The device must be current."""

    def __init__(self, runtime: WgpuRuntime, plan: WebGpuPlan) -> None:
        self._runtime = runtime
        self._plan = plan
        self._unread: list[int] = []
        self._peaks: dict[int, float] = {}

    def measure(self, number: int, held: Held) -> None:
        runtime, step = self._runtime, self._plan.passes[number]
        following = self._plan.passes[number + 1 : number + 2]
        if any(later.target == step.target for later in following):
            return  # the next pass goes on with this buffer
        if len(self._unread) == _PLACES:
            self.peaks()
        if not self._unread:
            runtime.fill(runtime.scanner.ledger, np.zeros(runtime.scanner.ledger.nbytes, np.uint8))
        # What follows the tensor in its buffer may be left from another run.
        size = step.layout.cells_in(step.part) * step.layout.format.vector_bytes
        runtime.dispatch(runtime.scanner.scan(held[step.target].storage, size, len(self._unread)))
        self._unread.append(number)

    def peaks(self) -> dict[int, float]:
        if self._unread:
            ledger = np.empty((len(self._unread), _PLACE_BYTES // 2), np.float16)
            self._runtime.read_into(self._runtime.scanner.ledger, ledger)
            sizes = np.where(np.isnan(ledger[:, 0]), np.inf, ledger[:, 0])
            self._peaks.update(zip(self._unread, sizes.tolist(), strict=True))
            self._unread = []
        return self._peaks
