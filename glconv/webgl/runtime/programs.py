"""Compiles shaders, and keeps those that are in use or were lately."""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Sequence
from typing import Any

import moderngl
import numpy as np

from glconv.caches import LruCache
from glconv.errors import ShaderError
from glsl import DIALECTS, numbered, to_desktop
from glsl.dialects import dialect_of

_KEPT = 128
# With a viewport twice the size of the scissor box, this covers the box and needs no clipping.
# A clipped triangle becomes two, and llvmpipe shades the pixels along their seam twice.
_TRIANGLE = np.array([-1, -1, 1, -1, -1, 1], np.float32)


class Program:
    def __init__(self, program: Any, triangle: Any) -> None:
        self._uniform = program.get("u", None)
        self._values = b""
        self.render = triangle.render

    def set_uniforms(self, values: bytes) -> None:
        if values is not self._values and self._uniform is not None:
            self._values = b""
            # A driver may drop the unused end of the array.
            self._uniform.write(values[: 16 * self._uniform.array_length])
            self._values = values


class Programs:
    """All the programs of one context. Its methods need that context to be current."""

    def __init__(self, gl: Any, is_desktop: bool) -> None:
        self._gl = gl
        self._is_desktop = is_desktop
        self._corners = gl.buffer(_TRIANGLE)
        self._recent: LruCache[Program] = LruCache(_KEPT)
        self._alive: weakref.WeakValueDictionary[object, Program] = weakref.WeakValueDictionary()
        self._resources: dict[weakref.ref[Program], tuple[Any, ...]] = {}
        self._dropped: deque[weakref.ref[Program]] = deque()

    @property
    def count(self) -> int:
        return len(self._resources)

    def get(self, source: str, samplers: Sequence[str], origin: str) -> Program:
        """The program for a fragment shader, with `samplers` on units 0, 1 and so on."""
        self.trim()
        key = (source, tuple(samplers))
        return self._recent.get(
            key,
            lambda: (
                self._alive.get(key)
                or self._alive.setdefault(key, self._compile(source, samplers, origin))
            ),
        )

    def trim(self) -> None:
        """Delete the programs that nothing refers to any more."""
        while self._dropped:
            for resource in self._resources.pop(self._dropped[0], ()):
                resource.release()
            self._dropped.popleft()

    def _compile(self, source: str, samplers: Sequence[str], origin: str) -> Program:
        vertex, fragment = (dialect_of(source) or DIALECTS["es300"]).vertex_source, source
        if self._is_desktop:
            vertex, fragment = to_desktop(vertex, "vert"), to_desktop(fragment)
        try:
            program = self._gl.program(vertex_shader=vertex, fragment_shader=fragment)
        except moderngl.Error as error:
            log = str(error).rpartition("=\n")[2].strip()
            raise ShaderError(
                f"the shader of {origin} does not compile:\n{log}\n\n{numbered(fragment)}"
            ) from None
        for unit, name in enumerate(samplers):
            if (sampler := program.get(name, None)) is not None:
                sampler.value = unit
        triangle = self._gl.vertex_array(program, [(self._corners, "2f", "corner")])
        compiled = Program(program, triangle)
        self._resources[weakref.ref(compiled, self._dropped.append)] = (triangle, program)
        return compiled
