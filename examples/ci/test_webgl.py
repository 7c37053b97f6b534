"""Tests to copy into a project that ships a network to browsers.

glconv's pytest plugin runs each test that takes `gl_device` once for each profile.
`pytest --gl-profile webgl1-mobile` picks one.
"""

import numpy as np
import pytest

import glconv

generator = np.random.default_rng(0)
FEATURES = generator.normal(0, 0.2, (16, 3, 3, 3))
CLASSES = generator.normal(0, 0.2, (10, 16))
TEXTURE_BUDGET = 64 * 2**20


def network(image):
    features = glconv.conv2d(image, FEATURES, stride=2, padding="same", activation="relu")
    return glconv.linear(glconv.flatten(glconv.adaptive_avg_pool2d(features, 1), 1), CLASSES)


@pytest.fixture
def image():
    """Use a real input here: whether half floats overflow depends on the values."""
    return np.random.default_rng(1).random((1, 3, 64, 64), np.float32)


@pytest.fixture
def model(gl_device, image):
    """For your own network, put the path of its ONNX file in place of `network`."""
    return glconv.compile(network, shapes=[image.shape], device=gl_device, samples=[image])


def test_every_layer_matches_the_reference(model, image, assert_matches_reference):
    assert_matches_reference(model, image)


def test_the_top_class_is_that_of_a_desktop(model, image, gl_devices):
    desktop = model.to(gl_devices("webgl2"))
    assert model(image).argmax() == desktop(image).argmax()


def test_textures_fit_the_budget(model):
    assert model.plan.texture_bytes <= TEXTURE_BUDGET
