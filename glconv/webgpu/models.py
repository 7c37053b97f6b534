"""What things cost in compute shaders, on each kind of device."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

from glconv.schedule.device_model import DeviceModel


@dataclass(frozen=True, kw_only=True)
class ComputeModel(DeviceModel):
    specialises: bool
    """Whether each job gets a program of its own, with its sizes as literals."""


GPU = ComputeModel(
    load=16,
    address=0,
    store=20,
    carry=1,
    thread=40,
    launch=20_000_000,
    registers=24,
    idle_threads=20_000,
    busy_threads=16_384,
    few_vectors=4096,
    empty_program=1400,
    longest_body=1400,
    program_price=0.0,
    least_program_price=0.0,
    specialises=True,
)

SOFTWARE = dataclasses.replace(
    GPU,
    load=30,
    launch=1_500_000,
    idle_threads=200,
    busy_threads=1024,
    program_price=0.012,
    least_program_price=2_500_000,
    specialises=False,
)
