"""Converts between real numbers and the whole numbers that quantised models hold.

A quantised network runs as a float network whose layers end by rounding. The whole numbers are
computed only where something needs them as such: each comes with a twin, the real number that it
stands for, and readers share that twin. So quantising and dequantising fuse into the layer before.
"""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from glconv.boxes import on_axis
from glconv.errors import ArgumentError, UnsupportedError
from glconv.graph import Value, build, nodes
from glconv.graph.bounds import lies_within
from glconv.graph.build import apply
from glconv.ops.activations import clip

_MOST_MOVES = 16


class _Grid(NamedTuple):
    """A scale and a zero point that are known, and hold for a whole tensor."""

    scale: float
    zero: float


@dataclass(frozen=True)
class _Scaled(nodes.Map):
    """A product that is known to be a whole number of steps of this size."""

    scale: float


@dataclass(frozen=True)
class Quantisation:
    """A whole number `q` stands for `(q - zero) * scale`.

    The scale and the zero point hold for the whole tensor, or for each position along `axis`, or,
    if `block` is not 0, for each run of that many positions.
    """

    scale: Value
    zero: Value | None = None
    axis: int = 0
    block: int = 0

    @classmethod
    def covering(cls, low: Value, high: Value) -> Quantisation:
        """The quantisation to uint8 that covers a range, which `range_of` gives."""
        span = high - low
        step = apply("divide_in_float32", span, 255)
        scale = build.wide(apply("where", span, step, 1), low, high)
        return cls(scale, clip(apply("rint", apply("divide_in_float32", -low, scale)), 0, 255))

    def steps(self, q: Value) -> Value:
        """`q` less the zero point."""
        if self.zero is None:
            return q
        if isinstance(q.op, nodes.Quantise) and q.op.grid is self.zero:
            return q.op.twin
        return q - self._for_each(q, self.zero)

    def dequantise(self, q: Value) -> Value:
        if (grid := self._grid) is None or build.array_of(q) is not None:
            return self.steps(q) * self._for_each(q, self.scale)
        if (real := _twin(q, grid, _MOST_MOVES, {})) is None:
            return _scaled(q - grid.zero if grid.zero else q, grid.scale)
        return real

    def quantise(self, x: Value, dtype: np.dtype[Any]) -> Value:
        """The nearest whole numbers that `dtype` holds. A tie goes to the even one."""
        if dtype.kind not in "iu":
            raise UnsupportedError(f"quantising to {dtype} is not supported")
        # Round numbers meet ties in what a model is fed, and under a scale that their own range
        # gives. A layer's sums differ between engines anyway, so they take the cheaper division.
        meets_ties = build.array_of(self.scale) is None or _is_given(x)
        divide = "divide_in_float32" if meets_ties else "divide"
        steps = apply("rint", apply(divide, x, self._for_each(x, self.scale)))
        limits = np.iinfo(dtype)
        if (grid := self._grid) is not None:
            least, most = limits.min - grid.zero, limits.max - grid.zero
            steps = clip(steps, least, most)
            real = x if _is_on_steps(x, grid.scale, least, most) else _scaled(steps, grid.scale)
            return Value(
                nodes.Quantise("add", grid, real), [steps, build.number(grid.zero)], x.shape
            )
        if self.zero is None:
            return clip(steps, limits.min, limits.max)
        zero = self._for_each(x, self.zero)
        whole = clip(steps + zero, limits.min, limits.max)
        return Value(nodes.Quantise("copy", self.zero, whole - zero), [whole], whole.shape)

    @property
    def _grid(self) -> _Grid | None:
        scale = build.scalar_of(self.scale)
        zero = 0.0 if self.zero is None else build.scalar_of(self.zero)
        return _Grid(scale, zero) if scale is not None and zero is not None and scale > 0 else None

    def _for_each(self, x: Value, parameter: Value) -> Value:
        """A scale or a zero point, shaped to broadcast to `x`."""
        if parameter.shape in ((), (1,)):
            return build.reshape(parameter, ())
        size = x.shape[self.axis]
        if self.block:
            # A page can redo a broadcast from the few scales, which it cannot with a gather.
            axis = self.axis % x.ndim
            before, (blocks, *after) = parameter.shape[:axis], parameter.shape[axis:]
            run = min(self.block, size)
            column = build.reshape(parameter, (*before, blocks, 1, *after))
            repeated = build.broadcast(column, (*before, blocks, run, *after))
            whole = build.reshape(repeated, (*before, blocks * run, *after))
            if blocks * run < size:
                raise ArgumentError(f"{blocks} blocks of {self.block} do not cover {size} values")
            return build.gather(whole, axis, np.arange(size))
        return build.reshape(parameter, on_axis(x.ndim, self.axis, size))


def range_of(x: Value) -> tuple[Value, Value]:
    """The least and the greatest of zero and all of `x`, as scalars from a single reduction."""
    if x.shape[:1] != (1,):
        x = build.reshape(x, (1, *x.shape))
    signs = build.constant(np.reshape([-1.0, 1.0], on_axis(x.ndim, 0, 2)))
    peaks = apply("relu", build.reduce(x * signs, range(1, x.ndim), "max")) * signs
    low, high = (build.gather(build.reshape(peaks, [2]), 0, end) for end in (0, 1))
    return low, high


def _scaled(steps: Value, scale: float) -> Value:
    return Value(_Scaled("multiply", scale), [steps, build.constant(scale)], steps.shape)


def _picked_from(x: Value) -> tuple[Value, ...]:
    """The inputs of a node that only picks among their values. Other nodes give none."""
    match x.op:
        case nodes.Concat():
            return x.inputs
        case nodes.Reshape() | nodes.Transpose() | nodes.Gather() | nodes.Remap() | nodes.Take():
            return x.inputs[:1]
        case nodes.Pool(combine="max") | nodes.Reduce(combine="max" | "min"):
            return x.inputs
    return ()


def _is_given(x: Value) -> bool:
    """Whether `x` is an input or a constant, at most rearranged."""
    while sources := _picked_from(x):
        x = sources[0]
    return not x.inputs


def _twin(q: Value, grid: _Grid, moves: int, known: dict[Value, Value]) -> Value | None:
    """The real numbers for `q`, if it or the tensors that it was picked from have them already."""
    if isinstance(q.op, nodes.Quantise):
        return q.op.twin if isinstance(q.op.grid, _Grid) and q.op.grid == grid else None
    if q in known:
        return known[q]
    sources = _picked_from(q) if moves else ()
    twins = []
    for source in sources:
        if (twin := _twin(source, grid, moves - 1, known)) is None:
            return None
        twins.append(twin)
    if not twins:
        return None
    op = q.op
    if isinstance(op, nodes.Gather | nodes.Remap):
        op = dataclasses.replace(op, fill=(op.fill - grid.zero) * grid.scale)
    known[q] = Value(op, [*twins, *q.inputs[len(twins) :]], q.shape)
    return known[q]


def _is_on_steps(x: Value, scale: float, least: float, most: float) -> bool:
    """Whether `x` holds only whole steps from `least` to `most`, so that rounding keeps it."""
    pending, seen = [x], set()
    while pending:
        if (value := pending.pop()) in seen:
            continue
        seen.add(value)
        if isinstance(value.op, _Scaled):
            if value.op.scale != scale or not lies_within(value.inputs[0], least, most):
                return False
        elif (sources := _picked_from(value)) and not getattr(value.op, "fill", 0):
            pending += sources
        else:
            return False
    return True
