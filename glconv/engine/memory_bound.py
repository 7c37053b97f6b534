"""Decides whether a call runs whole or in tiles, so that its device memory stays bounded."""

from __future__ import annotations

import math
from collections.abc import Callable

from glconv.engine.tiling import Tiler, Tiling
from glconv.engine.variants import Sizes
from glconv.errors import Error, LimitError
from glconv.frontend.networks import Network
from glconv.graph.locality import NotLocal
from glconv.target.plan import Plan

MAX_WHOLE_BYTES = 512 * 2**20
"""A local network runs in tiles if its tensors would take more device memory than this."""


def tiling_for(network: Network, sizes: Sizes, plan_for: Callable[[Sizes], Plan]) -> Tiling | None:
    """The tiles in which to run inputs of these sizes, or None to run them whole."""
    try:
        needed, refusal = _tensor_bytes(plan_for(sizes)), None
    except LimitError as error:
        needed, refusal = math.inf, error
    if needed <= MAX_WHOLE_BYTES:
        return None
    try:
        return _fitting(Tiler(network, sizes), plan_for)
    except NotLocal as reason:
        if refusal is not None:
            raise LimitError(f"{refusal}. It cannot run in tiles, as {reason}") from refusal
    except Error:
        pass  # the network refuses even a small image, so the large one's error is the one to give
    if refusal is not None:
        raise refusal
    return None


def _fitting(tiler: Tiler, plan_for: Callable[[Sizes], Plan]) -> Tiling:
    """Tiles that take at most half the bound. The rest is for the device's spare storage."""
    small = tiler.small_sides()
    pixels, needed = math.prod(small), _tensor_bytes(plan_for(tiler.sizes_for(small)))
    while True:
        pixels = min(int(0.45 * pixels * MAX_WHOLE_BYTES / needed), math.prod(tiler.image) // 2)
        tiling = tiler.tiling(pixels)
        try:
            needed = _tensor_bytes(plan_for(tiling.tile))
        except LimitError:
            needed = 2 * MAX_WHOLE_BYTES
        if needed <= MAX_WHOLE_BYTES / 2:
            return tiling


def _tensor_bytes(plan: Plan) -> float:
    """The memory of a plan without its weights, which tiles would not make smaller."""
    return max(sum(storage.nbytes for storage in plan.storage if storage.data is None), 1)
