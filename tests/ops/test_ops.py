"""The ops round convolutions, and the GLSL functions under them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glconv
from tests.strategies import geometries
from tests.support import assert_close, check, normal

ACTIVATIONS = [
    "relu",
    "relu6",
    "leaky_relu",
    "elu",
    "sigmoid",
    "tanh",
    "silu",
    "hard_swish",
    "gelu",
]


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_over_the_whole_range(gl_device, name):
    usual = np.linspace(-9, 9, 1001, dtype=np.float32)
    check(gl_device, name, usual.reshape(7, 11, 13))
    check(gl_device, name, np.float32([np.nan, np.inf, -np.inf, -6e4, -200, 0, 1, 200, 6e4]))


@pytest.mark.parametrize("name", ["tanh", "elu"])
def test_small_values_keep_their_precision(device, name):
    check(device, name, normal(3, 50) * 1e-6)


@settings(max_examples=8)
@given(geometries(), st.booleans())
def test_pools(gl_device, geometry, ceil_mode):
    image, kernel, options = geometry
    x = normal(2, 5, *image) - 3
    check(gl_device, "max_pool2d", x, kernel, ceil_mode=ceil_mode, **options)
    del options["dilation"]
    check(gl_device, "avg_pool2d", x, kernel, ceil_mode=ceil_mode, **options)


def test_pools_pass_on_a_nan_and_take_channels_last(gl_device):
    x = normal(2, 8, 9, 5)
    x[1, 3, 3, 4] = np.nan
    assert np.isnan(check(gl_device, "max_pool2d", x, 2, data_format="NHWC")).sum() == 1
    check(gl_device, "adaptive_avg_pool2d", x, 1, data_format="NHWC")
    check(gl_device, "adaptive_avg_pool2d", x, (2, 3), data_format="NHWC")


@pytest.mark.parametrize(
    ("op", "a", "b"),
    [
        ("add", (2, 5, 3, 7), (5, 1, 1)),
        ("subtract", (), (6, 7)),
        ("multiply", (3, 1, 5), (2, 1, 6, 1)),
        ("divide", (2, 5, 3), (3,)),
        ("matmul", (2, 1, 5, 7), (3, 7, 6)),
        ("matmul", (9,), (9,)),
        ("linear", (2, 3, 35), (7, 35)),
        ("prelu", (2, 5, 3), (5,)),
    ],
)
def test_binary_ops(gl_device, op, a, b):
    check(gl_device, op, normal(*a), normal(*b, seed=1))


@pytest.mark.parametrize(
    ("shape", "dim"), [((3, 1001), -1), ((2, 5, 3, 7), 1), ((2, 5, 3, 7), 2), ((1, 300_001), 1)]
)
def test_softmax(gl_device, shape, dim):
    check(gl_device, "softmax", normal(*shape) * 5 + 300, dim)
    check(gl_device, "log_softmax", normal(*shape), dim)


@pytest.mark.parametrize("dim", [None, 0, (1, 3), (2, 3)])
@pytest.mark.parametrize("layout", ["channels", "packed2x2"])
def test_reductions(gl_device, dim, layout):
    x = normal(3, 5, 67, 49) + 1
    mean = glconv.mean(glconv.tensor(x, layout=layout, device=gl_device), dim)
    assert_close(mean, x.mean(dim, np.float64), gl_device.profile.tolerance)


def test_movement(gl_device):
    x, other = normal(2, 5, 6, 7), normal(2, 2, 6, 7)
    for moved, wanted in [
        (glconv.concat([x, other] * 9, 1, device=gl_device), np.concatenate([x, other] * 9, 1)),
        (
            glconv.tensor(x, device=gl_device).transpose(3, 0, 2, 1).reshape(-1, 15),
            x.transpose(3, 0, 2, 1).reshape(-1, 15),
        ),
        (glconv.flatten(x, 1, device=gl_device), x.reshape(2, -1)),
    ]:
        assert_close(moved, wanted, gl_device.profile.tolerance)


def test_operators_on_tensors(device):
    a, b = normal(3, 5), normal(5, 5)
    t = glconv.tensor(a, device=device)
    y = (2 - t) * a + -t / 4 + (a * t) @ b
    assert isinstance(y, glconv.Tensor)
    assert_close(y, (2 - a) * a - a / 4 + (a * a) @ b)
    assert float(glconv.sum(t)) == pytest.approx(a.sum(), abs=1e-5)


def test_a_constant_zero_is_an_ordinary_operand(gl_device):
    x = np.float32([1, -2, np.nan, np.inf, 0])
    model = glconv.compile(lambda x: (x / 0.0, x * 0.0), device=gl_device)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(model(x), (x / 0, x * 0))


@pytest.mark.parametrize("profile", ["webgl2-mobile", "webgl1-mobile"])
def test_wide_formats_keep_every_bit(gl_devices, profile):
    bits = np.random.default_rng(0).integers(0, 2**32, 4000, np.uint32).view(np.float32)
    edges = np.float32([np.nan, np.inf, -np.inf, 0, 1, 3.4028235e38, 1.1754944e-38, 2 - 2**-23])
    with np.errstate(invalid="ignore"):
        x = np.concatenate(
            [bits[abs(bits) > 1.2e-38], edges, 2 ** np.arange(-126, 128.0)], dtype="f4"
        )
    # A sum along an axis of zeros is stored wide, then read again and stored once more.
    model = glconv.compile(lambda x: -glconv.sum(x, 0), device=gl_devices(profile))
    np.testing.assert_array_equal(model(np.stack([x, np.zeros_like(x)])), -x)
    assert [step.layout.format.is_encoded for step in model.plan.passes] == [True, True]


def test_extreme_factors_are_applied_in_turn(device):
    model = glconv.compile(lambda x: x * 1e30 * 1e30, device=device)
    assert_close(model([1e-30, 0]), np.float32([1e30, 0]))
