import numpy as np
import pytest

import glconv
from glconv.shader.expressions import vec4
from glconv.webgl.kernels import winograd
from tests.support import assert_plain_call_matches_reference, normal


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
    ],
)
def test_it_is_as_accurate_as_needed(gl_devices, profile, x, weight, options):
    x = normal(*x) + 3  # an offset is hard on the transforms, which subtract neighbours
    model = compiled(gl_devices(profile), x, normal(*weight), **options)
    assert is_winograd(model)
    assert_plain_call_matches_reference(model, x, tolerance=2e-5)


@pytest.mark.parametrize("profile", ["webgl2", "webgl2-mobile-f32", "webgl1"])
def test_nans_and_infinities_stay_where_direct_sums_put_them(gl_devices, profile):
    x = normal(1, 33, 40, 46)
    x[0, 5, 3, 7], x[0, 32, 20, 0], x[0, 0, 39, 45] = np.nan, np.inf, -np.inf
    model = compiled(gl_devices(profile), x, normal(35, 33, 3, 3), padding=1, activation="relu")
    assert is_winograd(model)
    assert_plain_call_matches_reference(model, x)
    assert np.isnan(model(x)).sum() == 35 * 9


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
