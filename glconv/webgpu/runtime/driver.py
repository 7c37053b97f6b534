"""A wgpu device that behaves as the device of a profile."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import wgpu

from glconv.arrays import Array
from glconv.target.layout import Layout
from glconv.target.lock import DeviceLock
from glconv.target.plan import Plan
from glconv.target.profile import Profile
from glconv.target.runtime import Leases, Runtime
from glconv.webgpu.emulation import check_plan
from glconv.webgpu.layout import in_buffers
from glconv.webgpu.plan import WebGpuPlan
from glconv.webgpu.profiles import WebGpuProfile
from glconv.webgpu.runtime import adapters, native
from glconv.webgpu.runtime.buffers import Buffer, BufferPool, Lease, new_buffer
from glconv.webgpu.runtime.executor import Executor
from glconv.webgpu.runtime.losses import LossWatch
from glconv.webgpu.runtime.magnitudes import BufferSurvey, Scanner
from glconv.webgpu.runtime.pipelines import Pipelines

_KEPT_STAGING_BYTES = 64 * 2**20
# Uploads wait in the host's memory until the device has taken them, so a loop that never reads
# back must not run far ahead of it.
_MOST_PENDING_BYTES = 256 * 2**20
_MOST_DISPATCHES_IN_FLIGHT = 8192


class WgpuRuntime(Runtime):
    pool: BufferPool

    def __init__(self, profile: Profile, index: int) -> None:
        assert isinstance(profile, WebGpuProfile)
        self.profile = profile
        self.device = adapters.new_device(index, profile.features)
        info, limits = self.device.adapter.info, self.device.limits
        self.backend = info["backend_type"].lower()
        self.is_software = info["adapter_type"] == "CPU"
        self.driver = {
            "renderer": info["device"],
            "version": info["description"],
            "binding_bytes": limits["max-storage-buffer-binding-size"],
            "storage_buffers": limits["max-storage-buffers-per-shader-stage"],
            "workgroup_bytes": limits["max-compute-workgroup-storage-size"],
        }
        self.current = DeviceLock()
        self.watch = LossWatch(self.current)
        self._queue = native.Queue(self.device)
        self.pool = BufferPool(self.device, self._queue)
        self.pipelines = Pipelines(self.device)
        self._staging: Any = None
        self._pending_bytes = 0

    def load(self, plan: Plan) -> Executor:
        check_plan(plan, self.profile)
        assert isinstance(plan, WebGpuPlan)
        with self.watch:
            return Executor(self, plan)

    @cached_property
    def scanner(self) -> Scanner:
        return Scanner(self.device)

    def survey(self, plan: Plan) -> BufferSurvey:
        assert isinstance(plan, WebGpuPlan)
        return BufferSurvey(self, plan)

    def dispatch(self, commands: native.Commands) -> None:
        self._queue.add(commands)
        if self._queue.in_flight > _MOST_DISPATCHES_IN_FLIGHT:
            self.finish()

    def fill(self, buffer: Buffer, values: Array) -> None:
        self._queue.submit()  # what is waiting may still read the buffer's old contents
        self.device.queue.write_buffer(buffer.gpu, 0, values)
        self._pending_bytes += values.nbytes
        if self._pending_bytes > _MOST_PENDING_BYTES:
            self.finish()

    def write(self, values: Array, layout: Layout) -> Leases:
        layout = in_buffers(layout)
        is_copy = layout.is_flat and not layout.is_half and values.size == np.prod(layout.shape)
        parts = [np.ascontiguousarray(values, np.float32)] if is_copy else list(layout.pack(values))
        with self.current, self.watch:
            leases = tuple([self.pool.lease(layout.part_bytes) for _ in parts])
            for lease, part in zip(leases, parts, strict=True):
                self.fill(lease.storage, part)
            self.pool.trim()
        return leases

    def read(self, leases: Sequence[Lease], layout: Layout) -> Array:
        packed = np.empty((len(leases), *layout.packed_shape[1:]), in_buffers(layout).format.dtype)
        for lease, part in zip(leases, packed, strict=True):
            self.read_into(lease.storage, part)
        return packed

    def read_into(self, buffer: Buffer, values: Array) -> None:
        with self.current, self.watch:
            # It is put back only after a clean end, as an interrupt may leave it mapped.
            staging, self._staging = self._staging, None
            if staging is None or staging.size < values.nbytes:
                usage = wgpu.BufferUsage.MAP_READ | wgpu.BufferUsage.COPY_DST
                staging = new_buffer(self.device, values.nbytes, usage)
            self._queue.read(buffer.gpu, staging, values)
            self._pending_bytes = 0
            if staging.size <= _KEPT_STAGING_BYTES:
                self._staging = staging

    def finish(self) -> None:
        with self.watch:
            self._queue.finish()
        self._pending_bytes = 0

    def count_programs(self) -> int:
        return len(self.pipelines)

    def release(self) -> None:
        self.pipelines.clear()
        self._staging = None
        vars(self).pop("scanner", None)
        self.pool.free_all()
