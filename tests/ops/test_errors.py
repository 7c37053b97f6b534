"""Bad input is refused at once, with its cause, and the device goes on working."""

import pickle

import numpy as np
import pytest

import glconv
from tests.support import check, normal

X, WEIGHT = normal(2, 6, 8, 9), normal(4, 6, 3, 3)


@pytest.mark.parametrize(
    ("changes", "kind", "words"),
    [
        (
            {"weight": normal(4, 5, 3, 3)},
            ValueError,
            ["6 channels", "(2, 6, 8, 9)", "(4, 5, 3, 3)"],
        ),
        ({"weight": normal(4, 6, 3)}, ValueError, ["weight", "(4, 6, 3)"]),
        ({"weight": normal(4, 6, 9, 3)}, ValueError, ["kernel (9, 3)", "padded input (8, 9)"]),
        ({"weight": None}, TypeError, ["weight"]),
        ({"x": X[0, 0]}, ValueError, ["x must have 4", "(8, 9)"]),
        ({"x": X * 1j}, TypeError, ["x", "complex64", "(2, 6, 8, 9)"]),
        ({"x": "cat.png"}, TypeError, ["x must hold real numbers"]),
        ({"x": [[1], [1, 2]]}, TypeError, ["x is not an array"]),
        ({"x": np.ma.masked_less(X, 0)}, TypeError, ["masked"]),
        ({"bias": normal(5)}, ValueError, ["bias", "(5,)", "(4,)", "scalar"]),
        ({"bias": normal(4, 1, 1)}, ValueError, ["bias", "(4, 1, 1)"]),
        ({"stride": 0}, ValueError, ["stride", "at least 1"]),
        ({"stride": 1.5}, TypeError, ["stride", "1.5"]),
        ({"stride": (1, 1, 1)}, ValueError, ["stride", "(1, 1, 1)"]),
        ({"dilation": -1}, ValueError, ["dilation"]),
        ({"padding": -1}, ValueError, ["padding"]),
        ({"padding": "full"}, ValueError, ["padding", "same_lower"]),
        ({"padding": (1, 1, 1, 1)}, ValueError, ["padding", "(before, after)"]),
        ({"padding": 100_000}, ValueError, ["too large", "200006"]),
        ({"groups": 3}, ValueError, ["groups=3", "(4, 6, 3, 3)"]),
        ({"data_format": "CHWN"}, ValueError, ["data_format", "NHWC"]),
        ({"filter_format": "IOHW"}, ValueError, ["filter_format", "GOIHW"]),
        ({"add_to": X}, ValueError, ["add_to", "(2, 4, 6, 7)"]),
        ({"activation": "swish"}, ValueError, ["activation", "silu"]),
        ({"activation": "prelu"}, ValueError, ["prelu_weight"]),
        (
            {"activation": "prelu", "prelu_weight": normal(6, 7)},
            ValueError,
            ["(6, 7)", "(4,)", "(4, 6, 7)", "scalar"],
        ),
        ({"activation": "relu", "alpha": 0.2}, ValueError, ["alpha"]),
        ({"algorithm": "fft"}, ValueError, ["algorithm", "im2col"]),
        ({"algorithm": "matmul"}, ValueError, ["1x1", "(3, 3)"]),
        ({"algorithm": "packed2x2"}, ValueError, ["depthwise only"]),
        ({"algorithm": "direct", "chunk": 4}, ValueError, ["chunk", "im2col"]),
        ({"chunk": 0}, ValueError, ["chunk"]),
        ({"strides": 2}, TypeError, ["conv2d", "strides"]),
    ],
)
def test_conv2d(device, changes, kind, words):
    draws = device.stats().draws
    with pytest.raises(glconv.Error) as caught:
        glconv.conv2d(**{"x": X, "weight": WEIGHT, **changes}, device=device)
    assert isinstance(caught.value, kind)
    assert [word for word in words if word not in str(caught.value)] == []
    assert device.stats().draws == draws
    check(device, "conv2d", X, WEIGHT)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: glconv.conv2d(X, WEIGHT, None, 2, 0, 1, 1, "NCHW"), "too many positional"),
        (lambda: glconv.conv2d_grad_input(X.shape, WEIGHT, X), r"grad_output.*\(2, 4, 6, 7\)"),
        (
            lambda: glconv.conv_transpose2d(X, normal(6, 2, 3, 3), output_padding=1),
            "output_padding",
        ),
        (lambda: glconv.col2im(normal(1, 8, 5), (4, 4), 2), r"\(N, C \* 4, 9\)"),
        (lambda: glconv.batch_norm(X, normal(5), normal(5)), "5 channels.*x has 6"),
        (lambda: glconv.batch_norm(X, normal(6), normal(3)), r"var has shape \(3,\)"),
        (lambda: glconv.add(X, WEIGHT), "do not broadcast"),
        (lambda: glconv.linear(X, normal(3, 8)), r"\(3, 8\)"),
        (lambda: glconv.softmax(X, 4), "no axis"),
        (lambda: glconv.reshape(X, (5, -1)), "cannot reshape"),
        (lambda: glconv.concat([X, WEIGHT], 1), "cannot concatenate"),
        (lambda: glconv.tensor(X, layout="zigzag"), "packed2x2"),
        (lambda: glconv.Device("iphone"), "webgl1-mobile"),
        (lambda: glconv.Device(backend="vulkan"), "osmesa"),
        (lambda: glconv.compile(42), "function"),
        (lambda: glconv.compile(lambda *xs: xs[0]), "name its inputs"),
        (lambda: glconv.compile(lambda x: x * (x != 1))(X), "no mask"),
        (lambda: glconv.compile(lambda x: x if glconv.sum(x) else -x)(X), "cannot branch"),
        (lambda: glconv.compile(lambda x: -x).compare(X, tolerance="low"), "tolerance"),
        (lambda: glconv.sum(X, (1, -3)), "twice"),
        (lambda: pickle.dumps(glconv.tensor(X)), "numpy"),
        (lambda: glconv.compile(np.exp, shapes=[(2,)]), "NumPy|takes"),
        (lambda: glconv.compile(lambda x: np.asarray(x), shapes=[(2,)]), "no values while"),
        (lambda: glconv.compile(lambda x: x, shapes=(1, 3, 4, 4)), "shapes"),
        (lambda: glconv.compile(lambda x: x, shapes=[(2, 3)])(X), r"'x' must have shape \(2, 3\)"),
        (lambda: glconv.compile(lambda x: x).run(None, {"y": X}), r"\['x'\].*\['y'\]"),
        (lambda: glconv.compile(lambda x: x).plan, "open sizes"),
    ],
)
def test_other_calls(call, words):
    with pytest.raises(glconv.Error, match=words):
        call()


def test_tensors_of_two_devices_do_not_mix(gl_devices):
    ours, theirs = (glconv.tensor(X, device=gl_devices(name)) for name in ("webgl2", "webgl1"))
    with pytest.raises(glconv.ArgumentError, match=r"glconv\.tensor"):
        glconv.add(ours, theirs)
    np.testing.assert_array_equal(ours - glconv.tensor(theirs, device=ours.device), 0 * X)


def _many_nodes(x):
    for _ in range(glconv.limits.MAX_NODES):
        x = glconv.relu(x)
    return x


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: glconv.tensor(np.broadcast_to(np.float32(1), (2**15, 2**15))), "536,870,912"),
        (lambda: glconv.relu(np.zeros((1,) * 13)), "rank 13"),
        (lambda: glconv.compile(_many_nodes, shapes=[(1,)]), "50,000 nodes"),
        (
            lambda: glconv.compile(
                lambda x: [glconv.softmax(x * i) for i in range(9)], shapes=[(1, 4, 2**13, 2**13)]
            ),
            "8 GiB",
        ),
        (
            lambda: glconv.compile(
                lambda x: glconv.sum(glconv.conv2d(x, normal(4, 64, 3, 3), chunk=1)),
                shapes=[(1, 64, 2160, 3840)],
                device="webgl1-mobile",
            ),
            "10,000 draws",
        ),
    ],
    ids=["size", "rank", "nodes", "memory", "draws"],
)
def test_limits(call, words):
    with pytest.raises(glconv.LimitError, match=words):
        call()
