"""A Plan is plain data: memory, programs, and the passes over them. Making one needs no device."""

from __future__ import annotations

import dataclasses
import hashlib
import math
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

from glconv.arrays import Array, Shape
from glconv.displayable import Displayable
from glconv.graph import Graph, Value, nodes
from glconv.graph.spares import Spare
from glconv.graph.status import Status
from glconv.schedule.jobs import Job
from glconv.schedule.tuning import Schedule, Tuning
from glconv.sizes.extents import (
    size_of,
    sizes_of,
)
from glconv.sizes.formulas import Given, substitution, tabulated
from glconv.target.layout import Layout
from glconv.target.profile import Profile

SizeFor = Callable[[Any], Any]
"""Gives the value of a `Dim` in one run, and leaves a number as it is."""

# Plans for different input sizes then hold one copy of the weights.
_CONSTANTS: weakref.WeakValueDictionary[str, Array] = weakref.WeakValueDictionary()


@dataclass(frozen=True)
class Packed:
    """One part of a constant, in a layout."""

    source: Value
    """The constant, as an expression over the model's own weights."""
    layout: Layout
    part: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Storage(ABC):
    """A texture or a buffer."""

    data: Array | None = field(default=None, repr=False)
    """The contents of a constant, as (layer, row, column, lane)."""
    digest: str | None = None
    """It is the same for constants of the same size and contents, so that plans share them."""
    origin: Packed | None = field(default=None, repr=False)
    """How `data` was made. A page makes it in the same way, from a smaller download."""
    table: Packed | None = field(default=None, repr=False)
    """A `nodes.Table` that the host puts here whenever the open sizes change."""

    def holding(self, packed: Array, origin: Packed | None = None) -> Self:
        """The same storage as a constant."""
        digest = hashlib.sha256(f"{type(self).__name__} {packed.shape}".encode())
        digest.update(packed.data)
        packed.flags.writeable = False
        data = _CONSTANTS.setdefault(digest.hexdigest(), packed)
        return dataclasses.replace(
            self, data=data, digest=digest.hexdigest(), origin=origin, table=None
        )

    def at(self, given: Given) -> Self:
        if self.table is None:
            return self
        source, layout = self.table.source, self.table.layout.at(substitution(given))
        assert isinstance(source.op, nodes.Table)
        values = tabulated(source.op.formula, size_of(layout.shape[0]), given)
        return self.holding(layout.pack(values)[self.table.part])

    @property
    @abstractmethod
    def nbytes(self) -> int: ...

    @abstractmethod
    def grown_for(self, other: Self) -> Self | None:
        """The smallest storage that can stand in for either this or `other`, if there is any."""


@dataclass(frozen=True)
class Port:
    """A tensor that enters or leaves a plan. Ports may share their storage."""

    name: str
    shape: Shape
    layout: Layout
    """Its shape is `shape`, or a reshape of it."""
    storage: tuple[int, ...]
    """Where each part is in `Plan.storage`. An input that the plan ignores has none."""
    is_share: bool = False
    """Whether it is an output of probabilities or a mask, in which nearly zero means none."""

    def at(self, size_for: SizeFor) -> Port:
        shape = tuple(map(size_for, sizes_of(self.shape)))
        return dataclasses.replace(self, shape=shape, layout=self.layout.at(size_for))


@dataclass(frozen=True, repr=False)
class Pass(Displayable, ABC):
    """One run of a program: a draw or a dispatch."""

    language: ClassVar[str]

    layer: str
    """The name of the layer that it helps to compute."""
    description: str
    """The kernel, its shapes and its schedule, for people to read."""
    job: Job | None
    """The job whose schedule it follows, if it has one."""
    source: str
    """The shader's text."""
    uniforms: tuple[float, ...]
    """The values of the program's parameters. They can be infinite, or `Dim`s."""
    inputs: tuple[tuple[str, int], ...]
    """For each thing that it reads: its name in the shader, and its place in `Plan.storage`."""
    target: int
    """The place in `Plan.storage` of what it writes."""
    layout: Layout
    """The layout of the tensor that this pass writes."""
    part: int
    """The part of that tensor which it writes."""
    fetches: int
    """How many times one invocation reads memory."""
    iterations: int
    """How many turns of loops one invocation makes."""
    is_guarded: bool
    """Whether it has a user's loops too, and so reports if the driver cut them short."""

    @property
    @abstractmethod
    def vectors_written(self) -> float:
        """How many vectors one invocation writes."""

    def at(self, size_for: SizeFor) -> Self:
        uniforms = tuple(map(size_for, self.uniforms))
        return dataclasses.replace(self, uniforms=uniforms, layout=self.layout.at(size_for))

    @property
    def adds(self) -> bool:
        """Whether it adds to what its target holds."""
        return False

    @property
    def fetches_per_output(self) -> float:
        return self.fetches / (self.vectors_written * math.prod(self.layout.lanes))

    def __repr__(self) -> str:
        return f"Pass({self.layer!r}: {self.description})"


@dataclass(frozen=True)
class Layer:
    """Nodes of the graph that are computed together."""

    name: str
    """The name of its last node."""
    operations: tuple[str, ...]
    passes: range
    result: Port
    """It is whole after the layer's last pass. Later layers may overwrite it."""
    axes: Shape | None = None
    """If not None, the result is the graph's value of this name, transposed by these axes."""
    hides_nan: bool = False
    """Whether a NaN that it reads can leave its result wrong with no NaN in it."""
    spare: Spare | None = None
    """The entries that its passes may leave unwritten. The count is an earlier layer's result."""


@dataclass(frozen=True, eq=False)
class Source:
    """All that a plan is compiled from, beside its profile."""

    graph: Graph
    layouts: Mapping[str, Layout]
    """Those of the inputs that are on the device already."""
    wide: frozenset[str]
    """The names of values that stay out of half floats, as indices and coordinates do anyway."""
    tuning: Tuning


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Displayable):
    storage_name: ClassVar[str]
    """What the target calls its storage, in the plural."""

    profile: Profile
    storage: tuple[Storage, ...]
    passes: tuple[Pass, ...]
    inputs: tuple[Port, ...]
    written: tuple[Port, ...]
    """All that a run leaves behind: the outputs, and then any status."""
    layers: tuple[Layer, ...] = ()
    schedules: Mapping[Job, tuple[Schedule, ...]] = field(default_factory=dict)
    """For each job: the schedule in use, then the others, most promising first."""
    status: Status | None = None
    """What the numbers in `status_port` mean: checks that fail a run, and outputs' real sizes."""
    source: Source | None = None
    """A plan that only repacks a tensor, or converts an image, has none."""
    given: Given | None = None
    """The values of the open sizes, if `at` has put them in."""

    def at(self, given: Given) -> Self:
        """The plan that runs these values of the open sizes, with the same programs and memory."""
        size_for = substitution(given)
        return dataclasses.replace(
            self,
            given=given,
            storage=tuple(storage.at(given) for storage in self.storage),
            passes=tuple(step.at(size_for) for step in self.passes),
            inputs=tuple(port.at(size_for) for port in self.inputs),
            written=tuple(port.at(size_for) for port in self.written),
            layers=tuple(dataclasses.replace(x, result=x.result.at(size_for)) for x in self.layers),
        )

    @property
    def outputs(self) -> tuple[Port, ...]:
        return self.written[:-1] if self.status else self.written

    @property
    def status_port(self) -> Port | None:
        return self.written[-1] if self.status else None

    @cached_property
    def programs(self) -> tuple[str, ...]:
        """The distinct shaders."""
        return tuple(dict.fromkeys(step.source for step in self.passes))

    @property
    def textures(self) -> tuple[Storage, ...]:
        """The public name of `storage`. On WebGPU these are buffers."""
        return self.storage

    @property
    def texture_bytes(self) -> int:
        """The device memory that the plan needs."""
        return sum(storage.nbytes for storage in self.storage)

    def __repr__(self) -> str:
        return (
            f"Plan({self.profile.name}: {len(self.passes)} passes, {len(self.programs)} programs, "
            f"{len(self.storage)} {self.storage_name}, {self.texture_bytes / 2**20:.1f} MiB)"
        )
