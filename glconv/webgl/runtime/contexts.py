"""Makes GL contexts, and switches to one without disturbing another library's."""

from __future__ import annotations

import ctypes
import os
import sys
import threading
from collections.abc import Callable
from ctypes import c_char_p, c_int, c_uint, c_void_p
from functools import cache, partial
from typing import Any

import moderngl

from glconv.errors import ArgumentError, DeviceError

Restore = Callable[[], object] | None
"""Makes current again the context that was so before, if any was."""

_EGL_DRAW, _EGL_READ = 0x3059, 0x305A
_GL_RGBA, _GL_UNSIGNED_BYTE = 0x1908, 0x1401
_OSMESA_CORE_33 = (0x22, _GL_RGBA, 0x30, 0, 0x33, 0x34, 0x36, 3, 0x37, 3, 0)
_ADVICE = {
    "egl": "on Debian or Ubuntu, `apt install libegl1 libgl1 libgl1-mesa-dri`",
    "osmesa": "on Debian or Ubuntu, `apt install libosmesa6`",
    "native": "it needs a display, or a graphics driver with OpenGL 3.3",
}


class _Process:
    """What this process has done that limits what it can do."""

    lock = threading.Lock()
    backend: str | None = None
    is_forked = False


def _after_fork() -> None:
    _Process.is_forked = _Process.backend is not None
    _Process.lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def is_forked() -> bool:
    return _Process.is_forked


def refuse_if_forked() -> None:
    if _Process.is_forked:
        raise DeviceError(
            "this process was forked after GL had started, and GL would hang in it: "
            "start workers with multiprocessing.get_context('spawn')"
        )


@cache
def _function(library: str, name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.CFUNCTYPE(result, *parameters)((name, ctypes.CDLL(library)))


class Context:
    """A context from glcontext, which is the platform's own unless `settings` say otherwise."""

    def __init__(self, **settings: Any) -> None:
        restore = self._set_aside()
        try:
            self.gl: Any = self._create(settings)
            self._detach()
        finally:
            if restore:
                restore()

    def _create(self, settings: dict[str, Any]) -> Any:
        return moderngl.create_context(standalone=True, **settings)

    def _set_aside(self) -> Restore:
        return None  # glcontext does this itself for the platforms' own contexts

    def _attach(self) -> None:
        self.gl.mglo.__enter__()

    def _detach(self) -> None:
        self.gl.mglo.__exit__(None, None, None)

    def enter(self) -> Restore:
        restore = self._set_aside()
        self._attach()
        return restore

    def leave(self, restore: Restore) -> None:
        self._detach()
        if restore:
            restore()

    def function(self, name: str, *parameters: Any) -> Any:
        """A GL call that moderngl lacks."""
        prototype = getattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE)(None, *parameters)
        return prototype(self.gl.mglo._context.load_opengl_function(name))

    def release(self) -> None:
        if not is_forked():
            self.gl.release()


class EglContext(Context):
    def __init__(self, index: int) -> None:
        self._egl_context = _function("libEGL.so.1", "eglGetCurrentContext", c_void_p)
        self._glx_context = _function("libGL.so.1", "glXGetCurrentContext", c_void_p)
        # Naming the libraries saves the search for them, which starts subprocesses.
        super().__init__(
            backend="egl", device_index=index, libegl="libEGL.so.1", libgl="libGL.so.1"
        )

    def _set_aside(self) -> Restore:
        if context := self._egl_context():
            call = partial(_function, "libEGL.so.1")
            display = call("eglGetCurrentDisplay", c_void_p)()
            draw, read = map(call("eglGetCurrentSurface", c_void_p, c_int), (_EGL_DRAW, _EGL_READ))
            make_current = call("eglMakeCurrent", c_uint, *[c_void_p] * 4)
        elif context := self._glx_context():
            call = partial(_function, "libGL.so.1")
            names = ("glXGetCurrentDisplay", "glXGetCurrentDrawable", "glXGetCurrentReadDrawable")
            display, draw, read = (call(name, c_void_p)() for name in names)
            make_current = call("glXMakeContextCurrent", c_int, *[c_void_p] * 4)
        else:
            return None
        make_current(display, None, None, None)
        return partial(make_current, display, draw, read, context)


class OsMesaContext(Context):
    """glcontext has no OSMesa back end, so this class is moderngl's function loader too."""

    def __init__(self) -> None:
        self._call = partial(_function, "libOSMesa.so.8")
        self._bind = self._call(
            "OSMesaMakeCurrent", c_int, c_void_p, c_void_p, c_uint, c_int, c_int
        )
        self._current = self._call("OSMesaGetCurrentContext", c_void_p)
        self._pixel = ctypes.create_string_buffer(4)
        super().__init__()

    def _create(self, settings: dict[str, Any]) -> Any:
        create = self._call("OSMesaCreateContextAttribs", c_void_p, c_void_p, c_void_p)
        self._handle = create((c_int * len(_OSMESA_CORE_33))(*_OSMESA_CORE_33), None)
        if not self._handle:
            raise OSError("OSMesa has no OpenGL 3.3 context")
        self._attach()
        moderngl.init_context(self)
        return moderngl.get_context()

    def load_opengl_function(self, name: str) -> int:
        return self._call("OSMesaGetProcAddress", c_void_p, c_char_p)(name.encode()) or 0

    def _set_aside(self) -> Restore:
        if not (context := self._current()):
            return None
        width, height, format, pixels = c_int(), c_int(), c_int(), c_void_p()
        outputs = map(ctypes.byref, (width, height, format, pixels))
        self._call("OSMesaGetColorBuffer", c_int, *[c_void_p] * 5)(context, *outputs)
        return partial(self._bind, context, pixels, _GL_UNSIGNED_BYTE, width, height)

    def _attach(self) -> None:
        self._bind(self._handle, self._pixel, _GL_UNSIGNED_BYTE, 1, 1)

    def _detach(self) -> None:
        self._bind(None, None, 0, 0, 0)

    def release(self) -> None:
        if not is_forked() and self._handle:
            self._call("OSMesaDestroyContext", None, c_void_p)(self._handle)
            self._handle = None


_BACKENDS: dict[str, Callable[[int], Context]] = {
    "egl": EglContext,
    "osmesa": lambda index: OsMesaContext(),
    "native": lambda index: Context(),
}


def create(backend: str | None, index: int) -> tuple[str, Context]:
    """A context that is not current, and the back end that made it."""
    if backend not in (None, *_BACKENDS):
        raise ArgumentError(f"backend must be one of {', '.join(_BACKENDS)}, not {backend!r}")
    if index and backend not in (None, "egl"):
        raise ArgumentError(f"only EGL chooses a GPU by index, not backend={backend!r}")
    refuse_if_forked()
    with _Process.lock:
        backend = backend or ("egl" if index else _Process.backend)
        if _Process.backend and (backend == "osmesa") != (_Process.backend == "osmesa"):
            raise DeviceError(
                f"this process uses {_Process.backend} already, and cannot use {backend} beside it"
            )
        usual = ["egl", "osmesa"] if sys.platform == "linux" else ["native"]
        failures = []
        for name in [backend] if backend else usual:
            # moderngl would hand our context to the next library that asks it for the current one.
            store: Any = vars(moderngl)["_store"]
            theirs = store.default_context
            try:
                context = _BACKENDS[name](index)
            except Exception as error:  # glcontext raises nothing more specific
                device = f" device {index}" if name == "egl" else ""
                failures.append(f"  {name}{device}: {error} ({_ADVICE[name]})")
            else:
                _Process.backend = name
                return name, context
            finally:
                store.default_context = theirs
    raise DeviceError("\n".join(["cannot make an OpenGL context. Tried:", *failures]))
