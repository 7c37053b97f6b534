"""The taps of a sliding window, for every kernel that has one."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from glconv.arrays import Shape
from glconv.boxes import cover
from glconv.graph.nodes import Window
from glconv.lowering.coordinates import (
    Coordinates,
    inside,
)
from glconv.lowering.kernel_shader import KernelShader
from glconv.shader import Condition, Expr, Index
from glconv.shader.expressions import (
    Name,
    splat,
    where,
)


class Tap(NamedTuple):
    """One term of one output's sum."""

    output: int
    """Its place in the list of outputs."""
    source: Coordinates
    """The position in the input image."""
    offset: Coordinates
    """The position in the kernel."""
    is_real: Condition
    """False in the padding, and for the spare steps of an unrolled loop."""


def period(window: Window, axis: int) -> int:
    """Only one in this many of a transposed window's taps lands on a given output."""
    stride = window.stride[axis]
    return stride // math.gcd(stride, window.dilation[axis]) if window.transposed else 1


def steps(window: Window) -> Shape:
    """How many taps one output can have, along each axis."""
    return cover(window.kernel, [period(window, axis) for axis in range(window.rank)])


def loop_names(window: Window) -> list[str]:
    return [f"tap_{'zyx'[a - window.rank] if window.rank <= 3 else a}" for a in range(window.rank)]


def source_of(
    shader: KernelShader, window: Window, axis: int, position: Index, offset: Index
) -> tuple[Index, Condition]:
    """The input that a tap joins to an output, and whether it lands on a whole position."""
    reach = offset * window.dilation[axis] - shader.size(window.before[axis])
    if not window.transposed:
        return position * window.stride[axis] + reach, True
    source, stray = shader.divide(position - reach, window.stride[axis])
    return source, shader.within(stray, 0, 1)


def _step(
    shader: KernelShader, window: Window, axis: int, position: Index, step: Index
) -> tuple[Index, Index, Condition]:
    """The source, the kernel offset and the validity of an output's tap number `step`."""
    if not window.transposed:
        return source_of(shader, window, axis, position, step)[0], step, True
    # Solve offset * dilation = position + before (mod stride), so that no zero is multiplied.
    cycle = period(window, axis)
    common = window.stride[axis] // cycle
    dilation = window.dilation[axis] // common
    reach, stray = shader.divide(position + shader.size(window.before[axis]), common)
    source, first = shader.divide(reach * pow(dilation, -1, cycle), cycle, ("source", "phase"))
    if dilation > 1 or cycle == 1:
        source = shader.divide(reach - first * dilation, cycle)[0]
    return source - step * dilation, first + step * cycle, shader.within(stray, 0, 1)


def taps(
    shader: KernelShader,
    window: Window,
    image: Shape,
    positions: Sequence[Coordinates],
    counters: Sequence[Index],
    unroll: Sequence[int],
) -> Iterator[Tap]:
    """The taps that one turn of the loops `counters` adds to the outputs at `positions`."""
    known: dict[tuple[int, Index, int], tuple[Index, Index, Condition]] = {}

    def along(axis: int, position: Index, extra: int) -> tuple[Index, Index, Condition]:
        if (axis, position, extra) not in known:
            step = counters[axis] * unroll[axis] + extra
            source, offset, lands = _step(shader, window, axis, position, step)
            exists = inside(shader, (source, offset), (image[axis], window.kernel[axis]))
            known[axis, position, extra] = source, offset, shader.all([lands, exists])
        return known[axis, position, extra]

    for extras in itertools.product(*map(range, unroll)):
        for output, position in enumerate(positions):
            axes = [along(a, position[a], extra) for a, extra in enumerate(extras)]
            offset = tuple(own for _, own, _ in axes)
            if all(o.low < size for o, size in zip(offset, window.kernel, strict=True)):
                is_real = shader.all(condition for _, _, condition in axes)
                yield Tap(output, tuple(source for source, _, _ in axes), offset, is_real)


def padded(shader: KernelShader, window: Window, tap: Tap, value: Expr, fill: float = 0.0) -> Expr:
    """The input of a tap, which is `fill` in the padding."""
    return value if window.transposed else shader.select(tap.is_real, value, splat(fill))


def update(shader: KernelShader, window: Window, tap: Tap, total: Name, value: Expr) -> None:
    """Take a tap into `total`. A transposed window has no padding to multiply: it skips the tap."""
    if not window.transposed or tap.is_real is True:
        shader.assign(total, value)
    elif tap.is_real is not False:
        shader.assign(total, where(tap.is_real, value, total))
