"""A plan for WebGPU: buffers, WGSL, and the dispatches over them."""

from __future__ import annotations

import struct
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

from glconv.shader.wgsl import Space
from glconv.sizes.extents import (
    size_of,
)
from glconv.target.plan import Pass, Plan, SizeFor, Storage
from glconv.webgpu.layout import BufferLayout
from glconv.webgpu.profiles import WebGpuProfile


@dataclass(frozen=True, eq=False)
class Buffer(Storage):
    """A storage buffer. A pass may bind a constant one as a uniform buffer too."""

    size: int
    """Its size in bytes."""

    @property
    def nbytes(self) -> int:
        return self.size

    def grown_for(self, other: Buffer) -> Buffer | None:
        return Buffer(max(self.size, other.size))


@dataclass(frozen=True, eq=False)
class Picture(Buffer):
    """An rgba8unorm storage texture, which only a page makes."""

    width: int
    height: int


class Binding(NamedTuple):
    """One entry of a dispatch's bind group."""

    type: Space
    resource: int | str
    """A place in `Plan.storage`, or else "parameters", or the page's "image" or "settings"."""


@dataclass(frozen=True, repr=False)
class Dispatch(Pass):
    """One dispatch of the entry point `main`, along x alone."""

    language: ClassVar = "wgsl"

    layout: BufferLayout
    bindings: tuple[Binding, ...]
    """The entries 0, 1 and so on of bind group 0."""
    workgroups: int
    threads: int
    """How many invocations a workgroup has."""
    workgroup_bytes: int
    vectors: float
    """How many vectors a workgroup writes."""

    def at(self, size_for: SizeFor) -> Self:
        return replace(super().at(size_for), workgroups=size_for(size_of(self.workgroups)))

    @property
    def vectors_written(self) -> float:
        return self.vectors / self.threads

    @property
    def parameters(self) -> bytes:
        """The contents of the uniform buffer with `uniforms`: an i32 or an f32 for each."""
        words = b"".join(
            struct.pack("<i" if isinstance(v, int) else "<f", v) for v in self.uniforms
        )
        return words + bytes(-len(words) % 16)


@dataclass(frozen=True, eq=False, repr=False)
class WebGpuPlan(Plan):
    storage_name: ClassVar = "buffers"

    profile: WebGpuProfile
    storage: tuple[Buffer, ...]
    passes: tuple[Dispatch, ...]
