"""What things cost in fragment shaders, on each kind of device."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass

from glconv.schedule.device_model import DeviceModel


@dataclass(frozen=True, kw_only=True)
class FragmentModel(DeviceModel):
    prefers_texel_fetch: bool
    """Whether array textures are read faster by texelFetch than by textureLod. Only the passes
    that gain by it use it, as llvmpipe takes twice as long over it."""
    uniform: float
    """The cost of reading one vector of a uniform block, which goes on beside all other work."""
    next_draw: float
    """The cost of dividing a pass into one more draw."""
    winograd_channels: int
    """With fewer channels, the two extra passes of Winograd's algorithm cost what it saves on
    a filter three wide."""
    winograd_multiplies: int
    """The same holds for a layer with fewer multiply-adds."""
    winograd_saving: float
    """And for one whose products shrink by less than this factor, as tiles overhang its rows."""


SOFTWARE = FragmentModel(
    load=30,
    address=3,
    store=90,
    carry=16,
    thread=40,
    launch=1_500_000,  # about 40 microseconds
    registers=24,
    idle_threads=200,
    busy_threads=1024,
    few_vectors=4096,
    few_steps=256,
    empty_program=1400,
    longest_body=3 * 1400,  # no program takes over four times as long to compile as an empty one
    program_price=0.012,
    least_program_price=2_500_000,  # a thousandth of the time to compile one
    prefers_texel_fetch=False,  # it takes 1.6 times as long on llvmpipe
    uniform=math.inf,  # llvmpipe checks bounds at every read
    next_draw=1_500_000,
    winograd_channels=24,
    winograd_multiplies=16_000_000,
    winograd_saving=1.45,
)
"""Measured on llvmpipe."""

GPU = dataclasses.replace(
    SOFTWARE,
    launch=8_000_000,  # about 8 microseconds
    busy_threads=1750,
    # A lone fragment waits for each fetch. NVIDIA's compiler also writes its whole loop out, which
    # took two seconds for 576 steps.
    few_vectors=64,
    few_steps=64,
    # On those GPUs it is 1. Less gives most of their gain, and wastes less work on smaller devices.
    waiting=0.3,
    least_program_price=5_000_000,
    # A thousandth of the 230 ms that uniform blocks added to an upscaler's first run in a page.
    least_upgrade_price=230_000_000,
    prefers_texel_fetch=True,  # it has twice the rate of textureLod
    uniform=36,  # fitted on an H200 to blocks of two and four pixels, whose time these reads set
    next_draw=8_000_000,  # the GPU needs under one microsecond, but the host needs a whole launch
    winograd_channels=48,
)
"""Measured on NVIDIA's H100 and H200, which shade on four cores and so are like a small GPU."""
