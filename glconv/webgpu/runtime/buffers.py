"""Buffers, and the pool that lends them out."""

from __future__ import annotations

import itertools
from typing import Any

import wgpu

from glconv.errors import DeviceError
from glconv.target import pool
from glconv.webgpu.runtime.native import Queue

_USAGE = (
    wgpu.BufferUsage.STORAGE
    | wgpu.BufferUsage.UNIFORM
    | wgpu.BufferUsage.COPY_SRC
    | wgpu.BufferUsage.COPY_DST
)
_serials = itertools.count()


def new_buffer(device: Any, size: int, usage: int = _USAGE) -> Any:
    try:
        return device.create_buffer(size=size, usage=usage)
    except wgpu.GPUError as error:
        raise DeviceError(f"cannot allocate a buffer of {size / 2**20:.0f} MiB: {error}") from error


class Buffer:
    def __init__(self, device: Any, size: int) -> None:
        self.spec = self.nbytes = size
        self.gpu = new_buffer(device, size)
        self.serial = next(_serials)
        """No other buffer ever has this number, so bind groups are cached by it."""


Lease = pool.Lease[Buffer]


class BufferPool(pool.Pool[int, Buffer]):
    """All the buffers of one device, by their sizes in bytes."""

    def __init__(self, device: Any, queue: Queue) -> None:
        super().__init__()
        self._queue = queue
        self._device = device

    def _allocate(self, spec: int) -> Buffer:
        return Buffer(self._device, spec)

    def _free(self, storage: Buffer) -> None:
        self._queue.submit()  # what is waiting may still use it
        storage.gpu.destroy()
