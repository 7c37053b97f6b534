"""A device of any target, and the plans that are loaded on it."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from glconv.caches import LruCache
from glconv.engine.half_range import RangeWatch
from glconv.engine.targets import as_profile, target_of
from glconv.errors import ArgumentError, ArgumentTypeError
from glconv.schedule.tuning import is_gpu
from glconv.target.forks import refuse_if_forked
from glconv.target.plan import Plan
from glconv.target.profile import Profile, ProfileLike
from glconv.target.runtime import Leases, Observer

_CACHED_PLANS = 128


class Stats(NamedTuple):
    """On WebGPU, the textures are buffers and the draws are dispatches."""

    textures: int
    texture_bytes: int
    programs: int
    draws: int
    """The number of draws since the device was made, without the emulator's own."""


class Device:
    """A device to compile for, and a stand-in for it on this machine's driver.

    `profile` is a name, a `Profile`, or the path of a capability report. For WebGL, `backend` is
    "egl", "osmesa" or "native"; by default it is the first that works. `index` picks an EGL device
    or a WebGPU adapter. `desktop_glsl` respells shaders as GLSL 3.30, which is the default where a
    driver needs it.

    A device keeps the plans of its last 128 single ops, and up to 192 MiB of spare memory, which
    `stats()` frees. It makes its context current for each call, and then puts back the one before.
    That costs tens of microseconds, which `with device.current:` saves over many small calls. One
    process can use only one of EGL and OSMesa.
    """

    def __init__(
        self,
        profile: ProfileLike = "webgl2",
        *,
        backend: str | None = None,
        index: int = 0,
        desktop_glsl: bool | None = None,
    ) -> None:
        self.profile = as_profile(profile)
        if not isinstance(index, int) or index < 0:
            raise ArgumentError(f"index counts devices from 0, and cannot be {index!r}")
        self.runtime = target_of(self.profile).runtime(self.profile, backend, index, desktop_glsl)
        self.backend = self.runtime.backend
        self.driver = self.runtime.driver
        """The host driver's name, version and limits."""
        self.current = self.runtime.current
        """Inside `with device.current`, one thread has the device, and its context is current."""
        self.plans: LruCache[Any] = LruCache(_CACHED_PLANS)
        """The loaded plans of single ops and of layout conversions."""

    @property
    def renderer(self) -> str:
        return str(self.driver["renderer"])

    def finish(self) -> None:
        """Wait until all that was asked of the device is done."""
        with self.current:
            self.runtime.finish()

    def stats(self) -> Stats:
        """What the device holds. It first frees the spare memory that it keeps for reuse."""
        runtime, pool = self.runtime, self.runtime.pool
        if self.current.is_closed:
            return Stats(0, 0, 0, runtime.passes)
        with self.current:
            programs = runtime.count_programs()
            pool.trim(keep_spares=False)
            return Stats(pool.count, pool.nbytes, programs, runtime.passes)

    def close(self) -> None:
        """Free the device, with all its memory and programs."""
        self.current.close_device(self.runtime.release)
        self.plans.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise ArgumentTypeError(
            "a Device, and what lives on it, cannot be pickled or copied: "
            "pass arrays and profiles instead"
        )

    def __repr__(self) -> str:
        return f"Device({self.profile.name!r} on {self.renderer}, {self.backend})"


class LoadedPlan:
    """A plan that the device's profile accepts, with its programs compiled and weights uploaded."""

    def __init__(self, device: Device, plan: Plan) -> None:
        self.device = device
        self.plan = plan
        self._executable = device.runtime.load(plan)
        has_halves = any(step.layout.is_half for step in plan.passes)
        self._watch = RangeWatch(device.runtime, plan, self._executable) if has_halves else None

    def run(
        self, inputs: Sequence[Leases], observer: Observer | None = None, check: bool = True
    ) -> list[Leases]:
        """With `check`, it raises `PrecisionError` if the range of half floats ruins an output."""
        if check and self._watch:
            return self._watch.run(inputs, observer)
        return self._executable.run(inputs, observer)


DeviceLike = Device | ProfileLike | None

_shared: dict[Profile, Device] = {}
_shared_lock = threading.Lock()


def profile_of(device: DeviceLike) -> Profile:
    """The profile that `device` has or stands for. This starts no driver."""
    if isinstance(device, Device):
        return device.profile
    return as_profile("webgl2" if device is None else device)


def expects_gpu(device: DeviceLike) -> bool:
    """Whether `device` runs on a GPU. If it has not started, this is a guess."""
    started = device if isinstance(device, Device) else _shared.get(profile_of(device))
    if started:
        return is_gpu(started.renderer)
    return sys.platform != "linux" or any(map(os.path.exists, ("/dev/dri", "/dev/nvidiactl")))


def as_device(device: DeviceLike) -> Device:
    """`device` itself, or the process's shared device for a profile (by default, webgl2)."""
    if isinstance(device, Device):
        return device
    profile = profile_of(device)
    refuse_if_forked()
    with _shared_lock:
        if profile not in _shared or _shared[profile].current.is_closed:
            _shared[profile] = Device(profile)
        return _shared[profile]
