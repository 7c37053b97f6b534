"""A Plan is plain data: textures, GLSL, and the draws over them. It needs no GL context."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from glconv.arrays import Array, Shape
from glconv.displayable import Displayable
from glconv.graph.status import Status
from glconv.schedule.tuning import Schedule
from glconv.webgl.formats import Format
from glconv.webgl.layout import Layout
from glconv.webgl.profiles import Profile


@dataclass(frozen=True, eq=False)
class Texture:
    """A 2-D texture, or a 2-D array texture if it has several layers. Sizes are in pixels."""

    width: int
    height: int
    layers: int
    format: Format
    data: Array | None = field(default=None, repr=False)
    """The contents of a constant, as (layer, row, column, lane)."""
    digest: str | None = None
    """The same for constants of the same size and contents, so that plans share them."""

    @property
    def nbytes(self) -> int:
        return self.width * self.height * self.layers * self.format.pixel_bytes


@dataclass(frozen=True)
class Port:
    """A tensor that enters or leaves a plan. Ports may share textures."""

    name: str
    shape: Shape
    layout: Layout
    """Its shape is `shape`, or a reshape of it."""
    textures: tuple[int, ...]
    """One for each part of the layout. None at all for an input that the plan ignores."""


@dataclass(frozen=True, repr=False)
class Pass(Displayable):
    """One draw."""

    layer: str
    """The name of the layer that it helps to compute."""
    description: str
    """The kernel, its shapes and its schedule."""
    source: str
    """The fragment shader. The vertex shader is `profile.dialect.vertex_source`."""
    uniforms: tuple[float, ...]
    """The values of `uniform vec4 u[]`. They can be infinite."""
    samplers: tuple[tuple[str, int], ...]
    """The name and the texture of the sampler on each unit."""
    target: int
    """The texture drawn to. Its first `layout.layers` layers are the colour attachments."""
    region: tuple[int, int, int, int]
    """The scissor box (x, y, width, height). The viewport is twice as wide and as high."""
    blend: bool
    """Whether the draw adds to what the target holds."""
    layout: Layout
    """Of the tensor that it writes."""
    part: int
    fetches: int
    """Texture reads by one fragment."""
    iterations: int
    """Loop iterations by one fragment."""
    is_guarded: bool = False
    """Whether it has a user's loops too, and discards a fragment if the driver cut them short."""

    @property
    def fetches_per_output(self) -> float:
        values = self.layout.layers
        for lanes in self.layout.lanes:
            values *= lanes
        return self.fetches * self.layout.format.spread / values

    def __repr__(self) -> str:
        return f"Pass({self.layer!r}: {self.description})"


@dataclass(frozen=True)
class Layer:
    """Nodes of the graph that are computed together."""

    name: str
    """That of its last node."""
    operations: tuple[str, ...]
    passes: range
    result: Port
    """It is whole after the layer's last pass. Later layers may overwrite it."""
    axes: Shape | None = None
    """If not None, the result is the graph's value of this name, transposed by these axes."""


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Displayable):
    profile: Profile
    textures: tuple[Texture, ...]
    passes: tuple[Pass, ...]
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    layers: tuple[Layer, ...] = ()
    schedules: Mapping[str, tuple[Schedule, ...]] = field(default_factory=dict)
    """For each job of a kernel: the schedule in use, then the others, most promising first."""
    status: Status | None = None
    """What the numbers in `status_port` mean: checks that fail a run, and outputs' real sizes."""
    status_port: Port | None = None

    @property
    def written(self) -> tuple[Port, ...]:
        """All that a run leaves behind: the outputs, and then any status."""
        return self.outputs if self.status_port is None else (*self.outputs, self.status_port)

    @cached_property
    def programs(self) -> tuple[str, ...]:
        """The distinct fragment shaders."""
        return tuple(dict.fromkeys(step.source for step in self.passes))

    @property
    def texture_bytes(self) -> int:
        return sum(texture.nbytes for texture in self.textures)

    def __repr__(self) -> str:
        return (
            f"Plan({self.profile.name}: {len(self.passes)} passes, {len(self.programs)} programs, "
            f"{len(self.textures)} textures, {self.texture_bytes / 2**20:.1f} MiB)"
        )
