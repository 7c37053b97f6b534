"""Makes GL contexts, and switches to one without disturbing another library's."""

from __future__ import annotations

import ctypes
import sys
import threading
from collections.abc import Callable
from ctypes import c_char_p, c_int, c_void_p
from typing import Any

import moderngl

from glconv.errors import ArgumentError, DeviceError
from glconv.target import forks
from glconv.webgl.runtime import bindings
from glconv.webgl.runtime.bindings import OSMESA, Binding

_GL_RGBA = 0x1908
_OSMESA_CORE_33 = (0x22, _GL_RGBA, 0x30, 0, 0x33, 0x34, 0x36, 3, 0x37, 3, 0)
_ADVICE = {
    "egl": "on Debian or Ubuntu, `apt install libegl1 libgl1 libgl1-mesa-dri`",
    "osmesa": "on Debian or Ubuntu, `apt install libosmesa6`",
    "native": "it needs a display, or a graphics driver with OpenGL 3.3",
}


class _Process:
    """The back end that this process uses, as OSMesa cannot work beside the others."""

    lock = threading.Lock()
    backend: str | None = None


class Switch:
    """A move from the context that was current, if any was, to one of ours and back."""

    def __init__(self, ours: Binding, theirs: Binding | None) -> None:
        self._ours, self._theirs = ours, theirs

    def enter(self) -> None:
        if self._theirs:
            self._theirs.unbind()  # EGL and GLX each refuse while the other has a context current
        self._ours.bind()

    def leave(self) -> None:
        self._ours.unbind()
        if self._theirs:
            self._theirs.bind()


class Context:
    """A context from glcontext, which is the platform's own unless `settings` say otherwise.

    glcontext's own switching is not used: it remembers only one earlier context, and none at all
    from before the new one was made.
    """

    def __init__(self, **settings: Any) -> None:
        theirs = self._current()
        try:
            if theirs:
                theirs.unbind()
            self.gl: Any = self._create(settings)
            if (ours := self._current()) is None:
                raise OSError("the new context did not become current")
            self._binding = ours
            ours.unbind()
        finally:
            if theirs:
                theirs.bind()

    def _create(self, settings: dict[str, Any]) -> Any:
        return moderngl.create_context(standalone=True, **settings)

    def _destroy(self) -> None:
        self.gl.release()

    def _current(self) -> Binding | None:
        return bindings.current_on_platform()

    def new_switch(self) -> Switch:
        return Switch(self._binding, self._current())

    def function(self, name: str, *parameters: Any) -> Any:
        """A GL call that moderngl lacks."""
        address = self.gl.mglo._context.load_opengl_function(name)
        return bindings.FUNCTION_TYPE(None, *parameters)(address)

    def release(self) -> None:
        if forks.is_forked():
            return
        theirs = self._current()
        try:
            self._destroy()  # a platform's own back end also unbinds whatever is current
        finally:
            if theirs:
                theirs.bind()


class OsMesaContext(Context):
    """glcontext has no OSMesa back end, so this class is moderngl's function loader too."""

    def _create(self, settings: dict[str, Any]) -> Any:
        create = bindings.function(OSMESA, "OSMesaCreateContextAttribs", *[c_void_p] * 3)
        self._handle = create((c_int * len(_OSMESA_CORE_33))(*_OSMESA_CORE_33), None)
        if not self._handle:
            raise OSError("OSMesa has no OpenGL 3.3 context")
        self._pixel = ctypes.create_string_buffer(4)
        bindings.osmesa_binding(self._handle, self._pixel, 1, 1).bind()
        moderngl.init_context(self)
        return moderngl.get_context()

    def _destroy(self) -> None:
        if self._handle:
            bindings.function(OSMESA, "OSMesaDestroyContext", None, c_void_p)(self._handle)
            self._handle = None

    def _current(self) -> Binding | None:
        return bindings.current_osmesa()

    def load_opengl_function(self, name: str) -> int:
        find = bindings.function(OSMESA, "OSMesaGetProcAddress", c_void_p, c_char_p)
        return find(name.encode()) or 0


def _egl_context(index: int) -> Context:
    # Naming the libraries saves the search for them, which starts subprocesses.
    return Context(backend="egl", device_index=index, libegl=bindings.EGL, libgl=bindings.GLX)


_BACKENDS: dict[str, Callable[[int], Context]] = {
    "egl": _egl_context,
    "osmesa": lambda index: OsMesaContext(),
    "native": lambda index: Context(),
}


def create(backend: str | None, index: int) -> tuple[str, Context]:
    """Make a context that is not yet current. Returns its back end's name, and the context."""
    if backend not in (None, *_BACKENDS):
        raise ArgumentError(f"backend must be one of {', '.join(_BACKENDS)}, not {backend!r}")
    if index and backend not in (None, "egl"):
        raise ArgumentError(f"only EGL chooses a GPU by index, not backend={backend!r}")
    forks.refuse_if_forked()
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
                forks.note_driver_started()
                return name, context
            finally:
                store.default_context = theirs
    raise DeviceError("\n".join(["cannot make an OpenGL context. Tried:", *failures]))
