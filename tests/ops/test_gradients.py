"""Gradients, transposed convolution and the patch matrix."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glconv
from glconv import reference
from tests.strategies import convolutions, geometries
from tests.support import check, normal


def assert_adjoint(a, b, c, d, tolerance):
    """<a, b> = <c, d>, within the error that each product may have."""
    scale = np.linalg.norm(a) * np.linalg.norm(b) + np.linalg.norm(c) * np.linalg.norm(d)
    assert abs(np.vdot(np.float64(a), b) - np.vdot(np.float64(c), d)) <= tolerance * scale / 10


@settings(max_examples=14)
@given(st.booleans().flatmap(lambda depthwise: convolutions(depthwise=depthwise)))
def test_gradients_match_the_reference_and_are_adjoints(gl_device, case):
    x, weight, options = case
    y = reference.conv2d(x, weight, **options)
    dy, tolerance = normal(*y.shape, seed=2), gl_device.profile.tolerance
    dx = check(gl_device, "conv2d_grad_input", x.shape, weight, dy, **options)
    dw = check(gl_device, "conv2d_grad_filter", x, weight.shape, dy, **options)
    assert_adjoint(y, dy, x, dx, tolerance)
    assert_adjoint(y, dy, weight, dw, tolerance)


@settings(max_examples=14)
@given(convolutions(), st.sampled_from(["auto", "auto", "im2col"]), st.integers(0, 2))
def test_transposed_convolution(gl_device, case, algorithm, extra):
    x, weight, options = case
    y = normal(*reference.conv2d(x, weight, **options).shape)
    options["output_padding"] = [max(stride - 1 - extra, 0) for stride in options["stride"]]
    options["padding"] = [
        (before, 0) if x.shape[2 + a] > 2 else 0 for a, (before, _) in enumerate(options["padding"])
    ]
    check(
        gl_device, "conv_transpose2d", y, weight, normal(x.shape[1]), algorithm=algorithm, **options
    )


@pytest.mark.parametrize(
    ("filter_format", "shape"), [("GOIHW", (2, 5, 3, 3, 2)), ("HWIO", (3, 2, 3, 10))]
)
def test_formats_and_adding_to_a_result(gl_device, filter_format, shape):
    x, weight, dy = normal(2, 9, 11, 6), normal(*shape), normal(2, 4, 5, 10)
    options = {"groups": 2, "stride": 2, "data_format": "NHWC", "filter_format": filter_format}
    check(gl_device, "conv2d_grad_input", x.shape, weight, dy, add_to=x, **options)
    check(gl_device, "conv2d_grad_filter", x, shape, dy, add_to=weight, **options)
    check(gl_device, "conv_transpose2d", dy, weight, add_to=x, output_padding=(0, 1), **options)


@pytest.mark.parametrize("groups", [1, 12])
def test_a_filter_gradient_over_many_pixels_is_split(gl_device, groups):
    x, dy = normal(2, 12, 70, 90), normal(2, 12, 70, 90, seed=1)
    shape = (12, 12 // groups, 3, 3)
    check(gl_device, "conv2d_grad_filter", x, shape, dy, padding=1, groups=groups)
    model = glconv.compile(
        lambda x, dy: glconv.conv2d_grad_filter(x, shape, dy, padding=1, groups=groups),
        shapes=[x.shape, dy.shape],
        device=gl_device,
    )
    assert "split" in model.plan.passes[0].description


def test_a_strided_transposed_convolution_multiplies_no_zeros():
    def first_pass(stride):
        def layer(x):
            return glconv.conv_transpose2d(x, normal(64, 64, 4, 4), stride=stride, padding=1)

        step = glconv.compile(layer, shapes=[(1, 64, 32, 32)]).plan.passes[0]
        turns = step.iterations or 1
        return step, turns * len(re.findall(r"\* x\w*\.w", step.source)) / step.layout.layers

    (strided, few), (_, many) = first_pass(2), first_pass(1)
    assert strided.layout.layers > 1
    assert few < many / 3  # a quarter of the taps land on each output


def test_same_padding_multiplies_the_size_by_the_stride(device):
    for kernel in (2, 3, 4):
        x, weight = normal(1, 3, 5, 6), normal(3, 2, kernel, kernel)
        y = check(device, "conv_transpose2d", x, weight, stride=3, padding="same")
        assert y.shape == (1, 2, 15, 18)


@settings(max_examples=8)
@given(geometries())
def test_im2col_and_col2im_are_adjoints(gl_device, geometry):
    image, kernel, options = geometry
    x = normal(2, 5, *image)
    columns = check(gl_device, "im2col", x, kernel, **options)
    other = normal(*columns.shape, seed=1)
    folded = check(gl_device, "col2im", other, image, kernel, **options)
    assert_adjoint(columns, other, x, folded, gl_device.profile.tolerance)


def test_im2col_and_col2im_add_to_a_result(device):
    x, columns = normal(2, 3, 5, 6), normal(2, 12, 20)
    check(device, "im2col", x, 2, add_to=columns)
    check(device, "col2im", columns, (5, 6), 2, add_to=x)


@pytest.mark.parametrize("groups", [1, 3])
def test_an_infinite_weight_meets_no_padding_when_transposed(gl_device, groups):
    weight = np.ones((3, 2, 3, 3))
    weight[0, 0, 0, 0] = np.inf
    y = check(gl_device, "conv_transpose2d", np.ones((1, 3, 2, 5)), weight, stride=2, groups=groups)
    assert not np.isnan(y).any()
