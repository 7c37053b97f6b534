"""What a target gives the compiler and the engine."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from glconv.graph import Graph, Value
from glconv.graph.fuse import Group
from glconv.graph.nodes import Conv
from glconv.lowering.builder import Builder
from glconv.lowering.chains import Convolution, Link
from glconv.lowering.elementwise import Epilogue
from glconv.lowering.kernels.contraction import Contraction
from glconv.lowering.operands import Operand, Stored
from glconv.schedule.device_model import DeviceModel
from glconv.target.plan import Plan
from glconv.target.profile import Profile
from glconv.target.runtime import Runtime

ConvolutionKernel = Callable[[Builder, Conv, Operand, Operand, Epilogue], Stored]
"""A kernel for a convolution's input and its filter."""


class Fusion(NamedTuple):
    """A kernel that computes several convolutions in one pass."""

    length: Callable[[Builder, Sequence[Convolution]], int]
    """How many of a run of layers it should take, from the first."""
    kernel: Callable[[Builder, Stored, Sequence[Link]], Stored]


Expression = Callable[[Value, dict[Value, Operand]], Operand]
"""Gives a value as its reader computes it, from the operands that stand for some other values."""


class Cluster(NamedTuple):
    """Layers that one pass may compute. Nothing else reads any but the last."""

    groups: Sequence[Group]
    kernel: Callable[[Builder, Expression], Callable[[Builder], Stored] | None]
    """Looks at the operands, and gives their kernel, or None to leave them to their own kernels."""


@dataclass(frozen=True)
class Target:
    """A target's limits are in its profiles, and its way to write passes is in its builder."""

    name: str
    storage_name: str
    builder: type[Builder]
    contract: Callable[[Builder, Contraction, Epilogue], Stored]
    convolutions: Mapping[str, ConvolutionKernel]
    """The kernel of each `algorithm` that it has."""
    gpu_model: DeviceModel
    software_model: DeviceModel
    check_plan: Callable[[Plan, Profile], None]
    """Raises `LimitError` for the first thing in a plan that a profile cannot do."""
    runtime: Callable[[Profile, str | None, int, bool | None], Runtime]
    """Connects to a driver, given the arguments of `glconv.Device`."""
    fusion: Fusion | None = None
    clusters: Callable[[Builder, Graph, Sequence[Group]], Sequence[Cluster]] = lambda *_: ()
    """Finds the patterns that it has kernels for. No group is in two of them."""
