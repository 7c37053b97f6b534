"""Ops that only move values."""

from __future__ import annotations

import math
from collections.abc import Sequence

from glconv.graph import Value, build
from glconv.ops.arguments import Ints, axis_of, integers
from glconv.ops.registry import op


@op
def reshape(x: Value, shape: Ints) -> Value:
    """The same values in another shape, where one size may be -1."""
    sizes = integers("shape", shape, least=-1)
    if sizes.count(-1) == 1 and (known := -math.prod(sizes)) and math.prod(x.shape) % known == 0:
        sizes = tuple(math.prod(x.shape) // known if size == -1 else size for size in sizes)
    return build.reshape(x, sizes)


@op
def flatten(x: Value, start_dim: int = 0) -> Value:
    """Merge the axes from `start_dim` on."""
    axis = axis_of("start_dim", start_dim, x.shape or (1,))
    return build.reshape(x, (*x.shape[:axis], math.prod(x.shape[axis:])))


@op
def transpose(x: Value, axes: Sequence[int] | None = None) -> Value:
    """Permute the axes, as `numpy.transpose`."""
    order = range(x.ndim)[::-1] if axes is None else integers("axes", axes)
    return build.transpose(x, [axis_of("axes", axis, x.shape) for axis in order])


@op
def concat(tensors: Sequence[Value], dim: int = 0) -> Value:
    """Join tensors along `dim`."""
    return build.concat(tensors, axis_of("dim", dim, tensors[0].shape))
