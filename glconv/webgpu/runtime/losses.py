"""Tells a lost device from the other faults that wgpu reports."""

from __future__ import annotations

from types import TracebackType

import wgpu

from glconv.errors import DeviceError, Error
from glconv.target.lock import DeviceLock


class LossWatch:
    """Inside `with watch`, the driver's errors become a `DeviceError`.

    A lost device is closed too, so that the next call by its profile's name gets a new one.
    """

    def __init__(self, lock: DeviceLock) -> None:
        self._lock = lock

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if isinstance(error, wgpu.GPUError | Error) and "device is lost" in str(error):
            self._lock.is_closed = True
            raise DeviceError(
                "the WebGPU device is lost, and its tensors and models with it: make them again"
            ) from error
        if isinstance(error, wgpu.GPUError):
            raise DeviceError(f"the WebGPU driver refused a call: {error.message}") from error
