"""What glconv refuses on any device, before it allocates anything."""

from __future__ import annotations

import math

from glconv.errors import LimitError
from glconv.sizes import low_of

MAX_ELEMENTS = 2**29
"""Values in one tensor: a 4K frame with 64 channels."""
MAX_OPEN_VALUES = 2**16
"""How many sizes a range may have."""
MAX_TILED_ELEMENTS = 2**31
"""Values in an output that is joined from tiles, on the host."""
MAX_TILED_SIDE = 2**24
"""The length of an axis that is cut into tiles. Finding the cuts studies every shorter length."""
MAX_RANK = 12
MAX_INTEGER = 2**24 - 1
"""Shaders hold whole numbers in floats, which cannot tell larger ones apart."""
MAX_NODES = 50_000
MAX_PASSES = 10_000
MAX_STORAGE_BYTES = 8 * 2**30
"""The device memory of one plan."""


def check_shape(shape: tuple[int, ...], what: str) -> None:
    if len(shape) > MAX_RANK:
        raise LimitError(f"{what} has shape {shape}, of rank {len(shape)}; the limit is {MAX_RANK}")
    # An open size counts as its least here. A plan checks the room that it takes.
    if (size := math.prod(map(low_of, shape))) > MAX_ELEMENTS:
        raise LimitError(
            f"{what} has shape {shape}, too large to hold: {size:,} values, "
            f"and the limit is {MAX_ELEMENTS:,}"
        )


def check_storage_bytes(size: int, what: str) -> None:
    if size > MAX_STORAGE_BYTES:
        raise LimitError(
            f"{what} is too large to hold: it needs {size / 2**30:.1f} GiB of device memory, "
            f"and the limit is {MAX_STORAGE_BYTES // 2**30} GiB"
        )


def check_passes(count: int) -> None:
    if count > MAX_PASSES:
        raise LimitError(
            f"the plan needs more than {MAX_PASSES:,} draws or dispatches, which is the limit: "
            "its chunks or the profile's textures or buffers are too small for its tensors"
        )
