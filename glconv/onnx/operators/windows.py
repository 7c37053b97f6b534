"""Convolution and pooling."""

from __future__ import annotations

import dataclasses
import math

from glconv.arrays import Shape
from glconv.errors import ArgumentError
from glconv.frontend.model_file import Node
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.onnx.registry import Call, operator
from glconv.ops import epilogue
from glconv.ops.arguments import choice
from glconv.ops.convolution import convolve, swap_channels
from glconv.ops.geometry import Geometry, Padding, slide, spread
from glconv.ops.pool import average, pool
from glconv.ops.powers import power
from glconv.sizes import agree, greatest

_AUTO_PAD = {"NOTSET": "", "VALID": "valid", "SAME_UPPER": "same", "SAME_LOWER": "same_lower"}


def _padding(call: Call, rank: int) -> Padding:
    pads = call.ints("pads", [0] * 2 * rank)
    if len(pads) != 2 * rank:
        raise ArgumentError(f"pads has {len(pads)} numbers, but the image needs {2 * rank}")
    mode = _AUTO_PAD[choice("auto_pad", call["auto_pad"] or "NOTSET", _AUTO_PAD)]
    return mode or list(zip(pads[:rank], pads[rank:], strict=True))


def _steps(call: Call, x: Value, kernel: Shape) -> tuple[Shape, Shape]:
    """Returns the strides and the dilations of a window."""
    if not kernel or len(kernel) != x.ndim - 2:
        raise ArgumentError(f"the kernel {kernel} does not fit an input of shape {x.shape}")
    return call.ints("strides", [1] * len(kernel)), call.ints("dilations", [1] * len(kernel))


def _sliding(call: Call, x: Value, kernel: Shape) -> Geometry:
    strides, dilations = _steps(call, x, kernel)
    padding = _padding(call, len(kernel))
    return slide(x.shape[2:], kernel, strides, padding, dilations, bool(call.get("ceil_mode")))


def _spreading(call: Call, x: Value, kernel: Shape) -> Geometry:
    strides, dilations = _steps(call, x, kernel)
    image, rank = x.shape[2:], len(kernel)
    padding, extra = _padding(call, rank), call.ints("output_padding", [0] * rank)
    output = call.ints("output_shape", ())[-rank:]
    if not output and padding in ("same", "same_lower"):
        output = tuple(size * step for size, step in zip(image, strides, strict=True))
    geometry = spread(image, kernel, strides, 0 if output else padding, dilations, extra)
    if not output:
        return geometry
    totals = [greatest(full - size, 0) for full, size in zip(geometry.output, output, strict=True)]
    before = tuple(total // 2 if padding == "same" else total - total // 2 for total in totals)
    after = tuple(total - start for total, start in zip(totals, before, strict=True))
    return Geometry(dataclasses.replace(geometry.window, before=before), after, output)


@operator("Conv", "ConvTranspose")
def conv(
    call: Call, x: Value, weight: Value, bias: Value | None = None, *, algorithm: str = "auto"
) -> Value:
    is_transposed, groups, given = call.operator == "ConvTranspose", call["group"], weight.shape
    geometry = (_spreading if is_transposed else _sliding)(call, x, given[2:])
    if groups < 1 or given[0] % groups:
        raise ArgumentError(f"{groups} groups do not divide a weight of shape {given}")
    weight = build.reshape(weight, (groups, given[0] // groups, *given[1:]))
    weight = swap_channels(weight) if is_transposed else weight
    if not agree(x.shape[1:2], [groups * weight.shape[2]]):
        raise ArgumentError(
            f"the input {x.shape} has {x.shape[1]} channels, but the weight {given} "
            f"with group={groups} needs {groups * weight.shape[2]}"
        )
    return epilogue.add_bias(convolve(x, weight, geometry, algorithm), bias)


def _uses_indices(node: Node) -> str | None:
    return "with its Indices output" if any(node.outputs[1:]) else None


@operator("MaxPool", refuses=_uses_indices, note="without the output Indices")
def max_pool(call: Call, x: Value) -> Value:
    return pool(x, _sliding(call, x, call.ints("kernel_shape")), "max")


@operator(
    "AveragePool",
    note="with `count_include_pad`, what `ceil_mode` adds counts only in a dilated window",
)
def average_pool(call: Call, x: Value) -> Value:
    geometry = _sliding(call, x, call.ints("kernel_shape"))
    counts_pads = bool(call.get("count_include_pad"))
    # What hangs over the pads does not count in PyTorch or onnxruntime. For dilated windows, which
    # PyTorch lacks, ONNX's conformance tests count it.
    if counts_pads and max(geometry.window.dilation) > 1:
        return pool(x, geometry, "sum") / math.prod(geometry.window.kernel)
    return average(x, geometry, counts_pads)


@operator("LpPool")
def lp_pool(call: Call, x: Value) -> Value:
    geometry = _sliding(call, x, call.ints("kernel_shape"))
    return power(pool(power(apply("abs", x), call["p"]), geometry, "sum"), 1 / call["p"])


@operator("GlobalAveragePool")
def global_average_pool(call: Call, x: Value) -> Value:
    return build.mean(x, range(2, x.ndim))


@operator("GlobalMaxPool")
def global_max_pool(call: Call, x: Value) -> Value:
    return build.reduce(x, range(2, x.ndim), "max")


@operator("GlobalLpPool")
def global_lp_pool(call: Call, x: Value) -> Value:
    total = build.reduce(power(apply("abs", x), call["p"]), range(2, x.ndim), "sum")
    return power(total, 1 / call["p"])
