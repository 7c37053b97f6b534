"""The few calls that go straight to wgpu's C library.

wgpu-py's own wrappers cost more than a small dispatch does on the device, and wait for a mapped
buffer on another thread. This is the only module that touches their insides.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from wgpu.backends.wgpu_native import _api
from wgpu.backends.wgpu_native._ffi import ffi, lib

from glconv.arrays import Array
from glconv.errors import DeviceError

Command = tuple[Any, Any, int]
"""The handles of a pipeline and of a bind group, and a number of workgroups."""

_checked: Any = _api.libf
"""The same functions as `lib`, but these raise the errors that they cause."""
_NULL = ffi.NULL
_BOUNDS_CHECKS = 1


def handle(wrapper: Any) -> Any:
    return wrapper._internal


def counted_loops_module(device: Any, source: str) -> Any:
    """A shader module whose loops are known to end, so that wgpu adds no counter of its own.

    Browsers add none to such loops either. Its memory accesses are still checked.
    """
    text = ffi.new("char[]", code := source.encode())
    wgsl = ffi.new("WGPUShaderSourceWGSL *", {"code": (text, len(code))})
    wgsl.chain.sType = lib.WGPUSType_ShaderSourceWGSL
    chain = ffi.cast("WGPUChainedStruct *", wgsl)
    descriptor = ffi.new("WGPUShaderModuleDescriptor *", {"nextInChain": chain})
    module = _checked.wgpuDeviceCreateShaderModuleTrusted(
        handle(device), descriptor, _BOUNDS_CHECKS
    )
    return _api.GPUShaderModule("", module, device)


def _submit(device: Any, encoder: Any) -> None:
    commands = _checked.wgpuCommandEncoderFinish(encoder, _NULL)
    try:
        _checked.wgpuQueueSubmit(handle(device.queue), 1, [commands])
    finally:
        lib.wgpuCommandBufferRelease(commands)


def dispatch(device: Any, commands: Iterable[Command]) -> None:
    """Submit these dispatches as one pass."""
    set_pipeline = lib.wgpuComputePassEncoderSetPipeline
    set_bind_group = lib.wgpuComputePassEncoderSetBindGroup
    dispatch_workgroups = lib.wgpuComputePassEncoderDispatchWorkgroups
    encoder = lib.wgpuDeviceCreateCommandEncoder(handle(device), _NULL)
    try:
        compute = lib.wgpuCommandEncoderBeginComputePass(encoder, _NULL)
        try:
            for pipeline, bind_group, workgroups in commands:
                set_pipeline(compute, pipeline)
                set_bind_group(compute, 0, bind_group, 0, _NULL)
                dispatch_workgroups(compute, workgroups, 1, 1)
        finally:
            lib.wgpuComputePassEncoderEnd(compute)
            lib.wgpuComputePassEncoderRelease(compute)
        _submit(device, encoder)
    finally:
        lib.wgpuCommandEncoderRelease(encoder)


def wait(device: Any) -> None:
    _checked.wgpuDevicePoll(handle(device), True, _NULL)


class Reader:
    """Reads buffers back, through one that the host can map."""

    def __init__(self, device: Any) -> None:
        self._device = device
        self._results: list[Any] = []
        results = self._results
        self._callback = ffi.callback(
            "WGPUBufferMapCallback",
            lambda status, *_: results.append(status),
            onerror=lambda kind, error, trace: results.append(error),
        )
        fields = {"mode": lib.WGPUCallbackMode_AllowProcessEvents, "callback": self._callback}
        self._on_mapped = ffi.new("WGPUBufferMapCallbackInfo *", fields)

    def read(self, buffer: Any, staging: Any, into: Array) -> None:
        """Fill `into` from the start of `buffer`. If this raises, `staging` may stay mapped."""
        size, mappable = into.nbytes, handle(staging)
        encoder = lib.wgpuDeviceCreateCommandEncoder(handle(self._device), _NULL)
        try:
            lib.wgpuCommandEncoderCopyBufferToBuffer(encoder, handle(buffer), 0, mappable, 0, size)
            _submit(self._device, encoder)
        finally:
            lib.wgpuCommandEncoderRelease(encoder)
        try:
            lib.wgpuBufferMapAsync(mappable, lib.WGPUMapMode_Read, 0, size, self._on_mapped[0])
        finally:
            # The callback must have run before anything that it refers to can go.
            lib.wgpuDevicePoll(handle(self._device), True, _NULL)
        result = self._results[-1] if self._results else None
        self._results.clear()
        if isinstance(result, BaseException):  # Ctrl-C came during the callback
            raise result
        if result != lib.WGPUMapAsyncStatus_Success:
            raise DeviceError("the WebGPU device is lost, and its buffers cannot be read")
        mapped = ffi.buffer(lib.wgpuBufferGetConstMappedRange(mappable, 0, size), size)
        into[...] = np.frombuffer(mapped, into.dtype).reshape(into.shape)
        lib.wgpuBufferUnmap(mappable)
