"""Slices, pads and look-ups."""

from __future__ import annotations

import itertools

import numpy as np

from glconv.arrays import Array
from glconv.boxes import ceil_div
from glconv.errors import ArgumentError
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.limits import check_shape
from glconv.onnx.operators.arithmetic import scalar_of
from glconv.onnx.registry import Call, operator
from glconv.ops.arguments import choice


def positions(x: Value, axis: int, count: int) -> Array:
    """Those of a new axis in place of one of `x`, unless the result would be too large."""
    if count < 0:
        raise ArgumentError(f"axis {axis} of shape {x.shape} would get the size {count}")
    check_shape((*x.shape[:axis], count, *x.shape[axis + 1 :]), "the output")
    check_shape((count,), "an axis of the output")
    return np.arange(count)


@operator("Slice", static=["starts", "ends", "axes", "steps"])
def slice_(call: Call, x: Value) -> Value:
    starts, ends = call.ints("starts"), call.ints("ends")
    axes, steps = call.axes(x.shape, range(len(starts))), call.ints("steps", [1] * len(starts))
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        size = x.shape[axis]
        # Unlike Python, ONNX moves a start before the axis onto it, whichever way the steps go.
        x = build.gather(x, axis, np.arange(size)[max(start, -size) : end : step])
    return x


@operator("Split", static=["split"])
def split(call: Call, x: Value) -> list[Value]:
    axis = call.axis(x.shape) if call.get("axis") else 0
    size, count = x.shape[axis], call.output_count
    step = ceil_div(size, count)
    sizes = call.ints("split", [step] * (count - 1) + [size - step * (count - 1)])
    if sum(sizes) != size or min(sizes) < 0 or len(sizes) != count:
        raise ArgumentError(f"cannot split an axis of {size} into {count} parts of sizes {sizes}")
    bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return [build.gather(x, axis, np.arange(start, end)) for start, end in bounds]


@operator("Gather", note="an index outside the axis that is computed at run time gives NaN")
def gather(call: Call, x: Value, indices: Value) -> Value:
    axis, table = call.axis(x.shape), build.array_of(indices)
    size = x.shape[axis]
    if table is None:
        return build.take(x, axis, indices)
    if (outside := table[(table < -size) | (table >= size)]).size:
        raise ArgumentError(f"index {outside[0]} is outside axis {axis} of shape {x.shape}")
    return build.gather(x, axis, table % max(size, 1))


@operator("Tile", static=["repeats"])
def tile(call: Call, x: Value) -> Value:
    for axis, (size, count) in enumerate(zip(x.shape, call.ints("repeats"), strict=True)):
        x = build.gather(x, axis, positions(x, axis, size * count) % max(size, 1))
    return x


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
    else:
        indices = kept - 1 - np.abs(indices % max(2 * kept - 2, 1) - (kept - 1))
    return np.asarray(indices + first)


@operator("Pad", static=["pads", "axes"])
def pad(call: Call, x: Value, value: Value | None = None) -> Value:
    mode = choice("mode", call["mode"], ("constant", "reflect", "edge", "wrap"))
    axes, pads = (
        call.axes(x.shape, range(x.ndim)),
        call.ints("paddings" if call.opset < 2 else "pads"),
    )
    if len(pads) != 2 * len(axes):
        raise ArgumentError(f"pads has {len(pads)} numbers, but must have {2 * len(axes)}")
    fill = call.get("value", 0.0) if value is None or 0 in value.shape else scalar_of(value)
    for axis, before, after in zip(axes, pads, pads[len(axes) :], strict=False):
        indices = _padded_indices(x, axis, before, after, mode)
        inside = (indices >= 0) & (indices < x.shape[axis])
        x = build.gather(x, axis, indices, fill or 0.0)
        if value is not None and fill is None and not inside.all():
            mask = build.constant(inside.reshape(-1, *[1] * (x.ndim - axis - 1)))
            x = apply("where", mask, x, build.reshape(value, ()))
    return x


@operator("Trilu", static=["k"])
def triangle(call: Call, x: Value) -> Value:
    (diagonal,), (rows, columns) = call.ints("k", [0]), x.shape[-2:]
    offsets = np.arange(columns) - np.arange(rows)[:, None]
    kept = offsets >= diagonal if call["upper"] else offsets <= diagonal
    return apply("where", build.constant(kept), x, 0)
