"""Pads and crops the axes of a tensor."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from glconv.arrays import Array
from glconv.errors import ArgumentError
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.limits import check_shape
from glconv.ops.arguments import choice

PAD_MODES = ("constant", "reflect", "symmetric", "edge", "wrap")
"""They mean what they mean in `numpy.pad`."""


def positions(x: Value, axis: int, count: int) -> Array:
    """The positions along `axis` once it has `count` of them. Refuses too large a result."""
    if count < 0:
        raise ArgumentError(f"axis {axis} of shape {x.shape} would get the size {count}")
    check_shape((*x.shape[:axis], count, *x.shape[axis + 1 :]), "the output")
    check_shape((count,), "an axis of the output")
    return np.arange(count)


def _padded_indices(x: Value, axis: int, before: int, after: int, mode: str) -> Array:
    """Negative pads crop first, so the other modes see only what is left."""
    size = x.shape[axis]
    indices = positions(x, axis, before + size + after) - before
    if mode == "constant" or not indices.size:
        return indices
    first = max(-before, 0)
    if (kept := size - first + min(after, 0)) < 1:
        raise ArgumentError(f"mode {mode!r} cannot pad axis {axis}, which is left empty")
    indices -= first
    if mode == "edge":
        indices = np.clip(indices, 0, kept - 1)
    elif mode == "wrap":
        indices %= kept
    elif mode == "symmetric":
        indices = np.minimum(indices % (2 * kept), (-1 - indices) % (2 * kept))
    else:
        indices = kept - 1 - np.abs(indices % max(2 * kept - 2, 1) - (kept - 1))
    return np.asarray(indices + first)


def padded(
    x: Value,
    pads: Iterable[tuple[int, int, int]],
    mode: str = "constant",
    fill: Value | float = 0.0,
) -> Value:
    """Pad `x` by an (axis, before, after) for each axis that changes. A negative pad crops."""
    choice("mode", mode, PAD_MODES)
    known = build.scalar_of(fill) if isinstance(fill, Value) else fill
    for axis, before, after in pads:
        indices = _padded_indices(x, axis, before, after, mode)
        inside = (indices >= 0) & (indices < x.shape[axis])
        x = build.gather(x, axis, indices, known or 0.0)
        if isinstance(fill, Value) and known is None and not inside.all():
            mask = build.constant(inside.reshape(-1, *[1] * (x.ndim - axis - 1)))
            x = apply("where", mask, x, build.reshape(fill, ()))
    return x
