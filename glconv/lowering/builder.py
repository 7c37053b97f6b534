"""Collects the tensors and passes that kernels ask for, within a profile's limits."""

from __future__ import annotations

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar

from glconv.arrays import Shape
from glconv.boxes import format_shape
from glconv.errors import LimitError
from glconv.graph import Value
from glconv.graph.status import Status
from glconv.limits import check_passes, check_storage_bytes
from glconv.lowering.coordinates import Coordinates, points_of
from glconv.lowering.kernel_shader import Body, KernelShader, Skip
from glconv.lowering.operands import Operand, Parts, Stored
from glconv.schedule.device_model import DeviceModel
from glconv.schedule.jobs import Job
from glconv.schedule.scheduler import Scheduler
from glconv.shader import Expr, Template
from glconv.target.layout import Layout
from glconv.target.packings import default_lanes
from glconv.target.plan import Layer, Plan, Port, Source
from glconv.target.profile import Profile

if TYPE_CHECKING:
    from glconv.lowering.target import Target


REPACK = "repack"
"""It begins the description of a pass that only changes the layout of a layer's input."""


class TooManyInputs(LimitError):
    """One thread would read more textures or buffers than the profile can bind."""


@dataclass(frozen=True)
class Piece:
    """One part of a tensor, before it has storage."""

    layout: Layout
    part: int
    constant: Value | None
    """The whole tensor, if it is a constant or a table."""


class Region(Protocol):
    """The share of a piece that one pass writes."""

    @property
    def is_large(self) -> bool:
        """Whether its halves are still worth a pass each."""
        ...

    def halves(self) -> Sequence[Self]:
        """Smaller regions that cover it. There are none if it cannot be divided."""
        ...

    def skipping(self, skip: Skip) -> Self:
        """The same region, for a shader that leaves spare entries out."""
        ...


R = TypeVar("R", bound=Region)


@dataclass(frozen=True)
class Launch:
    """A pass, before it has a program and storage."""

    layer: str
    description: str
    job: Job | None
    template: Template
    target: int
    region: Region
    adds: bool
    is_guarded: bool
    generate: Callable[[Any], KernelShader]
    """Writes its shader again, for a region."""
    batch_axis: int | None
    """That of its builder."""

    @property
    def inputs(self) -> list[int]:
        """The pieces that it reads. Their numbers are their keys among the resources."""
        return [key for key in self.template.resources.values() if isinstance(key, int)]


@dataclass
class Allowance:
    """The memory that a plan may still spend on speed."""

    spare_bytes: float
    scratch_bytes: int
    """What its largest layer needs anyway, and the others can use for nothing."""

    def take(self, weight_bytes: int, scratch_bytes: int) -> bool:
        price = weight_bytes + max(0, scratch_bytes - self.scratch_bytes)
        if price > self.spare_bytes:
            return False
        self.spare_bytes -= price
        self.scratch_bytes = max(self.scratch_bytes, scratch_bytes)
        return True


@dataclass(frozen=True)
class Builder(ABC):
    """It never changes. `for_layer` and `widened` give others that add to the same plan."""

    target: Target
    profile: Profile
    model: DeviceModel
    scheduler: Scheduler
    allowance: Allowance = field(default_factory=lambda: Allowance(0, 0))
    is_dry_run: bool = False
    """A dry run writes no shaders, so the scheduler learns of all the jobs at little cost."""
    layer: str = ""
    is_wide: bool = False
    """Whether the layouts that it makes keep float32 on a device that stores half floats."""
    batch_axis: int | None = None
    """Counted from the end: the axis that is the layer's batch, in what its passes write."""
    pieces: list[Piece] = field(default_factory=list)
    launches: list[Launch] = field(default_factory=list)
    tables: dict[Hashable, Stored] = field(default_factory=dict)
    _skipped: list[int] = field(default_factory=list)

    @property
    @abstractmethod
    def max_block(self) -> int:
        """How many vectors one thread can write."""

    @property
    def can_add_to_target(self) -> bool:
        """Whether a pass can add to what its target holds, with no loss."""
        return False

    @abstractmethod
    def weight_layout(self, shape: Shape, axis: int, run_axis: int, order: Sequence[int]) -> Layout:
        """A layout for weights with their outputs on `axis`, which are read along `run_axis`."""

    @abstractmethod
    def launch(
        self,
        target: Stored,
        description: str,
        body: Body,
        *,
        block: Shape | None = None,
        job: Job | None = None,
        adds: bool = False,
        is_load_bound: bool = False,
    ) -> None:
        """Fill `target`, with a thread for each `block` that its layout was made for.

        `description` becomes a comment, so it must hold no user's text. A pass `is_load_bound` if
        its loads take longer than its stores.
        """

    @abstractmethod
    def assemble(
        self,
        inputs: Sequence[Port],
        written: Sequence[Port],
        layers: Sequence[Layer] = (),
        status: Status | None = None,
        source: Source | None = None,
    ) -> Plan:
        """Finish the plan. The ports given here name pieces, and its own name its storage."""

    def for_layer(self, name: str, is_wide: bool = False) -> Self:
        return dataclasses.replace(self, layer=name, is_wide=is_wide)

    def widened(self) -> Self:
        return self.for_layer(self.layer, is_wide=True)

    def with_batch_on(self, axis: int) -> Self:
        """A builder for a kernel's own tensors, so that their passes can skip spare images too."""
        return dataclasses.replace(self, batch_axis=axis)

    def layout(
        self,
        shape: Sequence[int],
        lanes: Sequence[int],
        *,
        block: Sequence[int] | None = None,
        order: Sequence[int] | None = None,
    ) -> Layout:
        return self.profile.layout(shape, lanes, block=block, order=order, is_wide=self.is_wide)

    def table_layout(self, shape: Sequence[int], lanes: Sequence[int]) -> Layout:
        """A layout for a constant that is read value by value, as a bias is."""
        return self.profile.layout(shape, lanes)

    def layout_like(self, guide: Layout | None, shape: Shape) -> Layout:
        """A layout for `shape` with the lanes and order of `guide`, if that has the same rank."""
        if guide is None or len(guide.shape) != len(shape):
            return self.layout(shape, default_lanes(shape))
        return self.layout(shape, guide.lanes, order=guide.order)

    def blocked(self, layout: Layout, guide: Layout | None) -> Layout:
        """`layout` with the block in which it is best copied from a tensor laid out as `guide`."""
        return layout

    def allocate(self, layout: Layout, role: str = "x", constant: Value | None = None) -> Stored:
        check_storage_bytes(layout.nbytes, f"a tensor of shape {layout.shape}")
        check_passes(layout.parts)
        first = len(self.pieces)
        self.pieces.extend(Piece(layout, part, constant) for part in range(layout.parts))
        return Stored(layout, Parts(tuple(range(first, len(self.pieces)))), role)

    def store(self, operand: Operand, layout: Layout, role: str, exactly: bool = False) -> Stored:
        """`operand` on the device with the lanes of `layout`, by the cheapest way.

        With `exactly`, the host is asked for that very layout even if the lanes fit already.
        """

        def fits(stored: Stored | None) -> bool:
            have = stored.layout if stored else None
            return have is not None and (have.shape, have.lanes) == (layout.shape, layout.lanes)

        found = next(filter(fits, (operand.resolve(), *operand.copies)), None)
        differs = found and exactly and found.layout != layout.with_precision_of(found.layout)
        # A wide layer does not take weights that were rounded for an earlier one.
        if found is None or differs or (self.is_wide and found.layout.is_half):
            found = operand.place(layout) or found
        if found is None:
            precision = self.profile.layout((), (), is_wide=operand.is_wide or self.is_wide)
            wanted = layout if exactly else self.blocked(layout, operand.guide())
            found = self.copy(operand, wanted.with_precision_of(precision), REPACK)
            operand.copies.append(found)
        found.parts.is_used = True
        return Stored(found.layout, found.parts, role)

    def copy(self, operand: Operand, layout: Layout, label: str) -> Stored:
        """Write the values of `operand` in `layout`, whose shape may be a reshape of theirs."""
        source, target = operand.reshape(layout.shape), self.allocate(layout)

        def body(shader: KernelShader, vectors: Sequence[Coordinates]) -> list[Expr]:
            return [source.read(shader, points_of(layout, vector)) for vector in vectors]

        self.launch(target, f"{label} {format_shape(operand.shape)}", body)
        return target

    def launch_regions(
        self,
        regions: Iterable[tuple[int, R]],
        generate: Callable[[R], KernelShader],
        description: str,
        job: Job | None = None,
        adds: bool = False,
    ) -> None:
        """Write each (piece, region) with the shader that `generate` makes for it.

        A smaller region reads fewer parts of a split tensor, and each part costs a load. So a
        region is halved until it reads few enough.
        """
        pending = list(regions)[::-1]
        if self.is_dry_run:
            self._skipped.extend(piece for piece, _ in pending)
            return check_passes(len(self._skipped))
        while pending:
            piece, region = pending.pop()
            shader = generate(region)
            launch = Launch(
                self.layer,
                description,
                job,
                shader.finish(),
                piece,
                region,
                adds,
                shader.is_guarded,
                generate,
                self.batch_axis,
            )
            if self._should_split(launch):
                pending += [(piece, half) for half in region.halves()[::-1]]
            else:
                self.add(launch)

    def add(self, launch: Launch) -> None:
        self.launches.append(launch)
        check_passes(len(self.launches))

    def _should_split(self, launch: Launch) -> bool:
        inputs = launch.inputs
        if len(inputs) <= self.profile.max_inputs:
            tensors = {piece - self.pieces[piece].part for piece in inputs}
            return len(tensors) < len(inputs) and launch.region.is_large
        if not launch.region.halves():
            raise TooManyInputs(
                f"layer {self.layer!r} reads {len(inputs)} {self.target.storage_name} at once, and "
                f"profile {self.profile.name} allows {self.profile.max_inputs}"
            )
        return True
