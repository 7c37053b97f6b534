"""Finds an adapter, and makes a device of it."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Sequence
from functools import cache
from typing import Any

import wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras

from glconv.errors import DeviceError
from glconv.target.forks import note_driver_started, refuse_if_forked

_BEST_FIRST = ("DiscreteGPU", "IntegratedGPU", "Unknown", "CPU")


@cache
def _adapters() -> list[Any]:
    # Mesa's Vulkan driver looks for a Wayland display, and complains if this is not set.
    os.environ.setdefault("XDG_RUNTIME_DIR", tempfile.gettempdir())
    # wgpu's OpenGL back end is unlike a browser's WebGPU, and would disturb WebGL's contexts.
    with contextlib.suppress(RuntimeError):  # the program has started wgpu by itself
        set_instance_extras(backends=["Primary"])
    found = [a for a in wgpu.gpu.enumerate_adapters_sync() if a.info["backend_type"] != "OpenGL"]
    note_driver_started()
    return sorted(found, key=lambda adapter: _BEST_FIRST.index(adapter.info["adapter_type"]))


def new_device(index: int, features: Sequence[str]) -> Any:
    """A device with all that its adapter allows. A profile's limits are checked on each plan."""
    refuse_if_forked()
    adapters = _adapters()
    if not adapters:
        raise DeviceError(
            "WebGPU has no adapter here. Without a GPU, install Mesa's software driver: on Debian "
            "or Ubuntu, `apt install mesa-vulkan-drivers libvulkan1`"
        )
    if index >= len(adapters):
        names = ", ".join(adapter.info["device"] for adapter in adapters)
        raise DeviceError(f"there is no WebGPU adapter {index}: this machine has {names}")
    if missing := set(features) - set(adapters[index].features):
        raise DeviceError(
            f"the WebGPU adapter {adapters[index].info['device']} lacks {', '.join(missing)}: "
            'use the profile "webgpu", or another adapter with index='
        )
    try:
        return adapters[index].request_device_sync(required_features=features)
    except (RuntimeError, wgpu.GPUError) as error:
        raise DeviceError(f"cannot make a WebGPU device: {error}") from error
