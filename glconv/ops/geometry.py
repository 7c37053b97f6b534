"""Turns strides, dilations and padding into a window and the size of its output."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from glconv.arrays import Shape
from glconv.boxes import ceil_div
from glconv.errors import ArgumentError, LimitError
from glconv.graph.nodes import Window
from glconv.ops.arguments import Ints, choice, integers, is_sequence, sizes
from glconv.sizes import greatest, holds

Padding = int | str | Sequence[int | Sequence[int]]

_MAX_REACH = 2**23


@dataclass(frozen=True)
class Geometry:
    window: Window
    after: Shape
    """The padding at the end of each axis."""
    output: Shape


def _pads(padding: Any, same: Sequence[int]) -> list[tuple[int, int]]:
    """Padding before and after each axis. `same` is the total that "same" stands for."""
    if isinstance(padding, str):
        mode = choice("padding", padding, ("valid", "same", "same_lower"))
        if mode == "valid":
            return [(0, 0)] * len(same)
        return [(t // 2, t - t // 2) if mode == "same" else (t - t // 2, t // 2) for t in same]
    per_axis = list(padding) if is_sequence(padding) else [padding] * len(same)
    if len(same) == 1 and len(per_axis) == 2:
        per_axis = [per_axis]
    if len(per_axis) != len(same):
        raise ArgumentError(
            f"padding takes a number, a name, or a number or a (before, after) pair for each of "
            f"{len(same)} axes, not {padding!r}"
        )
    pairs = [sizes("padding", pair, 2, least=0) for pair in per_axis]
    return [(before, after) for before, after in pairs]


def _steps(kernel: Shape, stride: Ints, dilation: Ints) -> tuple[Shape, Shape, Shape]:
    """The stride, the dilation, and how far the dilated kernel reaches."""
    if min(kernel) < 1:
        raise ArgumentError(f"the kernel's size must be at least 1, not {kernel}")
    strides = integers("stride", stride, len(kernel), least=1)
    dilations = integers("dilation", dilation, len(kernel), least=1)
    reach = tuple((k - 1) * d + 1 for k, d in zip(kernel, dilations, strict=True))
    if max(reach + strides) > _MAX_REACH:
        raise LimitError(f"stride {strides} or dilated kernel {reach} is over {_MAX_REACH:,}")
    return strides, dilations, reach


def slide(
    image: Shape,
    kernel: Shape,
    stride: Ints = 1,
    padding: Padding = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
) -> Geometry:
    """A window that slides over `image`."""
    kernel = tuple(map(int, kernel))
    strides, dilations, reaches = _steps(kernel, stride, dilation)
    axes = list(zip(image, strides, reaches, strict=True))
    same = [
        greatest((ceil_div(size, step) - 1) * step + reach - size, 0) for size, step, reach in axes
    ]
    pads = _pads(padding, same)
    output = []
    for (size, step, reach), (before, after) in zip(axes, pads, strict=True):
        room = size + before + after - reach
        count = (ceil_div(room, step) if ceil_mode else room // step) + 1
        # Rounding up adds no window that would start past the image.
        output.append(count - (ceil_mode and (count - 1) * step >= size + before))
    if not all(holds(size >= 1) for size in output):
        padded = tuple(size + sum(pair) for size, pair in zip(image, pads, strict=True))
        dilated = f", dilated to {reaches}," if reaches != kernel else ""
        raise ArgumentError(
            f"the kernel {kernel}{dilated} is larger than the padded input {padded} "
            f"(image {image}, padding {tuple(pads)})"
        )
    befores, afters = zip(*pads, strict=True)
    return Geometry(Window(kernel, strides, dilations, befores), afters, tuple(output))


def spread(
    image: Shape, kernel: Shape, stride: Ints, padding: Padding, dilation: Ints, extra: Ints
) -> Geometry:
    """A transposed window, which spreads each pixel of `image`. `extra` is the output padding."""
    kernel = tuple(map(int, kernel))
    strides, dilations, reaches = _steps(kernel, stride, dilation)
    extras = integers("output_padding", extra, len(kernel), least=0)
    if any(e >= max(s, d) for e, s, d in zip(extras, strides, dilations, strict=True)):
        raise ArgumentError(
            f"output_padding {extras} must be less than stride {strides} or dilation {dilations}"
        )
    pads = _pads(padding, [max(r - s, 0) for r, s in zip(reaches, strides, strict=True)])
    if isinstance(padding, str) and padding != "valid":
        reaches = tuple(map(max, reaches, strides))
    output = tuple(
        (size - 1) * step + reach + more - sum(pair)
        for size, step, reach, more, pair in zip(image, strides, reaches, extras, pads, strict=True)
    )
    if not all(holds(size >= 1) for size in output + image):
        raise ArgumentError(f"padding {tuple(pads)} leaves no output of image {image}: {output}")
    befores, afters = zip(*pads, strict=True)
    return Geometry(Window(kernel, strides, dilations, befores, transposed=True), afters, output)
