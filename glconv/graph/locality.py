"""Works out which rows of an image each row of a network's outputs is computed from, and how.

Each row of each value gets a signature: a hash of the operation that makes it, and of the
signatures of the rows that it reads. An input's row has its number in the whole image. So if a row
of a tile's output has the same signature as a row of the whole image's, the two are equal, whatever
the network does at its borders. "Row" stands for a position along either axis of the image.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from glconv.arrays import Array
from glconv.graph import build, nodes
from glconv.graph.fingerprints import digest
from glconv.graph.graph import Graph
from glconv.graph.value import Value

_PADDING = np.zeros(1, np.uint64)


class NotLocal(Exception):
    """The outputs cannot be computed a tile at a time. The message says why."""


class Rows(NamedTuple):
    """The axis of a value that runs along the image's, and a signature for each place on it."""

    axis: int
    signatures: Array


_Found = Rows | Array | NotLocal
"""A value that does not depend on the image has a single signature."""


def _mix(*parts: Array) -> Array:
    """Hash arrays of signatures, which broadcast, into one."""
    state = np.ones(1, np.uint64)
    for part in parts:
        state = (state ^ part) * np.uint64(0x9E3779B97F4A7C15)
        state = (state ^ (state >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
        state ^= state >> np.uint64(32)
    return state


def _signature(*items: object) -> Array:
    return np.frombuffer(digest(*items), np.uint64, 1)


def _picked(signatures: Array, positions: Array, outside: Array = _PADDING) -> Array:
    is_inside = (positions >= 0) & (positions < signatures.size)
    return np.append(signatures, outside)[np.where(is_inside, positions, -1)]


def output_rows(graph: Graph, axes: Mapping[str, int], start: int = 0) -> dict[str, Rows]:
    """The rows of each output of a graph whose constants are folded.

    `axes` has the image's axis in each input that is an image, and those begin at row `start`.
    """
    found: dict[Value, _Found] = {}
    for value in graph.values:
        sources = value.inputs[:1] if isinstance(value.op, nodes.Checked) else value.inputs
        inputs = [found[x] for x in sources]
        if isinstance(value.op, nodes.Input) and value.name in axes:
            numbers = start + np.arange(value.shape[axes[value.name]], dtype=np.uint64)
            found[value] = Rows(axes[value.name], _mix(_signature(value.name), numbers))
        elif failure := next((x for x in inputs if isinstance(x, NotLocal)), None):
            found[value] = failure
        elif any(isinstance(x, Rows) for x in inputs):
            found[value] = _rows(value, found) or NotLocal(
                f"layer {value.name!r} ({value.op.label}) may depend on the whole image"
            )
        else:
            name = value.name if isinstance(value.op, nodes.Input) else value.op.label
            found[value] = _signature(name, value.shape, *vars(value.op).values(), *inputs)
    results = {}
    for name, value in graph.outputs.items():
        if not isinstance(rows := found[value], Rows):
            raise rows if isinstance(rows, NotLocal) else NotLocal(f"output {name!r} is no image")
        results[name] = rows
    return results


def _rows(value: Value, found: Mapping[Value, _Found]) -> Rows | None:
    """The rows of a node that reads the image, or None if it does not keep them apart."""
    op = value.op
    if isinstance(op, nodes.Map | nodes.Concat | nodes.MatMul):
        return _combined(value, found)
    first, *others = (found[x] for x in value.inputs)
    if not isinstance(first, Rows):
        return None
    (axis, signatures), size = first, value.inputs[0].shape[first.axis]
    match op:
        case nodes.Checked():
            return first
        case nodes.Reshape():
            return _reshaped(value, first)
        case nodes.Transpose(permutation):
            return Rows(permutation.index(axis), _mix(_signature(permutation), signatures))
        case nodes.Gather() if op.axis == axis:
            return Rows(axis, _picked(signatures, op.indices, _signature(op.fill)))
        case nodes.Gather():
            return Rows(axis, _mix(_signature(op.axis, op.indices, op.fill), signatures))
        case nodes.Reduce() if value.shape[axis] == size:
            return Rows(axis, _mix(_signature(op, _other_sizes(value, axis)), signatures))
        case nodes.Conv() | nodes.Pool() if axis >= value.ndim - op.window.rank:
            if not any(isinstance(weights, Rows) for weights in others):
                return _windowed(value, op, first, _signature(*others))
    return None


def _other_sizes(value: Value, axis: int) -> tuple[int, ...]:
    return (*value.shape[:axis], -1, *value.shape[axis + 1 :])


def _windowed(value: Value, op: nodes.Conv | nodes.Pool, x: Rows, weights: Array) -> Rows:
    window, along = op.window, x.axis - value.ndim
    stride, before = window.stride[along], window.before[along]
    outputs, taps = np.arange(value.shape[x.axis]), []
    for reach in np.arange(window.kernel[along]) * window.dilation[along]:
        if window.transposed:
            positions, stray = np.divmod(outputs + before - reach, stride)
            taps.append(_picked(x.signatures, np.where(stray, -1, positions)))
        else:
            taps.append(_picked(x.signatures, outputs * stride + reach - before))
    # The taps account for the padding on this axis, which may differ from one size to another.
    befores = list(window.before)
    befores[along] = 0
    settings = dataclasses.replace(op, window=dataclasses.replace(window, before=tuple(befores)))
    return Rows(x.axis, _mix(_signature(settings, _other_sizes(value, x.axis)), weights, *taps))


def _reshaped(value: Value, x: Rows) -> Rows | None:
    """Rows may be split or merged with the axes after them, as a pixel shuffle does."""
    outer, old = math.prod(value.inputs[0].shape[: x.axis]), x.signatures.size
    axes = (a for a, n in enumerate(value.shape) if n > 1 and math.prod(value.shape[:a]) == outer)
    if (axis := next(axes, None)) is None:
        return None
    new, settings = value.shape[axis], _signature(_other_sizes(value, axis))
    if new % old == 0:
        parts = np.arange(new // old, dtype=np.uint64)
        return Rows(axis, _mix(settings, x.signatures[:, None], parts).ravel())
    return Rows(axis, _mix(settings, *x.signatures.reshape(new, -1).T)) if old % new == 0 else None


def _combined(value: Value, found: Mapping[Value, _Found]) -> Rows | None:
    """A node with several inputs, whose axes line up from the last one back."""
    tracked = [(x, rows) for x in value.inputs if isinstance(rows := found[x], Rows)]
    along, *others = {rows.axis - x.ndim for x, rows in tracked}
    axis, op = along + value.ndim, value.op
    if others or (isinstance(op, nodes.MatMul) and _sums_rows(value, found, along)):
        return None
    parts = []
    for position, x in enumerate(value.inputs):
        is_summed = isinstance(op, nodes.MatMul) and along == -1 - position
        if isinstance(own := found[x], Rows):
            parts.append(own.signatures)
        elif (array := build.array_of(x)) is not None and x.ndim >= -along and not is_summed:
            # A constant may differ from row to row, as the weights of a resize do.
            parts.append(np.concatenate([_signature(row) for row in np.moveaxis(array, along, 0)]))
        elif is_summed or x.ndim < -along or x.shape[along] == 1:
            parts.append(np.asarray(own))
        else:
            return None
    if op == nodes.Concat(axis):
        return Rows(axis, np.concatenate(parts))
    return Rows(axis, _mix(_signature(op.label, vars(op), _other_sizes(value, axis)), *parts))


def _sums_rows(product: Value, found: Mapping[Value, _Found], along: int) -> bool:
    """Whether a matrix product sums along the image's axis."""
    return along >= -2 and isinstance(found[product.inputs[-1 - along]], Rows)
