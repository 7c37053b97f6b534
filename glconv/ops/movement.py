"""Ops that only move values."""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence

from glconv.errors import ArgumentError, ArgumentTypeError
from glconv.graph import Value, build
from glconv.ops.arguments import Ints, axis_of, choice, integers, sizes
from glconv.ops.padding import padded
from glconv.ops.registry import op
from glconv.sizes import equal, low_of

_PAD_MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def same_type(result: Value, x: Value) -> Value:
    """`result`, which only rearranges `x`, marked as a mask or as positions if `x` is."""
    return result.typed(x.dtype)


@op
def reshape(x: Value, shape: Ints) -> Value:
    """The same values in another shape, where one size may be -1."""
    new, total = sizes("shape", shape, least=-1), math.prod(x.shape)
    if new.count(-1) == 1 and (known := -math.prod(new)) != 0 and low_of(total % known) <= 0:
        new = tuple(total // known if size == -1 else size for size in new)
    return same_type(build.reshape(x, new), x)


@op
def flatten(x: Value, start_dim: int = 0, end_dim: int = -1) -> Value:
    """Merge the axes from `start_dim` to `end_dim`."""
    shape = x.shape or (1,)
    start, end = axis_of("start_dim", start_dim, shape), axis_of("end_dim", end_dim, shape) + 1
    if start >= end:
        raise ArgumentError(f"start_dim {start_dim} comes after end_dim {end_dim} in {x.shape}")
    merged = (*shape[:start], math.prod(shape[start:end]), *shape[end:])
    return same_type(build.reshape(x, merged), x)


@op
def unsqueeze(x: Value, dim: int) -> Value:
    """Add an axis of size 1, which is axis `dim` of the result."""
    axis = axis_of("dim", dim, (*x.shape, 1))
    return same_type(build.reshape(x, (*x.shape[:axis], 1, *x.shape[axis:])), x)


@op
def squeeze(x: Value, dim: Ints | None = None) -> Value:
    """Drop those of the axes `dim`, or of all axes, that have size 1."""
    dims = range(x.ndim) if dim is None else integers("dim", dim)
    axes = [axis_of("dim", axis, x.shape) for axis in dims]
    return same_type(build.drop_axes(x, [axis for axis in axes if equal(x.shape[axis], 1)]), x)


@op
def transpose(x: Value, axes: Sequence[int] | None = None) -> Value:
    """Permute the axes, as `numpy.transpose`."""
    order = range(x.ndim)[::-1] if axes is None else integers("axes", axes)
    return same_type(build.transpose(x, [axis_of("axes", axis, x.shape) for axis in order]), x)


@op
def concat(tensors: Sequence[Value], dim: int = 0) -> Value:
    """Join tensors along `dim`."""
    return build.concat(tensors, axis_of("dim", dim, tensors[0].shape))


@op
def stack(tensors: Sequence[Value], dim: int = 0) -> Value:
    """Join tensors of one shape along a new axis `dim`."""
    return concat([unsqueeze(x, dim) for x in tensors], dim)


@op
def pad(x: Value, pad: Sequence[int], mode: str = "constant", value: float | None = None) -> Value:
    """Pad the last axes by (left, right, top, bottom, ...), from the last one back.

    `mode` is "constant", "reflect", "replicate" or "circular". A negative amount crops.
    """
    amounts = sizes("pad", pad)
    if len(amounts) % 2 or len(amounts) > 2 * x.ndim:
        raise ArgumentError(
            f"pad takes two numbers for each of the last axes of shape {x.shape}, not {pad!r}"
        )
    if choice("mode", mode, _PAD_MODES) != "constant" and value:
        raise ArgumentError(f"value is for mode='constant', not {mode!r}")
    if value is not None and not isinstance(value, numbers.Real):
        raise ArgumentTypeError(f"value must be a number, not {value!r}")
    pads = zip(range(x.ndim)[::-1], amounts[::2], amounts[1::2], strict=False)
    return padded(x, pads, _PAD_MODES[mode], float(value or 0))
