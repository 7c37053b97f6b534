"""Chooses which neighbouring layers to compute as one block."""

from __future__ import annotations

import math
from collections.abc import Sequence

from glconv.boxes import ceil_div, cover
from glconv.lowering.builder import Builder
from glconv.lowering.chains import Convolution
from glconv.lowering.kernels.cost import reuse
from glconv.webgpu.builder import WebGpuBuilder
from glconv.webgpu.kernels.block_schedules import LANES, costs, problem_of
from glconv.webgpu.kernels.contraction import least_cost
from glconv.webgpu.profiles import WebGpuProfile
from glconv.webgpu.timing import copy_work, score

_MOST_TAPS = 49


def _can_fuse(layers: Sequence[Convolution], profile: WebGpuProfile) -> bool:
    kinds = "".join(
        "d" if layer.is_depthwise else "p" if layer.keeps_pixels else "c" for layer in layers
    )
    shapes = (layers[0].source, layers[-1].result)
    return (
        kinds in ("pd", "cd", "dp", "pdp", "cdp")
        and len(set().union(*(layer.operands for layer in layers))) <= profile.max_inputs
        and all(profile.layout(shape, LANES).parts == 1 for shape in shapes if len(shape) == 4)
        and all(
            layer.conv.window.rank == 2
            and not layer.conv.window.transposed
            and math.prod(layer.conv.window.kernel) <= _MOST_TAPS
            and (layer.is_depthwise or layer.filter[0] == 1)
            and 16 * math.prod(layer.filter) <= profile.binding_bytes
            for layer in layers
        )
    )


def _alone(layer: Convolution, builder: WebGpuBuilder) -> float:
    """What a layer costs in a dispatch of its own."""
    vectors, window = cover(layer.result, LANES), layer.conv.window
    if layer.is_depthwise:
        taps = math.prod(window.kernel)
        source, result = math.prod(cover(layer.source, LANES)), math.prod(vectors)
        # A thread takes about four pixels above each other.
        inputs = reuse(window, 0, 4, window.kernel[0])[0] * window.kernel[1]
        work = copy_work(ceil_div(result, 4), inputs + taps, 4, source + result)
        return score(builder.model, work)
    return least_cost(builder, layer.contraction())


def _least(layers: Sequence[Convolution], builder: WebGpuBuilder) -> tuple[float, int]:
    """The least cost of these layers, and how many of them the first dispatch then takes."""
    if not layers:
        return 0.0, 0
    # A tensor in several buffers is read by many small dispatches.
    parts = (
        builder.profile.layout(layers[0].source, LANES).parts if len(layers[0].source) == 4 else 1
    )
    options = [(_alone(layers[0], builder) * min(parts, 3) + _least(layers[1:], builder)[0], 1)]
    for count in range(2, len(layers) + 1):
        if _can_fuse(layers[:count], builder.profile):
            offers = costs(problem_of(layers[:count], builder.profile), builder.model).values()
            if offers:
                options.append((min(offers).run + _least(layers[count:], builder)[0], count))
    return min(options)


def fused_length(builder: Builder, layers: Sequence[Convolution]) -> int:
    """How many of these layers, each of which alone reads the one before, to compute together."""
    assert isinstance(builder, WebGpuBuilder)
    counts = [n for n in range(2, len(layers) + 1) if _can_fuse(layers[:n], builder.profile)]
    return _least(layers[: max(counts)], builder)[1] if counts else 1
