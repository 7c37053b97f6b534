"""What things cost in compute shaders, on each kind of device."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

from glconv.schedule.device_model import DeviceModel


@dataclass(frozen=True, kw_only=True)
class Chip:
    """A GPU as a number of cores, which each run workgroups. Times are in cycles of a core."""

    cores: int
    megahertz: float
    dispatch: float
    """The microseconds of a dispatch that does nothing."""
    step: float
    """What one instruction of one warp takes of its core's time."""
    load: float
    """The same for a warp's load of vectors from the core's cache."""
    near_share: float
    """A load from workgroup memory or from uniforms costs this share of that."""
    line_share: float
    """And each further cache line costs this share."""
    transfer: float
    """The time to bring one vector from memory to a core."""
    access_steps: float
    """The instructions that go with a load or a store."""
    turn_steps: float
    """The instructions that go with a turn of a loop."""
    latency: float
    near_latency: float
    lone_step: float
    """What an instruction takes a warp that has its core to itself."""
    cold_step: float
    """The time to fetch an instruction at first, as other layers have emptied the caches."""
    barrier: float
    start: float
    """How long a workgroup takes to find its work."""
    register_vectors: float
    """The vectors that all of a core's threads can hold."""
    base_registers: float
    """The vectors' worth of registers that a thread needs for its addresses."""
    memory_vectors: float
    """The workgroup memory of a core."""
    most_workgroups: float
    """How many workgroups a core can hold at once."""
    unevenness: float
    """How much of a last, partial round of workgroups counts as a whole one."""
    overlap: float
    """The power of the norm in which a core's bounds combine. With 1 they add up."""


@dataclass(frozen=True, kw_only=True, eq=False)
class ComputeModel(DeviceModel):
    chips: tuple[tuple[Chip, float], ...]
    """The chips that schedules are chosen for, each with the weight of its time."""
    is_gpu: bool
    """Whether to use tiles in workgroup memory, Winograd's algorithm and fused statistics."""
    specialises: bool
    """Whether each job gets a program of its own, with its sizes as literals."""

    __hash__ = object.__hash__
    __eq__ = object.__eq__


WIDE = Chip(
    cores=132,
    megahertz=1980,
    dispatch=2.7,
    step=0.076,
    load=3.3,
    near_share=0.016,
    line_share=0.14,
    transfer=0.044,
    access_steps=0.7,
    turn_steps=0.21,
    latency=660,
    near_latency=4.3,
    lone_step=4.1,
    cold_step=3.8,
    barrier=24,
    start=18,
    register_vectors=16384,
    base_registers=3.2,
    memory_vectors=3600,
    most_workgroups=16,
    unevenness=0.82,
    overlap=1.2,
)
"""An H100. A search chose these costs for the speed of the networks that they schedule, so they
rank schedules better than they predict times."""

NARROW = dataclasses.replace(
    WIDE, cores=3, megahertz=1000, dispatch=10.0, step=0.25, load=2.0, latency=300, lone_step=1.8
)
"""A phone's GPU, which its arithmetic bounds. This is an estimate, and was not measured."""

GPU = ComputeModel(
    load=16,
    address=0,
    store=20,
    carry=1,
    thread=40,
    launch=20_000_000,
    registers=24,
    idle_threads=100_000,
    busy_threads=28_000,
    few_vectors=4096,
    blocks_rows=False,
    empty_program=1400,
    longest_body=1400,
    program_price=0.0,
    least_program_price=0.0,
    chips=((WIDE, 1.0), (NARROW, 0.01)),
    unrolls_columns=True,
    folds_inputs=True,
    is_gpu=True,
    specialises=True,
)

# Lavapipe loads lane by lane, compiles long shaders slowly, and gains nothing from a barrier.
_PROCESSOR = dataclasses.replace(
    NARROW, latency=0, near_latency=0, load=30, line_share=0, cold_step=500, barrier=1e9
)

SOFTWARE = dataclasses.replace(
    GPU,
    load=30,
    idle_threads=200,
    busy_threads=1024,
    chips=((_PROCESSOR, 1.0),),
    unrolls_columns=False,
    folds_inputs=False,
    is_gpu=False,
    specialises=False,
)
