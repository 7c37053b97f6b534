"""Op families and real networks in Chromium, layer by layer, on every profile."""

import dataclasses
import sys

import numpy as np
import pytest

import glconv
from examples.zoo import get_model, sample_feeds
from glconv.web import compare_in_browser
from tests.sizes.networks import attention_over_pixels, resized_and_back
from tests.support import normal
from tests.web.site import SHAPE, X, on_every_profile, picture_network

FLIP = glconv.kernel(
    "return read_x(n, c, y, x_shape3 - 1 - i);",
    wgsl="return read_x(n, c, y, x_shape3 - 1 - i);",
    inputs=["x"],
    coordinates=["n", "c", "y", "i"],
    reference=lambda x: x[..., ::-1],
)


def convolutions(x):
    weight, depthwise = normal(6, 5, 3, 3), normal(5, 1, 3, 3)
    y = glconv.conv2d(x, weight, normal(6), stride=2, padding="same", activation="relu")
    return (
        y,
        glconv.conv2d(x, weight, algorithm="im2col", chunk=4),
        glconv.conv2d(x, normal(7, 5, 1, 1), algorithm="matmul"),
        glconv.conv2d(y, normal(4, 3, 3, 3), groups=2, dilation=2, padding=2),
        glconv.depthwise_conv2d(x, depthwise, padding=1),
        glconv.conv1d(x.reshape(2, 5, -1), normal(3, 5, 4)),
        glconv.conv3d(x.reshape(1, 2, 5, 7, 9), normal(3, 2, 2, 2, 2)),
    )


def packed(x):
    return glconv.depthwise_conv2d(x, normal(5, 1, 3, 3), algorithm="packed2x2")


def gradients(x):
    return (
        glconv.conv_transpose2d(x, normal(5, 3, 3, 3), stride=2),
        glconv.conv2d_grad_input((2, 3, 9, 11), normal(5, 3, 3, 3), x),
        glconv.conv2d_grad_filter(x, (4, 5, 3, 3), normal(2, 4, 5, 7)),
        glconv.col2im(glconv.im2col(x, 2), (7, 9), 2),
    )


def the_rest(x):
    moved = glconv.concat([x, FLIP(x)], 1).transpose(0, 2, 3, 1)
    return (
        glconv.max_pool2d(x, 3, stride=2, padding=1),
        glconv.avg_pool2d(x, 2),
        glconv.batch_norm(x, normal(5), normal(5) ** 2 + 1, normal(5), normal(5)),
        glconv.gelu(x) + glconv.tanh(x) * glconv.hard_swish(x) / glconv.sigmoid(x),
        glconv.softmax(glconv.linear(moved.reshape(2, -1), normal(11, 630) * 0.05)),
        glconv.mean(x, (0, 2)),
        moved,
        glconv.sigmoid(x) ** x,
    )


def assert_agrees(model, *inputs, browser):
    report = compare_in_browser(model, *inputs, browser=browser)
    assert report.ok, str(report)
    plan = model.variant_for(model.feeds(inputs)).plan
    assert len(report.layers) == sum(bool(layer.passes) for layer in plan.layers) > 0
    assert ("WebGPU" if "webgpu" in model.profile.name else "ANGLE") in report.renderer


@pytest.mark.parametrize("family", [convolutions, gradients, the_rest])
@on_every_profile
@pytest.mark.long(but="webgl2-[^m]|webgl1-mobile|webgpu")
def test_op_families(browser, profile, family):
    assert_agrees(glconv.compile(family, device=profile), normal(2, 5, 7, 9), browser=browser)


@pytest.mark.parametrize("family", [resized_and_back, attention_over_pixels])
@pytest.mark.parametrize("profile", ["webgl2", "webgpu"])
def test_open_sizes_below_their_largest(browser, profile, family):
    shapes = [(range(1, 4), 2, range(8, 25), range(8, 25))]
    model = glconv.compile(family, shapes=shapes, device=profile)
    assert_agrees(model, normal(2, 2, 11, 18), browser=browser)


def test_a_packing_that_only_textures_have(browser, profile):
    assert_agrees(glconv.compile(packed, device=profile), normal(2, 5, 7, 9), browser=browser)


@pytest.mark.parametrize("name", ["ppocr_cls", "mobilenetv3_small"])
@on_every_profile
@pytest.mark.long(but="webgl2-ppocr_cls")
def test_real_networks(browser, profile, name):
    feeds = sample_feeds(name)
    model = glconv.compile(get_model(name), device=profile, samples=[feeds])
    assert_agrees(model, feeds, browser=browser)


@on_every_profile
@pytest.mark.long(but=r"webgl2\]|webgpu")
def test_split_wide_empty_and_passed_on_tensors(browser, profile):
    def network(x, unused, empty):
        return glconv.relu(x) * 1e6, x, np.arange(5.0), empty * 2, glconv.sum(x)

    inputs = normal(1, 3, 50, 70), normal(3), normal(0, 4)
    limit = {"binding_bytes": 2**14} if profile.name == "webgpu" else {"max_texture_size": 64}
    model = glconv.compile(network, device=profile.derive(**limit), samples=[inputs])
    assert model.plan.inputs[0].layout.parts > 1 and not model.plan.inputs[1].storage
    assert_agrees(model, *inputs, browser=browser)


def test_infinite_uniforms_and_values_survive(browser):
    model = glconv.compile(lambda x: (x + np.inf, x * 2 - np.inf, x * 3 + np.nan), shapes=[(5,)])
    assert_agrees(model, normal(5), browser=browser)
    assert np.isinf([value for step in model.plan.passes for value in step.uniforms]).any()


def test_the_first_diverging_layer_is_named():
    """With no browser given, and on a thread whose event loop may be running."""
    model = glconv.compile(lambda x: glconv.max_pool2d(picture_network(x), 2), shapes=[SHAPE])
    variant = model.variant()
    plan, passes = variant.plan, list(variant.plan.passes)
    broken = plan.layers[1]
    step = passes[broken.passes[-1]]
    source = step.source.rstrip()[:-1] + "result0.x += 0.5; }"
    passes[broken.passes[-1]] = dataclasses.replace(step, source=source)
    variant.plan = dataclasses.replace(plan, passes=tuple(passes))
    report = compare_in_browser(model, X)
    assert report.layers[0].ok and not report.ok
    assert report.first_divergence.name == broken.name and broken.name in str(report)


@pytest.mark.parametrize("name", ["webgl1-mobile", "webgpu"])
def test_every_layer_is_read_back_from_firefox(name):
    report = compare_in_browser(glconv.compile(picture_network, device=name), X, browser="firefox")
    assert report.ok and len(report.layers) == 2 and report.renderer == "Firefox"


def test_an_unknown_browser_is_refused():
    with pytest.raises(glconv.ArgumentError, match=r"'webkit'\], not 'safari'"):
        compare_in_browser(glconv.compile(picture_network), X, browser="safari")


def test_a_shader_that_the_browser_refuses_is_an_error(browser):
    model = glconv.compile(glconv.kernel("return mistake;", inputs=["x"], coordinates=["i"]))
    with pytest.raises(glconv.DeviceError, match=r"(?s)fails in Chromium.*mistake"):
        compare_in_browser(model, normal(4), browser=browser)


def test_a_missing_browser_says_what_to_install(monkeypatch, tmp_path):
    model = glconv.compile(picture_network)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    with pytest.raises(glconv.DeviceError, match="playwright install chromium"):
        compare_in_browser(model, X)
    with pytest.raises(glconv.DeviceError, match="apt install firefox-esr"):
        compare_in_browser(model, X, browser="firefox")
    monkeypatch.setitem(sys.modules, "playwright.sync_api", None)
    with pytest.raises(glconv.MissingExtraError, match="extra 'browser'"):
        compare_in_browser(model, X)
