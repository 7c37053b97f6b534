"""Models that web developers ship, against their own engines."""

import functools
import itertools

import pytest

import glconv
from examples import web_zoo
from tests.frontend.engines import assert_same, on_device
from tests.tfjs import engine as tfjs
from tests.tflite import engine as tflite


@functools.cache
def expected(name):
    path = web_zoo.get_model(name)
    return (tflite if path.suffix == ".tflite" else tfjs).run(path, web_zoo.sample_feeds(name))


@pytest.mark.parametrize("name", web_zoo.MODELS)
@pytest.mark.long(but="selfie|face|upscaler")
def test_a_network_matches_its_engine(name, device):
    actual = on_device(web_zoo.get_model(name), web_zoo.sample_feeds(name), device)
    assert_same(actual, expected(name), 1e-3)


@pytest.mark.long
def test_a_sample_brings_a_network_within_the_tolerance_of_half_floats(gl_devices):
    names, profiles = ["movenet", "selfie"], ["webgl2-mobile", "webgpu-f16"]
    for name, profile in itertools.product(names, profiles):
        feeds = web_zoo.sample_feeds(name)
        model = glconv.compile(web_zoo.get_model(name), device=gl_devices(profile), samples=[feeds])
        report = model.compare(feeds)
        assert report.ok, report
        assert sum(layer.result.layout.is_half for layer in model.plan.layers) > 10
