"""Contractions that are tiled in workgroup memory, and inputs that are never stored."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glconv
from glconv.schedule.tuning import Schedule
from tests.support import normal
from tests.webgpu.support import assert_right, descriptions

TILES = {
    "rows": st.sampled_from([1, 3, 4]),
    "slices": st.sampled_from([1, 2]),
    "step": st.sampled_from([1, 2, 4]),
    "workgroup": st.sampled_from([(4, 8), (3, 4), (2, 32)]),
}


def tiled(model, block, unroll, workgroup):
    (job,) = model.variant().plan.schedules
    schedule = Schedule(block, unroll, workgroup=workgroup, tiled=True)
    model = model.to(model.device, tuning=glconv.Tuning({job: schedule}))
    assert descriptions(model)[-1].endswith("tiled")
    return model


@settings(max_examples=10)
@given(
    channels=st.sampled_from([3, 16, 22]),
    groups=st.sampled_from([1, 2]),
    stride=st.sampled_from([1, (2, 1)]),
    **TILES,
)
def test_a_tiled_convolution_is_right(
    gl_devices, channels, groups, stride, rows, slices, step, workgroup
):
    weight, bias = normal(18 * groups, channels, 3, 2), normal(18 * groups)
    x = normal(2, channels * groups, 9, 7)
    x[1, -1, 8, 0], weight[1, 0, 0, 0] = np.nan, np.inf
    options = {"stride": stride, "padding": 1, "dilation": (1, 2), "groups": groups}
    model = glconv.compile(
        lambda x: glconv.conv2d(x, weight, bias, **options),
        shapes=[x.shape],
        device=gl_devices("webgpu"),
    )
    assert_right(tiled(model, (1, 1, slices, 1, rows), (1, 1, step), workgroup), x)


@settings(max_examples=5)
@given(depth=st.sampled_from([16, 37]), **TILES)
def test_a_tiled_product_of_two_inputs_is_right(gl_devices, depth, rows, slices, step, workgroup):
    a, b = normal(1, 45, depth), normal(3, depth, 26)
    model = glconv.compile(glconv.matmul, shapes=[a.shape, b.shape], device=gl_devices("webgpu"))
    assert_right(tiled(model, (1, rows, slices), (step,), workgroup), a, b)


def test_the_place_of_a_copy_needs_no_clamp_and_no_remainder(device):
    """NVIDIA's compiler got them wrong for this first layer, whose weights have three lanes."""
    model = glconv.compile(
        lambda x: glconv.conv2d(x, normal(64, 3, 7, 7), stride=2, padding=3),
        shapes=[(1, 3, 32, 32)],
        device=device,
    )
    source = tiled(model, (1, 1, 2, 1, 8), (1, 1, 2), (8, 32)).variant().plan.passes[-1].source
    places = re.findall(r"tile\[(.*)\] =", source)
    assert places == ["thread", "thread + 256", "thread + output + 512"]
    assert "let output = i32(u32(thread) / u32(6));" in source


def gated(x, y):
    return y * glconv.sigmoid(glconv.conv2d(glconv.adaptive_avg_pool2d(x, 1), normal(10, 12, 1, 1)))


@pytest.mark.parametrize("kernel", [1, 3])
@pytest.mark.parametrize(
    ("source", "passes"),
    [
        (gated, 5),
        (lambda x, y: glconv.concat([x, y], 1), 3),
        (lambda x, y: glconv.interpolate(y, scale_factor=2), 2),
    ],
)
def test_a_cheap_input_takes_no_dispatch(device, source, passes, kernel):
    def network(image):
        x, y = (glconv.conv2d(image, normal(n, 3, 3, 3)) for n in (12, 10))
        z = source(x, y)
        return glconv.conv2d(z, normal(7, z.shape[1], kernel, kernel), padding=kernel // 2)

    model = glconv.compile(network, shapes=[(2, 3, 11, 8)], device=device)
    assert len(descriptions(model)) == passes
    assert_right(model, normal(2, 3, 11, 8))


@pytest.mark.parametrize("height", [21, range(4, 22)])
def test_a_join_that_is_too_large_for_one_buffer_is_not_stored(device, height):
    def network(image):
        x, y = (glconv.conv2d(image, normal(n, 3, 1, 1)) for n in (12, 10))
        return glconv.conv2d(glconv.concat([x, y], 1), normal(7, 22, 3, 3), padding=1)

    small = device.profile.derive(binding_bytes=2**14)
    model = glconv.compile(network, shapes=[(2, 3, height, 8)], device=small)
    assert len(descriptions(model)) == 3
    assert_right(model, normal(2, 3, 21, 8))


@pytest.mark.parametrize("channels", [1, 6])
@pytest.mark.parametrize(("size", "corners"), [((14, 10), False), ((4, 13), True)])
def test_a_bilinear_resize_takes_one_dispatch(device, channels, size, corners):
    def network(x, other):
        return glconv.interpolate(x, size, mode="bilinear", align_corners=corners) * 2 + other

    x, other = normal(2, channels, 7, 5), normal(2, channels, *size)
    x[1, 0, 3, 4] = np.nan
    model = glconv.compile(network, shapes=[x.shape, other.shape], device=device)
    assert [text.split()[0] for text in descriptions(model)] == ["bilinear"]
    assert_right(model, x, other)


@pytest.mark.parametrize(
    ("ranges", "resizing"),
    [
        ((range(1, 4), 6, 7, 5), {"size": (14, 10)}),
        ((2, 6, range(1, 12), range(1, 9)), {"size": (4, 13), "align_corners": True}),
        ((2, 1, range(1, 12), range(1, 9)), {"scale_factor": 2}),
        ((2, 5, 7, range(2, 9)), {"scale_factor": 1.7}),
    ],
)
def test_a_bilinear_resize_of_open_sizes_takes_one_dispatch(device, ranges, resizing):
    def network(x):
        return glconv.relu(glconv.interpolate(x, mode="bilinear", **resizing))

    model = glconv.compile(network, shapes=[ranges], device=device)
    assert [text.split()[0] for text in descriptions(model)] == ["bilinear"]
    for place in 0, 2, -1:
        x = normal(*(size[place] if isinstance(size, range) else size for size in ranges))
        x[-1, 0, 0, -1] = np.nan
        assert_right(model, x)
