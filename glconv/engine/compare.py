"""Measures how far results are from the reference, and finds where they part."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from glconv.arrays import Array, Shape
from glconv.boxes import ceil_div
from glconv.displayable import Displayable
from glconv.errors import ArgumentError
from glconv.graph import Graph
from glconv.ops.arguments import real
from glconv.reference import interpreter
from glconv.webgl.layout import Layout
from glconv.webgl.layout.descriptor import Place
from glconv.webgl.plan import Plan

_MAP_SIZE = 128


@dataclass(frozen=True)
class Difference:
    """The largest error of one tensor. A NaN or an infinity on one side only is an infinite one."""

    name: str
    shape: Shape
    absolute: float
    relative: float
    """`absolute`, as a fraction of the largest finite expected magnitude."""
    tolerance: float
    index: Shape | None
    """Where it is. None if the tensor is empty."""
    place: Place | None
    """The texel and the lane that hold it, if the tensor has a layout."""
    actual: float
    expected: float
    operations: tuple[str, ...] = ()
    error_map: Array = field(default_factory=lambda: np.zeros((0, 0)), repr=False, compare=False)
    """The largest relative error over the last two axes, at most 128 cells each way."""

    @property
    def ok(self) -> bool:
        return self.relative <= self.tolerance

    def __str__(self) -> str:
        what = f"{self.name!r}" + (f" ({', '.join(self.operations)})" if self.operations else "")
        if self.index is None:
            return f"{what} is empty"
        text = (
            f"{what}: error {self.absolute:.3g}, or {self.relative:.3g} of the largest value "
            f"(tolerance {self.tolerance:g}), at {self.index}: "
            f"{self.actual:.7g} for {self.expected:.7g}"
        )
        if self.place is not None:
            part, layer, row, column, lane = self.place
            text += (
                f", in lane {'rgba'[lane]} of texel ({column}, {row}), layer {layer}, part {part}"
            )
        return text


def _error_map(errors: Array) -> Array:
    flat = errors.reshape(-1, *(1, 1, *errors.shape)[-2:]).max(axis=0)
    for axis, size in enumerate(flat.shape):
        flat = np.maximum.reduceat(flat, np.arange(0, size, ceil_div(size, _MAP_SIZE)), axis)
    return np.asarray(flat)


def difference(
    actual: Array,
    expected: Array,
    tolerance: float,
    *,
    name: str = "output",
    layout: Layout | None = None,
    operations: tuple[str, ...] = (),
) -> Difference:
    tolerance = real("tolerance", tolerance)
    if actual.shape != expected.shape:
        raise ArgumentError(f"{name} has shape {actual.shape}, but {expected.shape} is expected")
    if not expected.size:
        return Difference(name, expected.shape, 0, 0, tolerance, None, None, 0, 0, operations)
    with np.errstate(all="ignore"):
        agrees = (actual == expected.astype(actual.dtype)) & np.isinf(actual)
        agrees |= np.isnan(actual) & np.isnan(expected)
        gaps = np.abs(actual.astype(np.float64) - expected)
        errors = np.where(agrees, 0, np.nan_to_num(gaps, nan=math.inf, posinf=math.inf))
        scale = np.abs(expected).max(where=np.isfinite(expected) & ~agrees, initial=0)
        relative = np.where(errors > 0, errors / scale, 0)
    worst = int(errors.argmax())
    place = (
        layout.locate(tuple(map(int, np.unravel_index(worst, layout.shape)))) if layout else None
    )
    return Difference(
        name=name,
        shape=expected.shape,
        absolute=float(errors.flat[worst]),
        relative=float(relative.flat[worst]),
        tolerance=tolerance,
        index=tuple(map(int, np.unravel_index(worst, expected.shape))),
        place=place,
        actual=float(actual.flat[worst]),
        expected=float(expected.flat[worst]),
        operations=operations,
        error_map=_error_map(relative),
    )


@dataclass(frozen=True, repr=False)
class Report(Displayable):
    """A run of a model beside the reference, layer by layer. Errors add up along the way."""

    profile: str
    renderer: str
    layers: tuple[Difference, ...]
    outputs: tuple[Difference, ...]
    problem: str | None = None
    """Why a plain run would have raised: a layer that half floats cannot hold."""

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
                f"error in an output is {self.max_error:.2g} of its largest value"
            )
        first = self.first_divergence
        diverges = f"the first layer that diverges is {first}" if first else None
        return "\n".join(filter(None, [f"{where}: FAILED", diverges, self.problem]))

    __repr__ = __str__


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
    """Set what a run of `plan` gave, by the names of its layers and outputs, against `graph`."""
    tolerance = plan.profile.tolerance if tolerance is None else tolerance
    by_name = {layer.name: layer for layer in plan.layers if layer.name in layers}
    of_layers, of_outputs = {}, {}
    for value, expected in interpreter.evaluate(graph, feeds):
        if layer := by_name.get(value.name):
            of_layers[layer.name] = difference(
                layers[layer.name],
                expected.transpose(layer.axes) if layer.axes else expected,
                tolerance,
                name=layer.name,
                layout=layer.result.layout,
                operations=layer.operations,
            )
        for port in plan.outputs:
            if graph.outputs[port.name] is value:
                of_outputs[port.name] = difference(
                    outputs[port.name], expected, tolerance, name=port.name, layout=port.layout
                )
    return Report(
        plan.profile.name,
        renderer,
        tuple(of_layers[name] for name in by_name if name in of_layers),
        tuple(of_outputs[port.name] for port in plan.outputs),
        problem,
    )
