"""Coordinates and masks stay out of half floats with no samples, and plain networks do not."""

import numpy as np
import pytest

import glconv
from glconv.testing import assert_matches_reference
from glconv.webgl.formats import FLOAT16
from tests.onnx.models import parse
from tests.support import normal

WIDTH = 1280
COLUMNS = np.arange(WIDTH, dtype=np.float32)


@pytest.fixture(params=["webgl2-mobile", "webgl1-mobile"])
def phone(request, gl_devices):
    return gl_devices(request.param)


@pytest.mark.parametrize("anchors", [COLUMNS + 0.5, COLUMNS // 2 / 640 + 0.5, COLUMNS % 80 * 16])
def test_anchors_keep_their_fractions(phone, anchors):
    def boxes(x):
        offsets = glconv.sigmoid(glconv.conv1d(x, normal(2, 3, 1))) * anchors.max() / 100
        return glconv.concat([anchors - offsets, anchors + offsets], 1).transpose(0, 2, 1) * 8

    x = normal(1, 3, WIDTH)
    assert_matches_reference(glconv.compile(boxes, device=phone), x, tolerance=5e-4)
    sizes = np.diff(glconv.compile(boxes, device=phone)(x)[..., ::2])
    exact = np.diff(glconv.compile(boxes)(x)[..., ::2])
    assert np.abs(sizes - exact).max() < 1e-2 * exact.max()


def test_fed_coordinates_keep_their_fractions(phone):
    text = """main (float[1281] row, float[1280] at, float[1280] flow) => (y) {
        x = Add(at, flow)  left = Floor(x)  index = Cast <to = 7> (left)
        a = Gather(row, index)  part = Sub(x, left)  y = Mul(a, part) }"""
    feeds = normal(WIDTH + 1), COLUMNS, np.full(WIDTH, 0.3, np.float32)
    y = glconv.compile(parse(text), device=phone)(*feeds)
    np.testing.assert_allclose(y, feeds[0][:-1] * 0.3, atol=2e-3)


def test_a_mean_position_keeps_its_fraction(phone):
    model = glconv.compile(lambda x: x @ COLUMNS[:, None], device=phone)
    weights = np.zeros((1, WIDTH), np.float32)
    weights[0, 1200:1202] = 0.75, 0.25
    assert model(weights).item() == 1200.25


HIDDEN = (normal(6, 6) > 0) & ~np.eye(6, dtype=bool)
MASKED = {
    "constant": (lambda scores, _: scores + HIDDEN * -1e9, HIDDEN),
    "fed": (lambda scores, mask: scores + mask, HIDDEN * -1e9),
    "fed as flags": (lambda scores, shown: scores + (1 - shown) * -1e9, ~HIDDEN),
}


@pytest.mark.parametrize("kind", MASKED)
def test_attention_masks_are_no_overflow(phone, kind):
    masked, mask = MASKED[kind]
    model = glconv.compile(
        lambda q, mask: glconv.softmax(masked(q @ q.transpose(0, 2, 1) * 0.3, mask)) @ q,
        device=phone,
    )
    assert_matches_reference(model, normal(2, 6, 5), mask.astype(np.float32))


def test_what_only_a_sigmoid_reads_may_be_of_any_size(phone):
    model = glconv.compile(lambda x: glconv.sigmoid(glconv.max_pool2d(x * 1e6, 2)), device=phone)
    assert_matches_reference(model, normal(1, 3, 6, 8))


def test_a_plain_network_stays_in_half_floats():
    def network(x):
        y = glconv.silu(glconv.conv2d(x, normal(16, 3, 3, 3), normal(16) * 100, padding=1))
        y = glconv.conv2d(y + normal(16, 20, 24), np.ones((16, 16, 3, 3)), padding=1) + y
        return glconv.sigmoid(glconv.conv2d(y, normal(1, 16, 1, 1)))

    plan = glconv.compile(network, shapes=[(1, 3, 20, 24)], device="webgl2-mobile").plan
    assert {layer.result.layout.format for layer in plan.layers} == {FLOAT16}
