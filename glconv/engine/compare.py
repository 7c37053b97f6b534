"""Measures how far results are from the reference, and finds where they part."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from glconv.arrays import Array, Shape, peak
from glconv.boxes import ceil_div, format_shape, inverse
from glconv.displayable import Displayable
from glconv.engine import ties
from glconv.engine.scales import Scales
from glconv.errors import ArgumentError
from glconv.graph import Graph, Value, nodes
from glconv.graph.precision import is_share
from glconv.halves import FLUSHED
from glconv.ops.arguments import real
from glconv.reference import bands
from glconv.sizes.extents import (
    sizes_of,
)
from glconv.target.layout import Layout, Place
from glconv.target.plan import Layer, Plan

_MAP_SIZE = 128
_HALF_ADVICE = (
    "Given this input as a sample, the compiler keeps in float32 the layers that need it: "
    "glconv.compile(..., samples=[inputs]), or --samples on the command line"
)


@dataclass(frozen=True)
class Difference:
    """The worst error in one tensor. A NaN or an infinity on one side only is an infinite one."""

    name: str
    shape: Shape
    absolute: float
    relative: float
    """`absolute`, as a fraction of the largest expected magnitude in that part of the tensor."""
    tolerance: float
    index: Shape | None
    """The position of that error, or None if the tensor is empty."""
    place: Place | None
    """The texel and the lane that hold the wrong value, if the tensor has a layout."""
    actual: float
    expected: float
    operations: tuple[str, ...] = ()
    error_map: Array = field(default_factory=lambda: np.zeros((0, 0)), repr=False, compare=False)
    """The largest relative error at each row and column, at most 128 cells each way."""
    tile: Shape | None = None
    """If the image ran in tiles, the corner of the tile that `shape` and `index` are those of."""

    @property
    def ok(self) -> bool:
        return self.relative <= self.tolerance

    @property
    def relative_text(self) -> str:
        """`relative`, with as many digits as show on which side of the tolerance it lies."""
        texts = (f"{self.relative:.{digits}g}" for digits in range(2, 18))
        side = np.sign(self.relative - self.tolerance)
        return next((x for x in texts if np.sign(float(x) - self.tolerance) == side), "nan")

    def __str__(self) -> str:
        what = f"{self.name!r}" + (f" ({', '.join(self.operations)})" if self.operations else "")
        if self.index is None:
            return f"{what} is empty"
        text = (
            f"{what}: error {self.absolute:.3g}, or {self.relative_text} of its scale "
            f"(tolerance {self.tolerance:g}), at {self.index}: "
            f"{self.actual:.7g} for {self.expected:.7g}"
        )
        if self.tile is not None:
            text += f", in the tile that starts at {self.tile}"
        if self.place is not None:
            part, layer, row, column, lane = self.place
            text += (
                f", in lane {'rgba'[lane]} of texel ({column}, {row}), layer {layer}, part {part}"
            )
        return text


def _gaps(actual: Array, expected: Array, negligible: float) -> Array:
    agrees = (actual == expected.astype(actual.dtype)) & np.isinf(actual)
    agrees |= np.isnan(actual) & np.isnan(expected)
    gaps = np.nan_to_num(
        np.abs(actual.astype(np.float64) - expected), nan=math.inf, posinf=math.inf
    )
    return np.where(agrees | (gaps <= negligible), 0, gaps)


def relative_errors(actual: Array, expected: Array, scale: Array, negligible: float = 0) -> Array:
    """Each error, as a fraction of `scale` or of the expected value, whichever is larger."""
    with np.errstate(all="ignore"):
        gaps = _gaps(actual, expected, negligible)
        sizes = np.maximum(scale, np.nan_to_num(np.abs(expected), posinf=0))
        return np.where(gaps > 0, gaps / sizes, 0)


def _blocks(shape: Shape, axis: int = 0) -> Iterator[tuple[slice, ...]]:
    """Cuts a tensor into blocks that are small enough to work on in float64."""
    rest = math.prod(shape[axis + 1 :])
    step = max(bands.BAND // rest, 1)
    for start in range(0, shape[axis], step):
        inner = _blocks(shape, axis + 1) if rest > bands.BAND else [()]
        for others in inner:
            whole = (slice(0, size) for size in shape[axis + 1 + len(others) :])
            yield slice(start, start + step), *others, *whole


def difference(
    actual: Array,
    expected: Array,
    tolerance: float,
    *,
    name: str = "output",
    layout: Layout | None = None,
    operations: tuple[str, ...] = (),
    scale: Array | None = None,
    negligible: float = 0,
) -> Difference:
    """Errors are fractions of `scale`, which by default is the largest expected magnitude.

    An error of no more than `negligible` counts as none.
    """
    tolerance, shape = real("tolerance", tolerance), expected.shape
    if actual.shape != shape:
        raise ArgumentError(f"{name} has shape {actual.shape}, but {shape} is expected")
    if not expected.size:
        return Difference(name, shape, 0, 0, tolerance, None, None, 0, 0, operations)
    scales = np.broadcast_to(_largest(expected, actual.dtype) if scale is None else scale, shape)
    tensors = np.atleast_2d(actual, expected, scales)
    map_axes = _map_axes(tensors[0].shape)
    others = tuple(axis for axis in range(tensors[0].ndim) if axis not in map_axes)
    plane = np.zeros([tensors[0].shape[axis] for axis in map_axes], np.float32)
    worst = []
    for block in _blocks(tensors[0].shape):
        errors = relative_errors(
            tensors[0][block], tensors[1][block], tensors[2][block], negligible
        )
        with np.errstate(over="ignore"):
            part = plane[tuple(block[axis] for axis in map_axes)]
            np.maximum(part, errors.max(axis=others), out=part)
        inside = np.unravel_index(errors.argmax(), errors.shape)
        position = [int(cut.start + at) for cut, at in zip(block, inside, strict=True)]
        worst.append((float(errors[inside]), tuple(position[len(position) - len(shape) :])))
    relative, index = max(worst, key=lambda item: item[0])
    place = None
    if layout:
        number = int(np.ravel_multi_index(index, shape)) if shape else 0
        place = layout.locate(tuple(map(int, np.unravel_index(number, sizes_of(layout.shape)))))
    with np.errstate(all="ignore"):
        absolute = float(_gaps(np.asarray(actual[index]), np.asarray(expected[index]), negligible))
    return Difference(
        name=name,
        shape=shape,
        absolute=absolute,
        relative=relative,
        tolerance=tolerance,
        index=index,
        place=place,
        actual=float(actual[index]),
        expected=float(expected[index]),
        operations=operations,
        error_map=shrunk_map(plane, _MAP_SIZE),
    )


def _map_axes(shape: Shape) -> tuple[int, int]:
    """The last two axes, unless they would make a sliver because the channels come last."""
    last = len(shape) - 1
    if last >= 2 and shape[-1] < min(height := shape[-3], width := shape[-2]):
        aspect = max(height / width, width / height)
        if width / shape[-1] > 2 * aspect:
            return last - 2, last - 1
    return last - 1, last


def _largest(expected: Array, held_in: np.dtype[Any]) -> float:
    """The largest expected magnitude that does not overflow the type of the actual values."""
    return peak(expected, float(np.finfo(held_in if held_in.kind == "f" else np.float64).max))


def shrunk_map(errors: Array, most: int) -> Array:
    """A plane of errors with at most `most` cells each way. A cell holds its worst error."""
    for axis, size in enumerate(errors.shape):
        errors = np.maximum.reduceat(errors, np.arange(0, size, ceil_div(size, most)), axis)
    return errors


@dataclass(frozen=True, repr=False)
class Report(Displayable):
    """A run of a model beside the reference, layer by layer. Errors add up along the way."""

    profile: str
    renderer: str
    layers: tuple[Difference, ...]
    outputs: tuple[Difference, ...]
    problem: str | None = None
    """Why a plain run would have raised: a layer that half floats cannot hold."""
    inputs: str = ""
    """The names and shapes of what was fed."""
    has_half_floats: bool = False

    @property
    def first_divergence(self) -> Difference | None:
        return next((layer for layer in (*self.layers, *self.outputs) if not layer.ok), None)

    @property
    def ok(self) -> bool:
        return self.first_divergence is None and self.problem is None

    @property
    def max_error(self) -> float:
        """The largest relative error in an output."""
        return max(output.relative for output in self.outputs)

    def __str__(self) -> str:
        where = f"{self.profile} on {self.renderer}"
        if self.ok:
            return (
                f"{where}: every layer ({len(self.layers)}) agrees with the reference; the largest "
                f"error in an output is {self.max_error:.2g} of its scale"
            )
        first = self.first_divergence
        diverges = f"the first layer that diverges is {first}" if first else None
        advice = _HALF_ADVICE if self.has_half_floats else None
        return "\n".join(filter(None, [f"{where}: FAILED", diverges, self.problem or advice]))

    __repr__ = __str__


def _with_spares(layer: Layer, layers: Mapping[str, Array], expected: Array) -> Array:
    """A layer's result, with the expected values in the spare entries that it has skipped."""
    actual, spare = layers[layer.name], layer.spare
    if spare is None:
        return actual
    is_spare = spare.mask(actual.shape, layers[spare.count.name].item())
    return np.where(is_spare, expected.astype(actual.dtype), actual)


def compare_layers(
    graph: Graph,
    feeds: Mapping[str, Array],
    plan: Plan,
    layers: Mapping[str, Array],
    outputs: Mapping[str, Array],
    *,
    renderer: str,
    tolerance: float | None = None,
    problem: str | None = None,
) -> Report:
    """Compare what a run of `plan` gave, by the names of its layers and outputs, with `graph`."""
    allowed = plan.profile.tolerance if tolerance is None else real("tolerance", tolerance)
    flushed = 0 if not plan.profile.rounds_results else FLUSHED
    by_name = {layer.name: layer for layer in plan.layers if layer.name in layers}
    scales, compared = Scales(graph), ties.compared_values(graph)
    of_layers, of_outputs = {}, {}

    def check(value: Value, inputs: list[ties.Estimate]) -> ties.Estimate:
        found = ties.estimate(value, inputs, feeds, min(allowed, plan.profile.tolerance))
        real_size = int(inputs[1].array) if isinstance(value.op, nodes.Counted) else 0
        inputs.clear()
        scales.note(value, found.array)
        ports = [port for port in plan.outputs if graph.outputs[port.name] is value]
        scale = np.broadcast_to(scales[value], value.shape) if ports else None
        # What is flushed inside a network is judged by what it does to the outputs.
        negligible = flushed if not ports or is_share(value) else 0
        judge = partial(difference, tolerance=allowed, negligible=negligible)
        for port in ports:
            actual = outputs[port.name]
            if isinstance(value.op, nodes.Counted):  # its spare entries may hold anything
                is_real = np.indices(actual.shape, sparse=True)[value.op.axis] < real_size
                actual = np.where(is_real, actual, found.array.astype(actual.dtype))
            layout = port.layout if actual.shape == port.shape else None  # not if joined from tiles
            of_outputs[port.name] = judge(
                actual, found.nearest_to(actual), name=port.name, layout=layout, scale=scale
            )
        if (layer := by_name.get(value.name)) is None:
            return found
        axes = layer.axes or tuple(range(value.ndim))
        actual = _with_spares(layer, layers, found.array.transpose(axes)).transpose(inverse(axes))
        expected = found.nearest_to(actual)
        of_layers[layer.name] = judge(
            actual.transpose(axes),
            expected.transpose(axes),
            name=layer.name,
            layout=layer.result.layout,
            operations=layer.operations,
            scale=None if scale is None else scale.transpose(axes),
        )
        if value in compared and of_layers[layer.name].ok:
            return ties.Estimate(actual, is_exact=True)
        return ties.Estimate(expected, is_exact=found.is_exact)

    deque(bands.walk(graph, check), maxlen=0)
    return Report(
        plan.profile.name,
        renderer,
        tuple(of_layers[name] for name in by_name if name in of_layers),
        tuple(of_outputs[port.name] for port in plan.outputs),
        problem,
        ", ".join(f"{name} {format_shape(feed.shape)}" for name, feed in feeds.items()),
        plan.profile.rounds_results,
    )
