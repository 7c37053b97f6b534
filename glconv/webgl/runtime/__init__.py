"""Runs Plans on a GL driver. It knows nothing of operators, and alone imports moderngl."""

from glconv.webgl.runtime.device import Device, DeviceLike, Stats, as_device, profile_of
from glconv.webgl.runtime.executor import LoadedPlan
from glconv.webgl.runtime.textures import Lease

__all__ = ["Device", "DeviceLike", "Lease", "LoadedPlan", "Stats", "as_device", "profile_of"]
