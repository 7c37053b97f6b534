"""Networks whose sizes are drawn from a seed, so that nothing can have been tuned to them."""

import random

from benchmarks.peers.graphs import Builder


def _plain(b, rng, x, inputs, outputs, stride):
    return b.conv(x, inputs, outputs, 3, stride, act="Relu")


def _separable(b, rng, x, inputs, outputs, stride):
    x = b.conv(x, inputs, inputs, 3, stride, groups=inputs, act="Relu6")
    return b.conv(x, inputs, outputs, 1, act="Relu6")


def _inverted(b, rng, x, inputs, outputs, stride):
    hidden = inputs * rng.choice([3, 4, 6])
    y = b.conv(x, inputs, hidden, 1, act="Relu6")
    y = b.conv(y, hidden, hidden, rng.choice([3, 3, 5]), stride, groups=hidden, act="Relu6")
    y = b.conv(y, hidden, outputs, 1)
    return b.op("Add", x, y) if (stride, inputs) == (1, outputs) else y


def _residual(b, rng, x, inputs, outputs, stride):
    y = b.conv(b.conv(x, inputs, outputs, 3, stride, act="Relu"), outputs, outputs, 3)
    skip = x if (stride, inputs) == (1, outputs) else b.conv(x, inputs, outputs, 1, stride)
    return b.op("Relu", b.op("Add", y, skip))


# Each kind of block, with the range of the channels in its first stage.
FAMILIES = {
    "plain": (_plain, (16, 48)),
    "separable": (_separable, (24, 64)),
    "inverted": (_inverted, (16, 32)),
    "residual": (_residual, (24, 64)),
}


def seeded(family, seed):
    """A classifier of four stages, with its input's size, its widths and its depths drawn."""
    rng, b, (block, (least, most)) = random.Random(f"{family} {seed}"), Builder(), FAMILIES[family]
    image = [32 * rng.randint(5, 10), 32 * rng.randint(5, 10)]
    width = 8 * rng.randint(least // 8, most // 8)
    x, channels = b.conv("x", 3, width, 3, 2, act="Relu"), width
    for _ in range(4):
        for stride in [2] + [1] * rng.randint(1, 3):
            x, channels = block(b, rng, x, channels, width, stride), width
        width = 8 * round(width * rng.uniform(1.5, 2) / 8)
    return b.classifier(x, channels, [1, 3, *image])
