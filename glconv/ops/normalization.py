"""Batch normalisation with known statistics."""

from __future__ import annotations

import math

from glconv.arrays import Shape
from glconv.boxes import on_axis
from glconv.errors import ArgumentError
from glconv.graph import Value, build
from glconv.ops.arguments import DataFormat, real
from glconv.ops.registry import op


def _channel_axis(shape: Shape, channels: int, data_format: str) -> int:
    if data_format == "CHW":
        axes = [0]
    elif DataFormat(data_format).channels_last:
        axes = [len(shape) - 1]
    else:
        axes = {1: [0], 3: [1, 0]}.get(len(shape), [1])
    for axis in axes:
        if channels in (1, shape[axis]):
            return axis
    raise ArgumentError(
        f"mean has {channels} channels, but x has {shape[axes[0]]} (shape {shape}, {data_format})"
    )


@op
def batch_norm(
    x: Value,
    mean: Value,
    var: Value,
    weight: Value | None = None,
    bias: Value | None = None,
    *,
    eps: float = 1e-5,
    data_format: str = "NCHW",
) -> Value:
    """`(x - mean) / sqrt(var + eps) * weight + bias`, with one of each for every channel.

    Statistics of length 1 apply to all of `x`, which then needs no channel axis. A 3-D `x` is
    (N, C, W) if its second axis fits them, and otherwise (C, H, W); `data_format="CHW"` settles it.
    """
    if not x.ndim:
        raise ArgumentError("x must have at least one dimension, but is a scalar")
    channels = math.prod(mean.shape)
    for name, given in {"mean": mean, "var": var, "weight": weight, "bias": bias}.items():
        if given is not None and (given.ndim > 1 or math.prod(given.shape) != channels):
            raise ArgumentError(
                f"{name} has shape {given.shape}, but must be a vector with one value a channel "
                f"(mean has shape {mean.shape}, x {x.shape})"
            )
    if real("eps", eps) < 0:
        raise ArgumentError(f"eps must not be negative, but is {eps}")
    column = on_axis(x.ndim, _channel_axis(x.shape, channels, data_format), channels)
    scale = (1 if weight is None else weight) / build.apply("sqrt", var + eps)
    y = (x - mean.reshape(column)) * scale.reshape(column)
    return y if bias is None else y + bias.reshape(column)
