"""Both forms of Winograd's algorithm are as accurate as a direct sum needs to be."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glconv
from glconv.schedule.tuning import Schedule
from glconv.shader.expressions import vec4
from glconv.webgpu.kernels.winograd import both_ways, one_way
from glconv.webgpu.kernels.winograd.outputs import Outputs
from tests.support import assert_close, assert_plain_call_matches_reference, normal
from tests.webgpu.support import assert_right, descriptions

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


@pytest.fixture(params=[one_way, both_ways], ids=["one way", "both ways"])
def forced(device, monkeypatch, request):
    """Compiles a layer that would be too small to gain by the algorithm."""
    monkeypatch.setattr(request.param, "cost", lambda *_: 0)

    def compile(weight, **options):
        model = compiled(device, SHAPE, weight, **options)
        assert is_winograd(model)
        return model

    return compile


@pytest.mark.parametrize(("shape", "passes"), [((1, 128, 96, 96), 4), ((1, 40, 200, 240), 2)])
def test_a_form_is_used_on_large_layers_unless_direct_is_asked_for(device, shape, passes):
    weight = normal(shape[1], shape[1], 3, 3)
    model = compiled(device, shape, weight, padding=1)
    assert is_winograd(model) and len(descriptions(model)) == passes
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
    monkeypatch.setattr(Outputs, "sum_directly", lambda *given: [vec4(12345.0)] * len(given[-1]))
    ramp = np.broadcast_to(np.linspace([0.5], [0.51], SHAPE[-2], dtype=np.float32), SHAPE)
    model = forced(normal(9, 13, 1, 3) / 10 * np.float32([[1], [-2], [1]]))
    assert (model(ramp) < 12_000).all()
    assert (model(ramp * 1e6) > 12_000).any()


@pytest.mark.parametrize("forced", [both_ways], indirect=True)
def test_a_large_image_is_taken_in_bands(forced, monkeypatch):
    monkeypatch.setattr(both_ways, "BAND_BYTES", 2**17)
    model, x = forced(normal(21, 13, 3, 3), padding=1), normal(*SHAPE)
    assert sum(text.startswith("winograd-out") for text in descriptions(model)) == 3
    x[1, 0, 8, 0] = np.nan
    assert_plain_call_matches_reference(model, x, tolerance=2e-5)


@settings(max_examples=8)
@given(
    depth=st.sampled_from([6, 16, 23]),
    slices=st.integers(1, 2),
    columns=st.sampled_from([1, 4, 7]),
    step=st.integers(1, 2),
    workgroup=st.sampled_from([(1, 1), (3, 4), (5, 8)]),
)
def test_any_strips_are_right(gl_devices, depth, slices, columns, step, workgroup):
    x, weight = normal(2, depth, 10, 17), normal(22, depth, 3, 3)
    schedule = Schedule((1, 1, slices, 4, columns), (step,), workgroup=workgroup)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(one_way, "cost", lambda *_: 0)
        model = compiled(gl_devices("webgpu"), x.shape, weight, padding=1)
        (job,) = model.variant().plan.schedules
        model = model.to(model.device, tuning=glconv.Tuning({job: schedule}, gpu=True))
        assert descriptions(model)[-1].endswith(str(schedule))
        assert_plain_call_matches_reference(model, x, tolerance=2e-5)


@pytest.mark.parametrize("form", [one_way, both_ways], ids=["one way", "both ways"])
@pytest.mark.parametrize("profile", ["webgpu", "webgpu-f16"])
def test_it_takes_open_sizes_a_join_and_a_residual(gl_devices, monkeypatch, form, profile):
    def block(x):
        y = glconv.conv2d(x, normal(8, 6, 1, 1) / 3)
        joined = glconv.concat([y, x], 1)
        return x + glconv.conv2d(joined, normal(6, 14, 3, 3) / 11, padding=1)

    monkeypatch.setattr(form, "cost", lambda *_: 0)
    ranges, gpu = (range(1, 4), 6, range(1, 20), range(1, 30)), glconv.Tuning(gpu=True)
    model = glconv.compile(block, shapes=[ranges], device=gl_devices(profile), tuning=gpu)
    assert is_winograd(model)
    for shape in (3, 6, 19, 29), (2, 6, 5, 11), (1, 6, 1, 1):
        assert_right(model, normal(*shape))
