"""Textures, and the pool that lends them out."""

from __future__ import annotations

from ctypes import c_int, c_uint
from typing import Any

import moderngl
import numpy as np

from glconv.arrays import Array
from glconv.errors import DeviceError
from glconv.target import pool
from glconv.webgl import plan
from glconv.webgl.formats import FORMATS, UNIFORMS
from glconv.webgl.runtime.contexts import Context

Spec = tuple[int, int, int, str]
"""Width, height, layers, and the name of the format."""

_MODERNGL_TYPES = {"rgba32f": "f4", "rgba16f": "f2", "rgba32ui": "u4", "rgba8": "f1"}
_GL_FRAMEBUFFER, _GL_COLOR_ATTACHMENT0 = 0x8D40, 0x8CE0


def spec_of(texture: plan.Texture) -> Spec:
    return texture.width, texture.height, texture.layers, texture.format.name


def check_errors(gl: Any, doing: str) -> None:
    """Raise the GL error that is pending, as moderngl raises nothing for most of them."""
    if (error := gl.error) != "GL_NO_ERROR":
        gl.clear_errors()
        raise DeviceError(f"the GL driver reported {error} while {doing}")


class Texture:
    """A GL texture, and the framebuffers that draw to it."""

    def __init__(self, gl: Any, spec: Spec) -> None:
        width, height, layers, name = self.spec = spec
        self.format = FORMATS[name]
        self.nbytes = width * height * layers * self.format.pixel_bytes
        self.framebuffers: dict[int, Any] = {}
        """The framebuffers, by the number of the texture's slices that they have attached."""
        self.gl = self._create(gl)

    def _create(self, gl: Any) -> Any:
        width, height, layers, name = self.spec
        if layers == 1:
            texture = gl.texture((width, height), 4, dtype=_MODERNGL_TYPES[name])
        else:
            texture = gl.texture_array((width, height, layers), 4, dtype=_MODERNGL_TYPES[name])
        texture.filter = moderngl.NEAREST, moderngl.NEAREST
        texture.repeat_x = texture.repeat_y = False
        return texture

    def write(self, texels: Any, top: int = 0, rows: int | None = None) -> None:
        """Fill some rows, or else all of them, from an array or a GL buffer."""
        width, height, layers, _ = self.spec
        rows = rows or height
        box = (0, top, width, rows) if layers == 1 else (0, top, 0, width, rows, layers)
        self.gl.write(texels, box)

    def read(self) -> Array:
        """All its texels, as (layer, row, column, lane)."""
        width, height, layers, _ = self.spec
        texels = np.empty((layers, height, width // self.format.spread, 4), self.format.dtype)
        self.gl.read_into(texels)
        return texels


class UniformBuffer(Texture):
    """A GL buffer whose rows are uniform blocks. The pool lends it out as it does a texture."""

    def _create(self, gl: Any) -> Any:
        return gl.buffer(reserve=self.nbytes)

    def write(self, texels: Any, top: int = 0, rows: int | None = None) -> None:
        self.gl.write(texels, offset=top * self.spec[0] * self.format.pixel_bytes)


Lease = pool.Lease[Texture]


class TexturePool(pool.Pool[Spec, Texture]):
    """All the textures of one context. Its methods need that context to be current."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.gl = context.gl
        self._attach_layer = context.function(
            "glFramebufferTextureLayer", c_uint, c_uint, c_uint, c_int, c_int
        )
        self._stand_in = self.gl.renderbuffer((1, 1))
        self._idle = self.gl.framebuffer(self._stand_in)
        self._idle.use()

    def constant(self, texture: plan.Texture) -> Lease:
        """A texture with a constant's data, shared by all plans that have it."""
        data = texture.data
        assert data is not None
        return self.shared(texture.digest, spec_of(texture), lambda new: new.write(data))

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

    def _allocate(self, spec: Spec) -> Texture:
        texture = (UniformBuffer if spec[3] == UNIFORMS.name else Texture)(self.gl, spec)
        try:
            check_errors(self.gl, f"allocating a texture of {texture.nbytes / 2**20:.0f} MiB")
        except DeviceError:
            self._free(texture)
            raise
        return texture

    def _free(self, storage: Texture) -> None:
        self._idle.use()  # moderngl would bind a deleted framebuffer again later
        for resource in (storage.gl, *storage.framebuffers.values()):
            resource.release()
