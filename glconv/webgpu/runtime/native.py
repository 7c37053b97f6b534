"""The few calls that go straight to wgpu's C library.

wgpu-py's own wrappers cost more than a small dispatch does on the device, and wait for a mapped
buffer on another thread. This is the only module that touches their insides.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from wgpu import GPUError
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
_SMALLEST_BATCH, _LARGEST_BATCH = 4, 64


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


class Commands(NamedTuple):
    dispatches: Sequence[Command]
    owners: object
    """Whatever keeps their handles alive."""


class Queue:
    """Submits dispatches in batches, and reads buffers back.

    A submission takes both the host and the GPU as long as ten small dispatches. So while the
    caller keeps adding work, ever more of it waits for the next one. Call `submit` before anything
    else touches a buffer.
    """

    def __init__(self, device: Any) -> None:
        self._device = device
        self._waiting: list[Commands] = []
        self.in_flight = 0
        """How many dispatches were submitted since the device was last known to be idle."""
        self._results: list[Any] = []
        results = self._results
        self._callback = ffi.callback(
            "WGPUBufferMapCallback",
            lambda status, *_: results.append(status),
            onerror=lambda kind, error, trace: results.append(error),
        )
        fields = {"mode": lib.WGPUCallbackMode_AllowProcessEvents, "callback": self._callback}
        self._on_mapped = ffi.new("WGPUBufferMapCallbackInfo *", fields)

    def add(self, commands: Commands) -> None:
        self._waiting.append(commands)
        waiting = sum([len(commands.dispatches) for commands in self._waiting])
        if waiting >= min(max(self.in_flight, _SMALLEST_BATCH), _LARGEST_BATCH):
            self.submit()

    def submit(self) -> None:
        if self._waiting:
            self._submit(None)

    def _submit(self, copy: tuple[Any, ...] | None) -> None:
        """Submit what is waiting, and then a copy with these arguments."""
        waiting, queue = self._waiting, handle(self._device.queue)
        encoder = lib.wgpuDeviceCreateCommandEncoder(handle(self._device), _NULL)
        try:
            if waiting:
                self._encode(encoder)
            if copy:
                lib.wgpuCommandEncoderCopyBufferToBuffer(encoder, *copy)
            encoded = _checked.wgpuCommandEncoderFinish(encoder, _NULL)
        except GPUError as error:
            self._waiting = []
            raise DeviceError(f"the WebGPU driver refused a pass: {error.message}") from error
        finally:
            lib.wgpuCommandEncoderRelease(encoder)
        try:
            # Python looks for Ctrl-C only around calls, so none comes between these two lines.
            self._waiting = []
            lib.wgpuQueueSubmit(queue, 1, [encoded])
        finally:
            lib.wgpuCommandBufferRelease(encoded)

    def _encode(self, encoder: Any) -> None:
        set_pipeline = lib.wgpuComputePassEncoderSetPipeline
        set_bind_group = lib.wgpuComputePassEncoderSetBindGroup
        dispatch_workgroups = lib.wgpuComputePassEncoderDispatchWorkgroups
        compute = lib.wgpuCommandEncoderBeginComputePass(encoder, _NULL)
        try:
            for dispatches, _ in self._waiting:
                for pipeline, bind_group, workgroups in dispatches:
                    set_pipeline(compute, pipeline)
                    set_bind_group(compute, 0, bind_group, 0, _NULL)
                    dispatch_workgroups(compute, workgroups, 1, 1)
                self.in_flight += len(dispatches)
        finally:
            lib.wgpuComputePassEncoderEnd(compute)
            lib.wgpuComputePassEncoderRelease(compute)

    def finish(self) -> None:
        self._submit(None)  # uploads start only with a submission, even an empty one
        _checked.wgpuDevicePoll(handle(self._device), True, _NULL)
        self.in_flight = 0

    def read(self, buffer: Any, staging: Any, into: Array) -> None:
        """Fill `into` from the start of `buffer`. If this raises, `staging` may stay mapped."""
        size, mappable = into.nbytes, handle(staging)
        self._submit((handle(buffer), 0, mappable, 0, size))
        try:
            lib.wgpuBufferMapAsync(mappable, lib.WGPUMapMode_Read, 0, size, self._on_mapped[0])
        finally:
            # The callback must have run before anything that it refers to can go.
            lib.wgpuDevicePoll(handle(self._device), True, _NULL)
        self.in_flight = 0
        result = self._results[-1] if self._results else None
        self._results.clear()
        if isinstance(result, BaseException):  # Ctrl-C came during the callback
            raise result
        if result != lib.WGPUMapAsyncStatus_Success:
            raise DeviceError("the WebGPU device is lost, and its buffers cannot be read")
        mapped = ffi.buffer(lib.wgpuBufferGetConstMappedRange(mappable, 0, size), size)
        into[...] = np.frombuffer(mapped, into.dtype).reshape(into.shape)
        lib.wgpuBufferUnmap(mappable)
