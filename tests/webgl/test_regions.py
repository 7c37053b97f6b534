"""No draw is long enough for a phone's watchdog, or asks for a viewport that it may lack."""

import numpy as np
import pytest

import glconv
from glconv.webgl import regions
from tests.support import normal


def convolution(shape, device):
    weight = normal(shape[1], shape[1], 3, 3)
    return glconv.compile(
        lambda x: glconv.conv2d(x, weight, padding=1), shapes=[shape], device=device
    )


@pytest.mark.parametrize("profile", glconv.PROFILES.values(), ids=glconv.PROFILES)
def test_the_draws_of_a_1080p_layer_are_short_and_small(profile):
    plan = convolution((1, 32, 1080, 1920), profile).variant().plan
    assert sum(step.work for step in plan.passes) > 4 * regions.MAX_FETCHES
    assert max(step.work for step in plan.passes) <= regions.MAX_FETCHES
    assert max(side for step in plan.passes for side in step.region[2:]) <= regions.MAX_SIDE


def test_divided_draws_cover_each_pixel_once():
    covered = np.zeros((2100, 1500), int)
    for x, y, width, height in regions.bounded_boxes((4, 2, 1493, 2095), 900, 4096):
        covered[y : y + height, x : x + width] += 1
    assert (covered[2:2097, 4:1497] == 1).all()
    assert covered.sum() == 1493 * 2095


@pytest.mark.parametrize("profile", glconv.PROFILES)
def test_a_layer_that_is_divided_has_no_seams(gl_devices, profile, monkeypatch):
    shape = (2, 10, 41, 37)
    whole = len(convolution(shape, profile).variant().plan.passes)
    monkeypatch.setattr(regions, "MAX_FETCHES", 20_000)
    model = convolution(shape, gl_devices(profile))
    assert len(model.variant().plan.passes) > 4 * whole
    assert model.compare(normal(*shape)).ok
