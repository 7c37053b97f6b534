"""Estimates how long a dispatch takes, from what its workgroups do."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from glconv.boxes import ceil_div
from glconv.webgpu.models import Chip, ComputeModel

WARP = 32
"""The threads that run in step. Most GPUs have from 16 to 64."""


class Phase(NamedTuple):
    """Work that some threads of a workgroup do between two barriers."""

    threads: int
    turns: float
    """How many times each thread does the rest. A turn waits for memory once."""
    multiplies: float
    loads: float
    """The vectors that a turn reads from buffers, where each thread reads its own."""
    tile_loads: float = 0
    """Those that it reads from workgroup memory or from uniforms."""
    stores: float = 0
    """The vectors that it finishes with their epilogue, and writes."""
    scatter: float = 0
    """The extra cache lines that a warp's loads touch, as its threads are not neighbours."""
    weight_loads: float = 0
    """The vectors that a turn reads from buffers, where neighbouring threads read the same."""
    is_prefetched: bool = False
    """Whether a turn's loads start a turn early."""


class Work(NamedTuple):
    """What a dispatch does."""

    workgroups: float
    """Where sizes are open, it may include an allowance for their `overhang`."""
    threads: int
    phases: Sequence[Phase]
    registers: int
    """The vectors that a thread holds at once."""
    distinct: float
    """The distinct vectors that one workgroup reads and writes in buffers."""
    footprint: float
    """Those that the whole dispatch does."""
    barriers: int = 0
    memory: int = 0
    """The vectors of workgroup memory that it takes."""


def copy_work(threads: int, loads: int, stores: int, vectors: int) -> Work:
    """A dispatch with little arithmetic, whose threads move `vectors` distinct ones in all."""
    workgroups = ceil_div(threads, 64)
    phase = Phase(64, 1, 8 * loads, loads, stores=stores)
    return Work(workgroups, 64, [phase], max(loads, stores), vectors / workgroups, vectors)


def microseconds(chip: Chip, work: Work) -> float:
    """A core is bound by its arithmetic, its cache, its link to memory, or by waiting."""
    issued = loaded = waited = length = 0.0
    for phase in work.phases:
        threads, turns, multiplies, loads, tile_loads, stores, scatter, weights, is_early = phase
        steps = multiplies + chip.load_steps * (loads + weights + tile_loads) + chip.turn_steps
        steps += chip.store_steps * stores
        length += steps
        warp_turns = ceil_div(threads, WARP) * turns
        issued += warp_turns * steps
        loaded += warp_turns * (
            chip.load * (loads + stores)
            + chip.weight_load * weights
            + chip.tile_load * tile_loads
            + chip.line * scatter
        )
        waits = (loads or weights) and not is_early
        waited += turns * ((chip.latency if waits else chip.tile_latency) + chip.lone_step * steps)
    waited += work.barriers * chip.barrier + chip.start
    queue = max(work.workgroups / chip.cores, 1)
    queue += chip.unevenness * (math.ceil(queue) - queue)
    room = chip.register_vectors / ((work.registers + chip.base_registers) * work.threads)
    room = min(room, chip.memory_vectors / max(work.memory, 1), chip.most_workgroups)
    rounds = queue / max(math.floor(room), 1)
    rounds += chip.tail * (math.ceil(rounds) - rounds)
    bounds = (
        queue * issued * chip.step,
        queue * loaded,
        queue * work.distinct * chip.transfer,
        work.footprint / chip.cores * chip.memory_transfer,
        waited * max(rounds, 1),
    )
    cycles = sum(bound**chip.overlap for bound in bounds) ** (1 / chip.overlap)
    cycles += length * chip.cold_step
    return float(chip.dispatch + cycles / chip.megahertz)


def score(model: ComputeModel, work: Work) -> float:
    """The time on each of the model's chips, weighted so that each has a say."""
    return sum(weight * microseconds(chip, work) for chip, weight in model.chips)
