"""Winograd's algorithm in both directions is as accurate as a direct sum needs to be."""

import numpy as np
import pytest

import glconv
from glconv.shader.expressions import vec4
from glconv.webgpu.kernels import winograd
from tests.support import assert_close, assert_plain_call_matches_reference, normal
from tests.webgpu.support import descriptions

SHAPE = (2, 13, 18, 23)


def compiled(device, shape, weight, **options):
    return glconv.compile(
        lambda x: glconv.conv2d(x, weight, normal(len(weight)), **options),
        shapes=[shape],
        device=device,
        tuning=glconv.Tuning(gpu=True),
    )


def is_winograd(model):
    return any(text.startswith("winograd") for text in descriptions(model))


@pytest.fixture
def forced(device, monkeypatch):
    """Compiles a layer that would be too small to gain by the algorithm."""
    monkeypatch.setattr(winograd, "_pays", lambda *_: True)

    def compile(weight, **options):
        model = compiled(device, SHAPE, weight, **options)
        assert is_winograd(model)
        return model

    return compile


def test_it_is_used_on_large_layers_unless_direct_is_asked_for(device):
    shape, weight = (1, 128, 96, 96), normal(128, 128, 3, 3)
    model = compiled(device, shape, weight, padding=1)
    assert is_winograd(model)
    assert not is_winograd(compiled(device, shape, weight, padding=1, algorithm="direct"))
    assert_plain_call_matches_reference(model, normal(*shape), tolerance=2e-5)


@pytest.mark.parametrize("padding", [0, ((0, 3), (2, 1))])
def test_it_is_as_accurate_as_needed(forced, padding):
    x = normal(*SHAPE) + 3  # an offset is hard on the transforms, which subtract neighbours
    model = forced(normal(21, 13, 3, 3), padding=padding, activation="relu")
    assert_plain_call_matches_reference(model, x, tolerance=2e-5)


def test_nans_and_infinities_stay_where_direct_sums_put_them(forced):
    x, weight = normal(*SHAPE), normal(10, 13, 3, 3)
    x[0, 5, 3, 7], x[1, 12, 9, 0], x[0, 0, 17, 22] = np.nan, np.inf, -np.inf
    weight[3, 12, 1, 1] = 0  # times an infinity, this is a NaN
    model = forced(weight, padding=1, activation="relu")
    assert_plain_call_matches_reference(model, x)
    assert np.isnan(model(x)).sum() == 10 * 9 + 1
    weight[0, 0, 0, 0], weight[5, 12, 1, 2] = np.nan, np.inf
    assert_plain_call_matches_reference(forced(weight, padding=1), normal(*SHAPE))


def test_one_huge_input_does_not_swamp_its_neighbours(forced):
    x, weight = normal(*SHAPE), normal(9, 13, 3, 3) / 11
    plain, saturating = (forced(weight, padding=1, activation=a) for a in (None, "relu6"))
    expected = glconv.reference.conv2d(x, weight, normal(9), padding=1)
    is_apart = np.ones(SHAPE[2:], bool)
    is_apart[11:14, 11:14] = is_apart[4:7, 5:8] = False
    for spike in 1e3, 1e4, 1e6, 1e30:
        x[0, 3, 12, 12] = x[1, 12, 5, 6] = spike
        assert_close(plain(x)[..., is_apart], expected[..., is_apart])
        assert_plain_call_matches_reference(saturating, x)


def test_a_tiny_weight_on_a_huge_input_is_right_under_a_saturating_activation(forced):
    x, weight = normal(*SHAPE), normal(9, 13, 3, 3) / 11
    x[0, 3, 10, 10], weight[5, 3, 1, 1] = 1e6, 0.5e-6
    assert_plain_call_matches_reference(forced(weight, padding=1, activation="tanh"), x)


def test_edge_filters_on_an_ordinary_image_take_the_fast_path(forced, monkeypatch):
    monkeypatch.setattr(winograd, "_sum_directly", lambda *given: [vec4(12345.0)] * len(given[-1]))
    ramp = np.broadcast_to(np.linspace(0.5, 0.51, SHAPE[-1], dtype=np.float32), SHAPE)
    model = forced(normal(9, 13, 3, 1) / 10 * np.float32([1, -2, 1]))
    assert (model(ramp) < 12_000).all()
    assert (model(ramp * 1e6) > 12_000).any()


def test_a_large_image_is_taken_in_bands(forced, monkeypatch):
    monkeypatch.setattr(winograd, "BAND_BYTES", 2**17)
    model, x = forced(normal(21, 13, 3, 3), padding=1), normal(*SHAPE)
    assert sum(text.startswith("winograd-out") for text in descriptions(model)) == 3
    x[1, 0, 8, 0] = np.nan
    assert_plain_call_matches_reference(model, x, tolerance=2e-5)
