import numpy as np
import pytest

import glconv
from glconv.shader.expressions import vec4
from glconv.webgl.kernels import winograd
from tests.support import assert_close, assert_plain_call_matches_reference, check, normal


def compiled(device, x, weight, **options):
    bias = normal(len(weight))
    return glconv.compile(
        lambda x: glconv.conv2d(x, weight, bias, **options),
        shapes=[x.shape],
        device=device,
        tuning=glconv.Tuning(gpu=False),
    )


def is_winograd(model):
    return any(step.description.startswith("winograd") for step in model.plan.passes)


@pytest.mark.parametrize("profile", ["webgl2", "webgl2-mobile-f32", "webgl1"])
@pytest.mark.parametrize(
    ("x", "weight", "options"),
    [
        ((2, 37, 33, 30), (45, 37, 3, 3), {"padding": 1, "activation": "relu"}),
        ((1, 50, 41, 43), (34, 50, 5, 3), {"padding": ((0, 3), (2, 0)), "dilation": (2, 1)}),
        ((3, 130, 15, 9), (129, 130, 3, 3), {"stride": (2, 1)}),
        ((1, 64, 30, 37), (64, 64, 3, 3), {"padding": "same", "dilation": 2}),
        ((2, 19, 33, 30), (21, 19, 5, 5), {"padding": 2, "activation": "relu"}),
        ((1, 30, 41, 43), (34, 30, 3, 5), {"padding": ((0, 3), (4, 0)), "dilation": (1, 2)}),
    ],
)
def test_it_is_as_accurate_as_needed(gl_devices, profile, x, weight, options):
    x = normal(*x) + 3  # an offset is hard on the transforms, which subtract neighbours
    model = compiled(gl_devices(profile), x, normal(*weight), **options)
    assert is_winograd(model)
    assert_plain_call_matches_reference(model, x, tolerance=2e-5)


@pytest.mark.parametrize("profile", ["webgl2", "webgl2-mobile-f32", "webgl1"])
@pytest.mark.parametrize("size", [3, 5])
def test_nans_and_infinities_stay_where_direct_sums_put_them(gl_devices, profile, size):
    x = normal(1, 33, 40, 46)
    x[0, 5, 3, 7], x[0, 32, 20, 0], x[0, 0, 39, 45] = np.nan, np.inf, -np.inf
    weight = normal(35, 33, size, size)
    weight[3, 32, 1, 1] = 0  # times an infinity, this is a NaN
    model = compiled(gl_devices(profile), x, weight, padding="same", activation="relu")
    assert is_winograd(model)
    assert_plain_call_matches_reference(model, x)
    assert np.isnan(model(x)).sum() == 35 * size**2 + 1


@pytest.mark.parametrize("profile", ["webgl2", "webgl2-mobile-f32", "webgl1"])
@pytest.mark.parametrize("size", [3, 5])
def test_a_filter_may_come_at_run_time_and_hold_anything(gl_devices, profile, size):
    x, weight = normal(2, 49, 21, 23), normal(52, 49, size, size)
    model = glconv.compile(
        lambda x, weight: glconv.conv2d(x, weight, padding=1),
        shapes=[x.shape, weight.shape],
        device=gl_devices(profile),
    )
    assert is_winograd(model)
    check(model.device, "conv2d", x, weight, padding=1)
    weight[0, 0, 0, 0], weight[5, 48, 1, 2], weight[51, 3, 2, 1] = np.nan, np.inf, 1e30
    assert model.compare(x, weight).ok


def test_it_is_not_used_on_half_floats_or_when_direct_is_asked_for():
    x, weight = normal(1, 64, 56, 56), normal(64, 64, 3, 3)
    assert is_winograd(compiled("webgl2", x, weight))
    assert not is_winograd(compiled("webgl2-mobile", x, weight))
    assert not is_winograd(compiled("webgl2", x, weight, algorithm="direct"))


def test_it_keeps_to_its_share_of_memory():
    weights = [normal(256, 256, 3, 3, seed=seed) for seed in range(12)]

    def network(x):
        for weight in weights:
            x = glconv.conv2d(x, weight, padding=1)
        return x

    model = glconv.compile(network, shapes=[(1, 256, 14, 14)])
    assert is_winograd(model)
    assert model.plan.texture_bytes < 1.25 * sum(weight.nbytes for weight in weights)


@pytest.mark.parametrize("profile", ["webgl2", "webgl2-mobile-f32", "webgl1"])
@pytest.mark.parametrize("spike", [1e3, 1e4, 1e6, 1e30])
def test_one_huge_input_does_not_swamp_its_neighbours(gl_devices, profile, spike):
    x, weight = normal(1, 33, 40, 46), normal(37, 33, 3, 3) / 17
    x[0, 3, 20, 20] = x[0, 32, 9, 6] = spike
    model = compiled(gl_devices(profile), x, weight, padding=1, activation="relu6")
    assert is_winograd(model)
    assert_plain_call_matches_reference(model, x)


@pytest.mark.parametrize("profile", ["webgl2", "webgl2-mobile-f32", "webgl1"])
@pytest.mark.parametrize("spike", [1e3, 1e4, 1e6, 1e30])
def test_nor_does_it_under_a_filter_five_wide(gl_devices, profile, spike):
    x, weight = normal(1, 33, 40, 46), normal(37, 33, 5, 5) / 30
    model = compiled(gl_devices(profile), x, weight, padding=2)
    assert is_winograd(model)
    expected = glconv.reference.conv2d(x, weight, normal(37), padding=2)
    x[0, 3, 20, 20] = x[0, 32, 9, 7] = spike
    is_apart = np.ones((40, 46), bool)
    is_apart[18:23, 18:23] = is_apart[7:12, 5:10] = False
    assert_close(model(x)[..., is_apart], expected[..., is_apart])


@pytest.mark.parametrize("size", [3, 5])
@pytest.mark.parametrize(("activation", "product"), [("relu6", 3), ("tanh", 0.5), ("sigmoid", 1)])
def test_a_tiny_weight_on_a_huge_input_is_right_under_a_saturating_activation(
    gl_devices, size, activation, product
):
    x, weight = normal(1, 33, 40, 46), normal(37, 33, size, size) / (6 * size)
    x[0, 3, 20, 20], weight[9, 3, 1, 1] = 1e6, product * 1e-6
    model = compiled(gl_devices("webgl1"), x, weight, padding="same", activation=activation)
    assert is_winograd(model) == (size == 3)
    assert_plain_call_matches_reference(model, x)


@pytest.mark.parametrize(("brightness", "is_summed_again"), [(1, False), (1e6, True)])
def test_edge_filters_on_an_ordinary_image_take_the_fast_path(
    device, monkeypatch, brightness, is_summed_again
):
    def mark(shader, x, filters, window, texels, sums):
        for total in sums:
            shader.assign(total, vec4(12345.0))

    monkeypatch.setattr(winograd, "_recompute", mark)
    ramp = np.broadcast_to(np.linspace(0.5, 0.51, 46, dtype=np.float32), (1, 33, 40, 46))
    weight = normal(37, 33, 3, 1) / 10 * np.float32([1, -2, 1])
    model = compiled(device, ramp, weight)
    assert is_winograd(model)
    assert (model(ramp * brightness) > 12_000).any() == is_summed_again
