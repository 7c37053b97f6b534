"""Models that web developers ship, against their own engines."""

import functools

import pytest

from examples import web_zoo
from tests.frontend.engines import assert_same, on_device
from tests.tfjs import engine as tfjs
from tests.tflite import engine as tflite


@functools.cache
def expected(name):
    path = web_zoo.get_model(name)
    return (tflite if path.suffix == ".tflite" else tfjs).run(path, web_zoo.sample_feeds(name))


@pytest.mark.parametrize("name", web_zoo.MODELS)
def test_a_network_matches_its_engine(name, device):
    actual = on_device(web_zoo.get_model(name), web_zoo.sample_feeds(name), device)
    assert_same(actual, expected(name), 1e-3)
