"""Finds a thread's current GL context through each window system, so that it can be put back."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable
from ctypes import c_int, c_uint, c_void_p
from functools import cache, partial
from typing import Any, NamedTuple

EGL, GLX, OSMESA = "libEGL.so.1", "libGL.so.1", "libOSMesa.so.8"
_WGL, _CGL = "opengl32", "/System/Library/Frameworks/OpenGL.framework/OpenGL"
_EGL_DRAW, _EGL_READ = 0x3059, 0x305A
GL_UNSIGNED_BYTE = 0x1401
FUNCTION_TYPE = getattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE)


class Binding(NamedTuple):
    """The calls that make one context current on the calling thread, and that make none so."""

    bind: Callable[[], object]
    unbind: Callable[[], object]


@cache
def function(library: str, name: str, result: Any, *parameters: Any) -> Any:
    return FUNCTION_TYPE(result, *parameters)((name, ctypes.CDLL(library)))


@cache
def _is_installed(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _current_egl() -> Binding | None:
    if not (_is_installed(EGL) and (context := function(EGL, "eglGetCurrentContext", c_void_p)())):
        return None
    display = function(EGL, "eglGetCurrentDisplay", c_void_p)()
    draw, read = map(function(EGL, "eglGetCurrentSurface", c_void_p, c_int), (_EGL_DRAW, _EGL_READ))
    make = partial(function(EGL, "eglMakeCurrent", c_uint, *[c_void_p] * 4), display)
    return Binding(partial(make, draw, read, context), partial(make, None, None, None))


def _current_glx() -> Binding | None:
    if not (_is_installed(GLX) and (context := function(GLX, "glXGetCurrentContext", c_void_p)())):
        return None
    names = ("glXGetCurrentDisplay", "glXGetCurrentDrawable", "glXGetCurrentReadDrawable")
    display, draw, read = (function(GLX, name, c_void_p)() for name in names)
    make = partial(function(GLX, "glXMakeContextCurrent", c_int, *[c_void_p] * 4), display)
    return Binding(partial(make, draw, read, context), partial(make, None, None, None))


def _current_wgl() -> Binding | None:
    if not (context := function(_WGL, "wglGetCurrentContext", c_void_p)()):
        return None
    surface = function(_WGL, "wglGetCurrentDC", c_void_p)()
    make = function(_WGL, "wglMakeCurrent", c_int, c_void_p, c_void_p)
    return Binding(partial(make, surface, context), partial(make, None, None))


def _current_cgl() -> Binding | None:
    if not (context := function(_CGL, "CGLGetCurrentContext", c_void_p)()):
        return None
    make = function(_CGL, "CGLSetCurrentContext", c_int, c_void_p)
    return Binding(partial(make, context), partial(make, None))


def current_on_platform() -> Binding | None:
    """The context that is current through this platform's own window systems, if one is."""
    if sys.platform == "darwin":
        return _current_cgl()
    if sys.platform == "win32":
        return _current_wgl()
    return _current_egl() or _current_glx()


def osmesa_binding(context: Any, pixels: Any, width: Any, height: Any) -> Binding:
    make = function(OSMESA, "OSMesaMakeCurrent", c_int, c_void_p, c_void_p, c_uint, c_int, c_int)
    return Binding(
        partial(make, context, pixels, GL_UNSIGNED_BYTE, width, height),
        partial(make, None, None, 0, 0, 0),
    )


def current_osmesa() -> Binding | None:
    if not (context := function(OSMESA, "OSMesaGetCurrentContext", c_void_p)()):
        return None
    width, height, format, pixels = c_int(), c_int(), c_int(), c_void_p()
    outputs = map(ctypes.byref, (width, height, format, pixels))
    function(OSMESA, "OSMesaGetColorBuffer", c_int, *[c_void_p] * 5)(context, *outputs)
    return osmesa_binding(context, pixels, width, height)
