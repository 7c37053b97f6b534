"""Well-known architectures as ONNX graphs, with seeded random weights.

Speed does not depend on the weights, so nothing is downloaded. Each graph has the operators that
PyTorch's exporter writes for that network. Each function takes the shape of the input.
"""

import math
from itertools import pairwise

import numpy as np

from benchmarks.peers.graphs import Builder

_OPSET = 17
_HEAD_FEATURES = 64


class _Builder(Builder):
    def whole(self, *numbers):
        return self.const(numbers, np.int64)

    def reshape(self, x, *shape):
        return self.op("Reshape", x, self.whole(*shape))

    def silu(self, x):
        return self.op("Mul", x, self.op("Sigmoid", x))

    def gelu(self, x):
        erf = self.op("Erf", self.op("Div", x, self.const(math.sqrt(2))))
        return self.op(
            "Mul", self.op("Mul", x, self.op("Add", erf, self.const(1))), self.const(0.5)
        )

    def dense(self, x, inputs, outputs):
        weight = self.const(self.rng.normal(0, inputs**-0.5, (inputs, outputs)))
        bias = self.const(self.rng.normal(0, 0.1, outputs))
        return self.op("Add", self.op("MatMul", x, weight), bias)

    def layer_norm(self, x, channels):
        scale, bias = (self.const(self.rng.normal(mean, 0.1, channels)) for mean in (1, 0))
        return self.op("LayerNormalization", x, scale, bias, axis=-1, epsilon=1e-6)

    def mlp(self, x, channels):
        hidden = self.gelu(self.dense(self.layer_norm(x, channels), channels, 4 * channels))
        return self.dense(hidden, 4 * channels, channels)

    def patches(self, x, inputs, outputs, size):
        window = {"kernel_shape": [size] * 2, "strides": [size] * 2}
        return self.affine("Conv", x, [outputs, inputs, size, size], 1, **window)

    def resize(self, x, shape, **method):
        return self.op("Resize", x, "", "", self.whole(*shape), **method)


def efficientnet_b0(shape):
    b = _Builder()
    x, width = b.silu(b.conv("x", 3, 32, 3, 2)), 32
    # The expansion, the kernel, the outputs, the blocks and the first block's stride.
    stages = [(1, 3, 16, 1, 1), (6, 3, 24, 2, 2), (6, 5, 40, 2, 2), (6, 3, 80, 3, 2)]
    stages += [(6, 5, 112, 3, 1), (6, 5, 192, 4, 2), (6, 3, 320, 1, 1)]
    for expansion, kernel, outputs, blocks, first_stride in stages:
        for stride in [first_stride] + [1] * (blocks - 1):
            hidden = width * expansion
            y = b.silu(b.conv(x, width, hidden, 1)) if expansion > 1 else x
            y = b.silu(b.conv(y, hidden, hidden, kernel, stride, groups=hidden))
            squeezed = b.silu(b.conv(b.op("GlobalAveragePool", y), hidden, width // 4, 1))
            gate = b.op("Sigmoid", b.conv(squeezed, width // 4, hidden, 1))
            y = b.conv(b.op("Mul", y, gate), hidden, outputs, 1)
            x, width = b.op("Add", x, y) if (stride, width) == (1, outputs) else y, outputs
    return b.classifier(b.silu(b.conv(x, 320, 1280, 1)), 1280, shape)


def convnext_tiny(shape):
    b = _Builder()

    def channels_last(x, layer):
        y = layer(b.op("Transpose", x, perm=[0, 2, 3, 1]))
        return b.op("Transpose", y, perm=[0, 3, 1, 2])

    def normed(x, channels):
        return channels_last(x, lambda y: b.layer_norm(y, channels))

    def block(x, channels):
        scale = b.const(b.rng.normal(0, 0.3, channels))
        y = b.conv(x, channels, channels, 7, groups=channels)
        return b.op("Add", x, channels_last(y, lambda y: b.op("Mul", b.mlp(y, channels), scale)))

    x = normed(b.patches("x", 3, 96, 4), 96)
    for width, blocks in (96, 3), (192, 3), (384, 9), (768, 3):
        if width > 96:
            x = b.patches(normed(x, width // 2), width // 2, width, 2)
        for _ in range(blocks):
            x = block(x, width)
    b.dense(b.layer_norm(b.op("Flatten", b.op("GlobalAveragePool", x)), 768), 768, 1000)
    return b.model(shape, _OPSET)


def _transformer(b, shape, patch, width=384):
    """The tokens after each of twelve blocks. The first token stands for the class."""
    batch, pixels = shape[0], (shape[2] // patch) * (shape[3] // patch)
    x = b.reshape(b.patches("x", 3, width, patch), batch, width, pixels)
    first = b.const(b.rng.normal(0, 1, (batch, 1, width)))
    x = b.op("Concat", first, b.op("Transpose", x, perm=[0, 2, 1]), axis=1)
    x = b.op("Add", x, b.const(b.rng.normal(0, 1, (1, pixels + 1, width))))
    for _ in range(12):
        all_three = b.dense(b.layer_norm(x, width), width, 3 * width)
        all_three = b.reshape(all_three, batch, -1, 3, width // _HEAD_FEATURES, _HEAD_FEATURES)
        all_three = b.op("Transpose", all_three, perm=[2, 0, 3, 1, 4])
        queries, keys, values = (b.op("Gather", all_three, b.const(n, np.int64)) for n in range(3))
        scores = b.op("MatMul", queries, b.op("Transpose", keys, perm=[0, 1, 3, 2]))
        shares = b.op("Softmax", b.op("Mul", scores, b.const(_HEAD_FEATURES**-0.5)), axis=-1)
        heads = b.op("Transpose", b.op("MatMul", shares, values), perm=[0, 2, 1, 3])
        x = b.op("Add", x, b.dense(b.reshape(heads, batch, -1, width), width, width))
        yield (x := b.op("Add", x, b.mlp(x, width)))


def vit_small(shape):
    *_, x = _transformer(b := _Builder(), shape, 16)
    b.dense(b.op("Gather", b.layer_norm(x, 384), b.const(0, np.int64), axis=1), 384, 1000)
    return b.model(shape, _OPSET)


def depth_anything_small(shape):
    """A transformer, and a head that joins four of its stages, from the coarsest to the finest."""
    b, batch, grid = _Builder(), shape[0], np.array(shape[2:]) // 14
    sizes = [grid * 4, grid * 2, grid, (grid + 1) // 2]

    def bilinear(x, channels, size):
        method = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
        return b.resize(x, (batch, channels, *size), **method)

    def residual(x):
        y = b.conv(b.conv(b.op("Relu", x), 64, 64, 3, act="Relu"), 64, 64, 3)
        return b.op("Add", x, y)

    stages = []
    tapped = list(_transformer(b, shape, 14))[2::3]
    for x, width, factor in zip(tapped, (48, 96, 192, 384), (4, 2, 1, 0.5), strict=True):
        y = b.op("Slice", b.layer_norm(x, 384), b.whole(1), b.whole(2**31), b.whole(1))
        y = b.conv(
            b.reshape(b.op("Transpose", y, perm=[0, 2, 1]), batch, 384, *grid), 384, width, 1
        )
        if factor > 1:
            y = b.affine(
                "ConvTranspose", y, [width, width, factor, factor], 1, strides=[factor] * 2
            )
        elif factor < 1:
            y = b.conv(y, width, width, 3, 2)
        stages.append(b.conv(y, width, 64, 3))
    x = None
    for stage, size in zip(stages[::-1], [*sizes[-2::-1], grid * 8], strict=True):
        x = stage if x is None else b.op("Add", x, residual(stage))
        x = b.conv(bilinear(residual(x), 64, size), 64, 64, 1)
    x = bilinear(b.conv(x, 64, 32, 3), 32, shape[2:])
    b.conv(b.conv(x, 32, 32, 3, act="Relu"), 32, 1, 1)
    return b.model(shape, _OPSET)


def unet(shape, widths=(32, 64, 128, 256)):
    b, skips = _Builder(), []

    def twice(x, inputs, outputs):
        return b.conv(b.conv(x, inputs, outputs, 3, act="Relu"), outputs, outputs, 3, act="Relu")

    x = twice("x", 3, widths[0])
    for inputs, outputs in pairwise(widths):
        skips.append(x)
        x = twice(b.op("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2]), inputs, outputs)
    for inputs, outputs in pairwise(widths[::-1]):
        size = (n >> len(skips) - 1 for n in shape[2:])
        method = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        x = b.resize(x, (shape[0], inputs, *size), **method)
        x = twice(b.op("Concat", x, skips.pop(), axis=1), inputs + outputs, outputs)
    b.conv(x, widths[0], 1, 1)
    return b.model(shape)


def denoiser(shape, width=40):
    """Four residual blocks of 3x3 layers, from a picture to a picture."""
    b = _Builder()
    x = b.conv("x", 3, width, 3, act="Relu")
    for _ in range(4):
        x = b.op("Add", x, b.conv(b.conv(x, width, width, 3, act="Relu"), width, width, 3))
    b.op("Add", "x", b.conv(x, width, 3, 3))
    return b.model(shape)
