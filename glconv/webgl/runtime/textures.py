"""Textures, and the pool that lends them out. Python's reference counts say when one is free."""

from __future__ import annotations

import weakref
from collections import deque
from ctypes import c_int, c_uint
from typing import Any

import moderngl
import numpy as np

from glconv.arrays import Array
from glconv.errors import DeviceError
from glconv.webgl import plan
from glconv.webgl.formats import FORMATS
from glconv.webgl.runtime.contexts import Context

Spec = tuple[int, int, int, str]
"""Width, height, layers, and the name of the format."""

_MODERNGL_TYPES = {"rgba32f": "f4", "rgba16f": "f2", "rgba32ui": "u4", "rgba8": "f1"}
_GL_FRAMEBUFFER, _GL_COLOR_ATTACHMENT0 = 0x8D40, 0x8CE0
_MAX_SPARE_BYTES = 192 * 2**20
_MAX_SPARES = 96


def spec_of(texture: plan.Texture) -> Spec:
    return texture.width, texture.height, texture.layers, texture.format.name


def check_errors(gl: Any, doing: str) -> None:
    """moderngl raises nothing for most GL errors."""
    if (error := gl.error) != "GL_NO_ERROR":
        gl.clear_errors()
        raise DeviceError(f"the GL driver reported {error} while {doing}")


class Texture:
    """A GL texture, and the framebuffers that draw to it."""

    def __init__(self, pool: Pool, spec: Spec) -> None:
        width, height, layers, name = self.spec = spec
        self.format = FORMATS[name]
        self.nbytes = width * height * layers * self.format.pixel_bytes
        self.framebuffers: dict[int, Any] = {}
        """By the number of layers attached."""
        if layers == 1:
            self.gl = pool.gl.texture((width, height), 4, dtype=_MODERNGL_TYPES[name])
        else:
            self.gl = pool.gl.texture_array((width, height, layers), 4, dtype=_MODERNGL_TYPES[name])
        self.gl.filter = moderngl.NEAREST, moderngl.NEAREST
        self.gl.repeat_x = self.gl.repeat_y = False

    def write(self, texels: Array) -> None:
        self.gl.write(texels)

    def read(self) -> Array:
        """All its texels, as (layer, row, column, lane)."""
        width, height, layers, _ = self.spec
        texels = np.empty((layers, height, width // self.format.spread, 4), self.format.dtype)
        self.gl.read_into(texels)
        return texels


class Lease:
    """The use of a texture, which goes back to its pool with the last reference."""

    __slots__ = ("__weakref__", "_returned", "texture")

    def __init__(self, texture: Texture, returned: deque[Texture]) -> None:
        self.texture = texture
        self._returned = returned

    def __del__(self) -> None:
        # No GL here: this runs on any thread, under any context.
        self._returned.append(self.texture)


class Pool:
    """All the textures of one context. Its methods need that context to be current."""

    def __init__(self, context: Context) -> None:
        self.gl = context.gl
        self.count = self.nbytes = 0
        self._attach_layer = context.function(
            "glFramebufferTextureLayer", c_uint, c_uint, c_uint, c_int, c_int
        )
        self._returned: deque[Texture] = deque()
        self._spare: dict[Spec, list[Texture]] = {}
        self._spare_count = self._spare_bytes = 0
        self._constants: weakref.WeakValueDictionary[str, Lease] = weakref.WeakValueDictionary()
        self._stand_in = self.gl.renderbuffer((1, 1))
        self._idle = self.gl.framebuffer(self._stand_in)
        self._idle.use()

    def lease(self, spec: Spec) -> Lease:
        """A texture whose contents are arbitrary."""
        self._collect()
        texture = self._take(spec) if spec in self._spare else self._create(spec)
        return Lease(texture, self._returned)

    def constant(self, texture: plan.Texture) -> Lease:
        """A texture with a constant's data, shared by all plans that have it."""
        assert texture.data is not None
        if (lease := self._constants.get(texture.digest or "")) is None:
            lease = self.lease(spec_of(texture))
            lease.texture.write(texture.data)
            if texture.digest:
                self._constants[texture.digest] = lease
        return lease

    def framebuffer(self, texture: Texture, layers: int) -> Any:
        if layers not in texture.framebuffers:
            if texture.spec[2] == 1:
                framebuffer = self.gl.framebuffer(texture.gl)
            else:
                # moderngl cannot attach single layers, so they replace a stand-in.
                framebuffer = self.gl.framebuffer([self._stand_in] * layers)
                framebuffer.use()
                for layer in range(layers):
                    attachment = _GL_COLOR_ATTACHMENT0 + layer
                    self._attach_layer(_GL_FRAMEBUFFER, attachment, texture.gl.glo, 0, layer)
            texture.framebuffers[layers] = framebuffer
        return texture.framebuffers[layers]

    def trim(self, keep_spares: bool = True) -> None:
        """Delete the spare textures that are too many, those unused for longest first."""
        self._collect()
        most, most_bytes = (_MAX_SPARES, _MAX_SPARE_BYTES) if keep_spares else (0, 0)
        while self._spare_count > most or self._spare_bytes > most_bytes:
            self._delete(self._take(next(iter(self._spare))))

    def _collect(self) -> None:
        while self._returned:
            texture = self._returned.popleft()
            self._spare[texture.spec] = [*self._spare.pop(texture.spec, ()), texture]
            self._spare_count += 1
            self._spare_bytes += texture.nbytes

    def _take(self, spec: Spec) -> Texture:
        texture = self._spare[spec].pop()
        if not self._spare[spec]:
            del self._spare[spec]
        self._spare_count -= 1
        self._spare_bytes -= texture.nbytes
        return texture

    def _create(self, spec: Spec) -> Texture:
        texture = Texture(self, spec)
        self.count += 1
        self.nbytes += texture.nbytes
        try:
            check_errors(self.gl, f"allocating a texture of {texture.nbytes / 2**20:.0f} MiB")
        except DeviceError:
            self._delete(texture)
            self.trim(keep_spares=False)
            raise
        return texture

    def _delete(self, texture: Texture) -> None:
        self._idle.use()  # moderngl would bind a deleted framebuffer again later
        for resource in (*texture.framebuffers.values(), texture.gl):
            resource.release()
        self.count -= 1
        self.nbytes -= texture.nbytes
