"""Networks for tests of open sizes. Each takes an image of two channels."""

import numpy as np

import glconv
from tests.engine.test_tiling import LOCAL, conv
from tests.onnx.models import parse
from tests.support import normal


def excited(x):
    y = conv(x, stride=2)
    gate = glconv.sigmoid(glconv.mean(y, (2, 3), True) + glconv.amax(y - 9, (2, 3), True))
    return y * gate, glconv.mean(y, 3), glconv.amin(x + 9)


def padded_to_a_multiple(x):
    h, w = x.shape[2:]
    top, left = -h % 8 // 2, -w % 8 // 2
    y = glconv.pad(x, (left, -w % 8 - left, top, -h % 8 - top), "replicate")
    y = glconv.interpolate(conv(glconv.avg_pool2d(y, 8)), scale_factor=8)
    return y[..., top : top + h, left : left + w] + x


def resized_and_back(x):
    small = conv(glconv.interpolate(x, (16, 24), mode="bilinear"))
    return x * glconv.interpolate(small, x.shape[2:], mode="bilinear", align_corners=True), small


def attention_over_pixels(x):
    n, _, h, w = x.shape
    tokens = conv(x, 6, stride=2).reshape(n, 6, -1).transpose(0, 2, 1)
    shares = glconv.softmax(tokens @ tokens.transpose(0, 2, 1), -1)
    return (shares @ tokens).transpose(0, 2, 1).reshape(n, 6, (h + 1) // 2, (w + 1) // 2)


def inverted_residual(x):
    y = conv(x, 8)
    wide = glconv.conv2d(y, normal(24, 8, 1, 1) / 3, activation="relu")
    wide = glconv.conv2d(wide, normal(24, 1, 3, 3) / 3, padding="same", stride=2, groups=24)
    squeezed = glconv.conv2d(glconv.mean(wide, (2, 3), True), normal(6, 24, 1, 1))
    gate = glconv.conv2d(glconv.relu(squeezed), normal(24, 6, 1, 1), activation="sigmoid")
    return glconv.conv2d(wide * gate, normal(5, 24, 1, 1))


def normalised(x):
    centred = x - glconv.mean(x, (1, 2, 3), True)
    return centred / glconv.sqrt(glconv.mean(centred * centred, (1, 2, 3), True) + 0.01)


def detections(x):
    """Each pixel of two scales proposes a box."""
    maps = [conv(x, 5, stride=stride).reshape(x.shape[0], 5, -1) for stride in (2, 4)]
    return glconv.concat(maps, 2).transpose(0, 2, 1)


WHOLE = {
    "excited": excited,
    "padded to a multiple": padded_to_a_multiple,
    "resized and back": resized_and_back,
    "attention over pixels": attention_over_pixels,
    "inverted residual": inverted_residual,
    "normalised": normalised,
    "detections": detections,
    "softmax": lambda x: glconv.softmax(x, 2) @ x.transpose(0, 1, 3, 2) / x.shape[3],
    "moved": lambda x: glconv.pad(x[..., ::-1, -5:], (1, 2, 3, 0), "circular")[..., 1:-1, :],
    "filled": lambda x: glconv.max_pool2d(glconv.pad(x, (0, 3, 1, 1), value=2.0) - 9, 3, 2, 1),
    "only even": lambda x: x + glconv.interpolate(conv(x, stride=2), scale_factor=2),
    "flattened": lambda x: conv(x, 3).reshape(1, -1) * 2,
    "sides swapped": lambda x: conv(x).reshape(-1, 2, x.shape[3], x.shape[2]) + 1,
    "joined": lambda x: conv(glconv.concat([x, -x[..., ::2, :]], 2)),
    "nearest": lambda x: glconv.interpolate(x, (16, 13)),
    "bicubic to a size": lambda x: glconv.interpolate(x, (16, 13), mode="bicubic"),
    "a branch": lambda x: glconv.relu(x) if x.shape[2] > 30 else -x,
}
NETWORKS = LOCAL | WHOLE

STYLE = parse(
    """main (float[1,3,H,W] x) => (y, scores) {
        wide = Pad <mode = "reflect"> (x, pads)
        first = Conv <strides = [2,2], auto_pad = "SAME_UPPER"> (wide, down)
        normalised = InstanceNormalization (first, scale, scale)
        pooled = MaxPool <kernel_shape = [3,3], strides = [2,2], ceil_mode = 1> (normalised)
        doubled = Resize <mode = "linear"> (pooled, "", twice)
        size = Shape <start = 2> (x)
        sizes = Concat <axis = 0> (leading, size)
        back = Resize <mode = "linear"> (doubled, "", "", sizes)
        last = Conv <pads = [1,1,1,1]> (back, up)
        y = Add (last, x)
        scores = GlobalAveragePool (pooled)
    }""",
    pads=[0, 0, 2, 2, 0, 0, 2, 2],
    down=normal(5, 3, 3, 3) / 5,
    up=normal(3, 5, 3, 3) / 6,
    scale=normal(5),
    twice=np.float32([1, 1, 2, 2]),
    leading=[1, 5],
)
