"""The schemes that users ask for by name."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glconv
from glconv.target.packings import PACKINGS
from glconv.testing import Implementation, compare, conv_grid
from tests.strategies import convolutions
from tests.support import assert_close, check, normal


def plan_of(x_shape, weight, device="webgl2", **options):
    return glconv.compile(
        lambda x: glconv.conv2d(x, weight, **options), shapes=[x_shape], device=device
    ).plan


@settings(max_examples=8)
@given(convolutions(), st.sampled_from([None, 2, 7]))
def test_im2col(gl_device, case, chunk):
    x, weight, options = case
    options |= {"algorithm": "im2col", "chunk": chunk, "activation": "relu"}
    check(gl_device, "conv2d", x, weight, normal(len(weight)), **options)


@pytest.mark.parametrize("profile", glconv.PROFILES)
def test_chunks_blend_where_that_is_exact_and_ping_pong_elsewhere(profile):
    plan = plan_of((1, 5, 8, 8), normal(4, 5, 3, 3), profile, chunk=5, activation="relu")
    chunks = [step for step in plan.passes if " chunk " in step.description]
    assert plan.passes[0].description.startswith("im2col-patches")
    assert len(chunks) == 3  # 45 values are 12 texels
    assert [step.blend for step in chunks] == [
        False,
        *[glconv.PROFILES[profile].float32_blending] * 2,
    ]
    assert ["relu_of" in step.source for step in plan.passes].count(True) == 1
    assert "relu_of" in plan.passes[-1].source


@pytest.mark.parametrize("profile", glconv.PROFILES)
def test_a_patch_matrix_too_large_for_a_texture_goes_in_bands(profile, gl_devices):
    device = gl_devices(glconv.PROFILES[profile].derive(max_texture_size=128))
    x, weight, bias = normal(1, 6, 40, 45), normal(5, 6, 5, 5), normal(5)
    model = glconv.compile(
        lambda x: glconv.conv2d(x, weight, bias, algorithm="im2col", activation="relu"),
        device=device,
    )
    glconv.testing.assert_matches_reference(model, x)
    bands = [step for step in model.plan.passes if "patches" in step.description]
    assert len({step.layout for step in bands}) <= 2 < len(bands)
    assert len({step.target for step in bands}) == 1


@pytest.mark.parametrize("profile", glconv.PROFILES)
@pytest.mark.parametrize("algorithm", ["packed2x2", "unpacked"])
@settings(max_examples=10)
@given(case=convolutions(depthwise=True, max_kernel=5))
def test_packed_depthwise(gl_devices, profile, algorithm, case):
    (x, weight, options), device = case, gl_devices(profile)
    check(device, "conv2d", x, weight, normal(len(weight)), algorithm=algorithm, **options)


@pytest.mark.parametrize("kernel", [(9, 9), (3, 27)])
def test_packed_depthwise_with_rows_in_a_loop(device, kernel):
    x = normal(1, 3, 12, 31)
    x[0, 1, 9, 27] = np.nan
    check(device, "depthwise_conv2d", x, normal(3, 1, *kernel), algorithm="packed2x2")


def test_packed2x2_fetches_each_texel_once():
    packed, unpacked = (
        plan_of((1, 8, 20, 20), normal(8, 1, 5, 5), groups=8, padding=2, algorithm=name).passes[0]
        for name in ("packed2x2", "unpacked")
    )
    assert packed.layout.lanes == (1, 1, 2, 2)
    assert packed.fetches == 3 * 3 + 3 * 3  # 6x6 inputs and 5x5 weights
    assert (packed.fetches_per_output, unpacked.fetches_per_output) == (4.5, 50)


@pytest.mark.parametrize("data_format", ["NCHW", "NHWC"])
@pytest.mark.parametrize("options", [{}, {"stride": (2, 3)}, {"padding": 1, "groups": 2}])
def test_pointwise_as_a_matrix_product(gl_device, data_format, options):
    weight = normal(10, 6 // options.get("groups", 1), 1, 1)
    x = normal(2, 6, 5, 6)
    check(gl_device, "conv2d", x, weight, algorithm="matmul", data_format=data_format, **options)
    assert len(plan_of(x.shape, normal(3, 6, 1, 1), algorithm="matmul").passes) == 1


@pytest.mark.parametrize("algorithm", ["direct", "im2col", "matmul"])
@pytest.mark.parametrize("data_format", ["NCHW", "NHWC"])
@pytest.mark.parametrize(("bias", "slopes"), [((), ()), ((1,), (7,)), ((7,), "whole")])
def test_every_route_agrees(device, algorithm, data_format, bias, slopes):
    x, whole = {"NCHW": ((2, 5, 3, 6), (7, 3, 6)), "NHWC": ((2, 3, 6, 5), (3, 6, 7))}[data_format]
    options = {"algorithm": algorithm, "data_format": data_format, "activation": "prelu"}
    options["prelu_weight"] = normal(*(whole if slopes == "whole" else slopes), seed=1)
    check(device, "conv2d", normal(*x), normal(7, 5, 1, 1), normal(*bias), **options)


@pytest.mark.parametrize(
    ("shape", "channels"),
    [
        ((7,), 7),
        ((33, 33), 1),
        ((4, 6), 6),
        ((3, 5, 6), 3),
        ((1, 2, 5, 5), 2),
        ((2, 5, 2, 3, 2), 5),
    ],
)
@pytest.mark.parametrize("layout", ["runs", "channels"])
def test_batch_norm(gl_device, shape, channels, layout):
    x, mean, scale = normal(*shape), normal(channels, seed=1), normal(channels, seed=2)
    var, axis = mean**2 + 0.5, 0 if shape[0] == channels else min(1, len(shape) - 1)
    column = (channels, *[1] * (len(shape) - axis - 1))
    y = glconv.batch_norm(glconv.tensor(x, layout=layout, device=gl_device), mean, var, scale, mean)
    mean, var, scale = (v.reshape(column) for v in (mean, var, scale))
    assert_close(y, (x - mean) / np.sqrt(var + 1e-5) * scale + mean, gl_device.profile.tolerance)


@pytest.mark.parametrize(("image", "run"), [((4, 5), 4), ((3, 6), 2), ((5, 5), 1)])
def test_batch_norm_works_in_the_longest_runs_that_divide_the_image(device, image, run):
    x = glconv.tensor(normal(1, 2, *image), layout="runs", device=device)
    y = glconv.batch_norm(x, normal(2), abs(normal(2)))
    assert y.layout.lanes[-1] == np.prod(y.layout.lanes) == run


@pytest.mark.parametrize("source", PACKINGS)
def test_layouts_convert_on_the_device(gl_device, source):
    x, weight = normal(2, 5, 7, 6), normal(3, 5, 3, 3)
    resident = glconv.tensor(x, layout=source, device=gl_device)
    for target in PACKINGS:
        np.testing.assert_array_equal(glconv.tensor(resident, layout=target).numpy(), x)
    assert_close(
        glconv.conv2d(resident, weight),
        glconv.reference.conv2d(x, weight),
        gl_device.profile.tolerance,
    )


@pytest.mark.parametrize("share", range(4))
def test_the_grid_of_common_layers(device, long, share):
    for case in conv_grid(None if long else 24)[share::4]:
        is_pointwise = case["shapes"][1][2:] == (1, 1)
        for algorithm in ["auto", "im2col", *["matmul"] * is_pointwise]:
            found = compare("conv2d", Implementation(algorithm, device=device), **case)
            assert found.ok, f"{algorithm} {case}: {found}"


def test_compare_finds_the_value_its_texel_and_its_lane(device):
    def spoiled(x, weight, **options):
        y = glconv.reference.conv2d(x, weight, **options)
        y[1, 6, 2, 3] += 5
        return y

    x, weight = normal(2, 3, 6, 7), normal(9, 3, 3, 3)
    found = compare(glconv.conv2d, device, spoiled, inputs=[x, weight], padding=1)
    assert not found.ok
    assert found.index == (1, 6, 2, 3)
    assert found.absolute == pytest.approx(5, abs=1e-4)
    assert found.place.lane == 2
    texels = glconv.conv2d(glconv.tensor(x, device=device), weight, padding=1).texels()
    assert texels[found.place] == found.actual
    assert "lane b" in str(found)


def test_compare_takes_names_of_algorithms_layouts_and_profiles():
    shapes = {"x": (1, 4, 6, 7), "weight": (4, 1, 3, 3), "bias": (4,)}
    for first, second in ("packed2x2", "direct"), ("rows", "reference"), ("webgl1", "im2col"):
        assert compare("depthwise_conv2d", first, second, shapes=shapes).ok
    assert compare("depthwise_conv2d", "webgl2-mobile", shapes=shapes).relative > 1e-5
    with pytest.raises(glconv.ArgumentError, match="im2col"):
        compare("conv2d", "fastest", shapes=shapes)
