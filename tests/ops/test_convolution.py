"""Convolutions by readback, on every profile."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glconv
from glconv.ops.epilogue import ACTIVATIONS
from tests.strategies import convolutions
from tests.support import assert_close, assert_plain_call_matches_reference, check, normal


@settings(max_examples=25)
@given(convolutions())
def test_geometry(gl_device, case):
    x, weight, options = case
    check(gl_device, "conv2d", x, weight, normal(len(weight)), **options)


@settings(max_examples=12)
@given(convolutions(depthwise=True, max_kernel=5))
def test_depthwise_geometry(gl_device, case):
    x, weight, options = case
    check(gl_device, "depthwise_conv2d", x, weight, normal(len(weight)), **options)


@pytest.mark.parametrize("rank", [1, 3])
@settings(max_examples=6)
@given(data=st.data())
def test_other_ranks(gl_device, rank, data):
    x, weight, options = data.draw(convolutions(rank))
    algorithm = data.draw(st.sampled_from(["auto", "im2col"]))
    check(gl_device, f"conv{rank}d", x, weight, **options, algorithm=algorithm)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_bias_residual_and_activation_take_one_draw(gl_device, activation):
    x, weight, residual = normal(2, 5, 6, 9), normal(7, 5, 3, 2) / 3, normal(2, 7, 4, 8)
    options = {"prelu_weight": normal(7, seed=1)} if activation == "prelu" else {}
    model = glconv.compile(
        lambda x, skip: glconv.conv2d(
            x, weight, normal(7), add_to=skip, activation=activation, **options
        ),
        shapes=[x.shape, residual.shape],
        device=gl_device,
    )
    assert len(model.plan.passes) == 1
    assert model.compare(x, residual).ok


@pytest.mark.parametrize("data_format", ["NCHW", "NHWC"])
@pytest.mark.parametrize(
    ("filter_format", "shape"),
    [("OIHW", (10, 3, 3, 2)), ("HWIO", (3, 2, 3, 10)), ("GOIHW", (2, 5, 3, 3, 2))],
)
def test_formats(gl_device, data_format, filter_format, shape):
    x = normal(2, 6, 7, 6)  # six channels either way
    formats = {"data_format": data_format, "filter_format": filter_format}
    check(gl_device, "conv2d", x, normal(*shape), normal(10), groups=2, padding="same", **formats)


def test_depthwise_takes_tensorflows_filter(device):
    x, weight = normal(1, 3, 6, 7), normal(6, 1, 3, 3)
    theirs = weight.reshape(3, 2, 3, 3).transpose(2, 3, 0, 1)
    y = glconv.depthwise_conv2d(x, theirs, filter_format="HWIO", device=device)
    assert_close(y, glconv.reference.conv2d(x, weight, groups=3))


@pytest.mark.parametrize("kernel", [(1, 29), (13, 13), (40, 1)])
@pytest.mark.parametrize("groups", [1, 5])
def test_large_kernels(gl_device, kernel, groups):
    x = normal(1, 5, 41, 33)
    x[0, 1, 20, 32] = np.nan  # where the spare steps of an unrolled row reach
    check(gl_device, "conv2d", x, normal(5, 5 // groups, *kernel), groups=groups)


@pytest.mark.parametrize("poison", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("algorithm", ["auto", "im2col"])
def test_a_nan_or_an_infinity_stays_in_its_window_group_and_image(gl_device, poison, algorithm):
    x = normal(2, 9, 7, 10)
    x[0, 3, 2, 4] = x[1, 8, 6, 9] = poison
    options = {"groups": 3, "padding": 1, "activation": "relu", "algorithm": algorithm}
    y = check(gl_device, "conv2d", x, normal(15, 3, 3, 3), normal(15), **options)
    assert 0 < np.count_nonzero(~np.isfinite(y)) <= 5 * (9 + 4)


@pytest.mark.parametrize("algorithm", ["auto", "packed2x2", "unpacked"])
def test_a_nan_stays_in_its_depthwise_channel(gl_device, algorithm):
    x = normal(1, 5, 7, 9)
    x[0, 2, 3, 8], weight = np.nan, normal(10, 1, 3, 3)
    if algorithm != "auto" and isinstance(gl_device.profile, glconv.WebGpuProfile):
        with pytest.raises(glconv.ArgumentError, match="is a way to pack textures"):
            glconv.depthwise_conv2d(x, weight, algorithm=algorithm, device=gl_device)
        return
    y = check(gl_device, "depthwise_conv2d", x, weight, padding=1, algorithm=algorithm)
    assert np.isnan(y).sum() == 2 * 6


def test_a_zero_weight_does_not_hide_a_nan(device):
    x, weight = normal(1, 3, 40, 50), normal(8, 3, 3, 3)
    x[0, 0, 9, 9], weight[:, 0] = np.nan, 0
    assert glconv.compile(lambda x: glconv.conv2d(x, weight), device=device).compare(x).ok


@pytest.mark.parametrize(
    ("x", "weight"),
    [
        ((1, 280_003, 1, 2), (3, 280_003, 1, 1)),
        ((1, 1, 270, 262), (2, 1, 270, 261)),
        ((1, 3, 300, 301), (3, 1, 300, 300)),
    ],
    ids=["channels", "taps", "depthwise taps"],
)
@pytest.mark.long(but="webgl2-[^m]|webgl1-mobile|webgpu")
def test_sums_deeper_than_the_silent_loop_limit(gl_device, x, weight):
    # Positive terms, so that every one that is left out shows.
    operands = abs(normal(*x)), abs(normal(*weight)) / 1000
    check(gl_device, "conv2d", *operands, normal(weight[0]), groups=x[1] // weight[1])


@pytest.mark.parametrize("profile", ["webgl2", "webgl1-mobile"])
@pytest.mark.parametrize(
    ("op", "x", "weight", "options"),
    [
        ("conv2d", (2, 15, 9, 11), (10, 15, 3, 2), {"padding": 1, "stride": (1, 2)}),
        ("depthwise_conv2d", (2, 6, 9, 11), (6, 1, 3, 3), {"padding": 1}),
        ("conv_transpose2d", (2, 7, 5, 6), (7, 5, 3, 4), {"stride": 2, "padding": 1}),
    ],
)
def test_every_kind_of_schedule_gives_the_same_result(gl_devices, profile, op, x, weight, options):
    x, weight, bias = normal(*x), normal(*weight), np.float32(0.5)
    model = glconv.compile(
        lambda x: getattr(glconv, op)(x, weight, bias, **options),
        shapes=[x.shape],
        device=gl_devices(profile),
    )
    ((job, ranked),) = model.plan.schedules.items()
    kinds = {(s.unroll, s.split > 1, s.literal): s for s in ranked[::-1]}
    chosen = [*kinds.values(), *ranked[:: len(ranked) // 4 + 1]]
    assert len(kinds) > 2
    for schedule in chosen:
        tuned = model.to(model.device, tuning=glconv.Tuning({job: schedule}))
        assert str(schedule) in tuned.plan.passes[0].description
        glconv.testing.assert_matches_reference(tuned, x)


def test_the_fast_path_writes_blocks_and_saves_fetches():
    def first_pass(profile, weight, **options):
        def layer(x):
            return glconv.conv2d(x, normal(*weight), padding="same", algorithm="direct", **options)

        return glconv.compile(layer, shapes=[(1, 64, 56, 56)], device=profile).plan.passes[0]

    for weight, groups in ((64, 64, 3, 3), 1), ((64, 64, 1, 1), 1), ((64, 1, 3, 3), 64):
        blocked, single = (first_pass(p, weight, groups=groups) for p in ("webgl2", "webgl1"))
        assert blocked.layout.layers >= 7
        assert single.layout.layers == 1
        assert blocked.fetches_per_output < single.fetches_per_output / 3


def test_small_layers_take_literal_weights(device):
    x, weight = normal(2, 3, 61, 75), normal(13, 3, 3, 3)
    model = glconv.compile(lambda x: glconv.conv2d(x, weight, stride=2), device=device)
    glconv.testing.assert_matches_reference(model, x)
    assert [name for name, _ in model.plan.passes[0].inputs] == ["x_texture"]


def test_a_long_sum_of_equal_terms_does_not_drift(device):
    check(device, "conv2d", np.full((1, 30_000, 2, 3), 0.1), np.full((2, 30_000, 1, 1), 0.7))


@pytest.mark.parametrize("profile", ["webgl2", "webgl2-mobile"])
@pytest.mark.parametrize("gpu", [False, True])
def test_either_way_to_read_array_textures(gl_devices, profile, gpu):
    def network(x):
        x = glconv.conv2d(x, normal(40, 5, 3, 3) / 6, padding=2)
        return glconv.conv2d(x, normal(37, 40, 3, 3) / 19, padding=1)

    tuning = glconv.Tuning(gpu=gpu)
    model = glconv.compile(network, device=gl_devices(profile), tuning=tuning)
    x = normal(2, 5, 21, 30)
    assert_plain_call_matches_reference(model, x)
    assert any("texelFetch" in source for source in model.plan.programs) == gpu
