"""Layers of realistic kinds with seeded shapes, so that a new seed gives some not tuned to."""

import math
import random

# Each kind's kernel, stride, dilation, and the ranges of its input and output channels.
# A depthwise layer has no range of outputs.
_KINDS = {
    "stem3x3s2": (3, 2, 1, (3, 3), (16, 48)),
    "3x3": (3, 1, 1, (24, 160), (24, 160)),
    "narrow3x3": (3, 1, 1, (8, 32), (8, 32)),
    "3x3s2": (3, 2, 1, (16, 96), (32, 192)),
    "3x3d2": (3, 1, 2, (24, 96), (24, 96)),
    "5x5": (5, 1, 1, (16, 64), (16, 64)),
    "expand1x1": (1, 1, 1, (16, 96), (96, 576)),
    "project1x1": (1, 1, 1, (96, 576), (16, 96)),
    "dw3x3": (3, 1, 1, (32, 384), None),
    "dw5x5s2": (5, 2, 1, (48, 288), None),
}
_MOST_VALUES = 1_000_000
_MULTIPLY_ADDS = (10_000_000, 120_000_000)


def _channels(rng, least, most):
    """Most networks round their widths to multiples of eight, and some do not."""
    count = rng.randint(least, most)
    return max(least, count - count % 8) if rng.random() < 0.75 else count


def _layer(kind, rng):
    size, stride, dilation, input_range, output_range = _KINDS[kind]
    inputs = _channels(rng, *input_range)
    outputs, groups = (_channels(rng, *output_range), 1) if output_range else (inputs, inputs)
    weight = [outputs, inputs // groups, size, size]
    pixels = stride**2 * rng.uniform(*_MULTIPLY_ADDS) / math.prod(weight)
    pixels = min(pixels, rng.uniform(0.3, 1) * _MOST_VALUES / max(inputs, outputs / stride**2))
    aspect = rng.uniform(0.5, 1.4)
    height, width = round(math.sqrt(pixels * aspect)), round(math.sqrt(pixels / aspect))
    return {
        "name": f"{kind}_{inputs}-{outputs}_{height}x{width}",
        "input": [1, inputs, height, width],
        "weight": weight,
        "stride": [stride] * 2,
        "pads": [size // 2 * dilation] * 4,
        "dilation": [dilation] * 2,
        "groups": groups,
    }


def drawn_layers(seed):
    """One layer of each kind, described as those in layers.json are."""
    return [_layer(kind, random.Random(f"{kind} {seed}")) for kind in _KINDS]
