"""A GL context that behaves as the device of a profile."""

from __future__ import annotations

import sys
import threading
import weakref
from typing import Any, NamedTuple, Self

import moderngl

from glconv.caches import LruCache
from glconv.errors import ArgumentError, ArgumentTypeError
from glconv.target.forks import refuse_if_forked
from glconv.target.lock import DeviceLock
from glconv.webgl.profiles import Profile, ProfileLike, as_profile
from glconv.webgl.runtime import contexts
from glconv.webgl.runtime.programs import Programs
from glconv.webgl.runtime.textures import TexturePool

_CACHED_PLANS = 128


class Stats(NamedTuple):
    textures: int
    texture_bytes: int
    programs: int
    draws: int
    """The number of draws since the device was made, without the emulator's own."""


class Device:
    """A device to compile for, and a stand-in for it on this machine's GL driver.

    `profile` is a name, a `Profile`, or the path of a capability report. `backend` is "egl",
    "osmesa" or "native"; by default it is the first that works. `index` picks an EGL device.
    `desktop_glsl` respells shaders as GLSL 3.30, which is the default where a driver needs it.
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
            raise ArgumentError(f"index counts EGL devices from 0, and cannot be {index!r}")
        self.backend, context = contexts.create(backend, index)
        self._release = weakref.finalize(self, context.release)
        self._release.atexit = False
        self.current = DeviceLock(context.new_switch)
        """Inside `with device.current`, one thread has the device, and its context is current."""
        self.gl = context.gl
        self.draws = 0
        self.plans: LruCache[Any] = LruCache(_CACHED_PLANS)
        """The loaded plans of single ops and of layout conversions."""
        with self.current:
            self.driver = _describe(self.gl)
            """The host driver's name, version and limits."""
            if desktop_glsl is None:
                has_es = "GL_ARB_ES3_compatibility" in self.gl.extensions
                desktop_glsl = sys.platform == "darwin" or not has_es
            self.pool = TexturePool(context)
            self.programs = Programs(self.gl, desktop_glsl)
            self.flush = context.function("glFlush")
            self.samples = self.gl.query(samples=True)
            self.gl.blend_func = moderngl.ONE, moderngl.ONE

    @property
    def renderer(self) -> str:
        return str(self.driver["renderer"])

    def finish(self) -> None:
        """Wait until all that was drawn is done."""
        with self.current:
            self.gl.finish()

    def stats(self) -> Stats:
        """What the device holds. It first frees the spare textures that it keeps for reuse."""
        if self.current.is_closed:
            return Stats(0, 0, 0, self.draws)
        with self.current:
            self.pool.trim(keep_spares=False)
            self.programs.trim()
            return Stats(self.pool.count, self.pool.nbytes, self.programs.count, self.draws)

    def close(self) -> None:
        """Free the context, with all its textures and programs."""
        self.current.close_device(self._release)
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


def _describe(gl: Any) -> dict[str, str | int]:
    keys = {
        "renderer": "GL_RENDERER",
        "version": "GL_VERSION",
        "max_texture_size": "GL_MAX_TEXTURE_SIZE",
        "texture_units": "GL_MAX_TEXTURE_IMAGE_UNITS",
        "draw_buffers": "GL_MAX_DRAW_BUFFERS",
    }
    return {name: gl.info[key] for name, key in keys.items()}


DeviceLike = Device | ProfileLike | None

_shared: dict[Profile, Device] = {}
_shared_lock = threading.Lock()


def profile_of(device: DeviceLike) -> Profile:
    """The profile that `device` has or stands for. This makes no context."""
    if isinstance(device, Device):
        return device.profile
    return as_profile("webgl2" if device is None else device)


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
