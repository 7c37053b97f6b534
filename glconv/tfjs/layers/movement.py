"""Reshaping, padding and resizing."""

from __future__ import annotations

import numpy as np

from glconv.frontend.registry import Call
from glconv.frontend.tensorflow.images import resize_bilinear
from glconv.frontend.tensorflow.movement import identity, with_axis
from glconv.graph import Value, build, remaps
from glconv.ops import movement
from glconv.ops.arguments import choice, integers
from glconv.ops.padding import padded
from glconv.tfjs.layers.registry import data_format, image_axes, layer


@layer(
    "AlphaDropout",
    "Dropout",
    "GaussianDropout",
    "GaussianNoise",
    "SpatialDropout1D",
    note="they do nothing outside training",
)
def unchanged(call: Call, x: Value) -> Value:
    return x


@layer("Functional", "Model", "Sequential", note="nested models")
def nested(call: Call, *results: Value) -> tuple[Value, ...]:
    """Gets the results of the nested model's own layers."""
    return identity(call, *results)


@layer("Flatten")
def flatten(call: Call, x: Value) -> Value:
    if not data_format(call).channels_last and x.ndim > 1:
        x = build.transpose(x, (0, *range(2, x.ndim), 1))
    return movement.reshape(x, (x.shape[0], -1))


@layer("Reshape")
def reshape(call: Call, x: Value) -> Value:
    sizes = [-1 if size is None else size for size in call["target_shape"]]
    return movement.reshape(x, (x.shape[0], *sizes))


@layer("Permute")
def permute(call: Call, x: Value) -> Value:
    return build.transpose(x, (0, *call.ints("dims")))


@layer("RepeatVector")
def repeat_vector(call: Call, x: Value) -> Value:
    return build.broadcast(with_axis(x, 1), (x.shape[0], call["n"], x.shape[1]))


@layer("ZeroPadding2D", "Cropping2D")
def pad_or_crop(call: Call, x: Value) -> Value:
    is_crop = call.operator == "Cropping2D"
    given = -np.array(call["cropping"]) if is_crop else np.array(call.get("padding", 1))
    pads = np.broadcast_to(given[:, None] if given.ndim == 1 else given, (2, 2)).tolist()
    axes = zip(image_axes(call, x), pads, strict=True)
    return padded(x, [(axis, before, after) for axis, (before, after) in axes])


@layer("UpSampling2D", note="`bilinear` aligns the first pixels, as TensorFlow.js does")
def upsample(call: Call, x: Value) -> Value:
    factors = dict(zip(image_axes(call, x), integers("size", call.get("size", 2), 2), strict=True))
    method = choice("interpolation", call.get("interpolation", "nearest"), ("nearest", "bilinear"))
    if method == "bilinear":
        return resize_bilinear(x, {a: x.shape[a] * n for a, n in factors.items()}, "asymmetric")
    for axis, factor in factors.items():
        x = remaps.repeated(x, axis, factor)
    return x
