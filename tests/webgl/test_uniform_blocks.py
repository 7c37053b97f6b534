"""Weights in uniform blocks."""

import dataclasses

import numpy as np
import pytest

import glconv
from glconv.testing import assert_matches_reference, validate_shaders
from glconv.webgl.emulation import check_plan
from tests.support import normal, with_uniform_weights


def blocks_of(plan):
    return {step.block for step in plan.passes if step.block}


def two_layers(x):
    hidden = glconv.conv2d(x, normal(40, 3, 3, 3), padding=1, activation="relu")
    return glconv.conv2d(hidden, normal(40, 40, 3, 3), padding=1)


def plan_of(shape, device="webgl2", gpu=True):
    tuning = glconv.Tuning(gpu=gpu)
    return glconv.compile(two_layers, shapes=[shape], device=device, tuning=tuning).plan


@pytest.mark.parametrize(
    ("x", "weight", "options", "block", "unroll"),
    [
        ((2, 7, 13, 30), (10, 7, 3, 3), {"padding": 1}, (1, 1, 1, 2, 4), (1, 3, 1)),
        ((1, 5, 37, 21), (21, 5, 3, 5), {"stride": (2, 1)}, (1, 1, 2, 1, 4), (1, 5, 1)),
        ((3, 18, 9, 14), (15, 6, 2, 3), {"groups": 3, "dilation": 2}, (2, 1, 1, 1, 3), (1, 1, 1)),
        ((2, 30, 11, 19), (22, 30, 1, 1), {}, (1, 1, 2, 2, 2), (4,)),
        ((1, 6, 9, 50), (2, 6, 3, 3), {}, (1, 1, 1, 1, 8), (1, 3, 1)),
        ((2, 9, 70), (13, 9, 3), {"padding": 2}, (1, 1, 2, 4), (3, 1)),
    ],
)
def test_convolutions(gl_devices, x, weight, options, block, unroll):
    x, convolve = normal(*x), getattr(glconv, f"conv{len(x) - 2}d")
    x[-1, -1, 3] = np.nan

    def layer(x):
        return convolve(x, normal(*weight), normal(weight[0]), activation="relu", **options)

    model = with_uniform_weights(layer, x.shape, block, unroll, gl_devices("webgl2"))
    assert_matches_reference(model, x)
    validate_shaders(model.plan)


def test_winograds_products_have_blocks_for_each_point(gl_devices):
    x = normal(2, 49, 17, 23)
    x[1, 48, 3, 7] = np.nan  # the direct sum round it reads the same filter from a texture

    def layer(x):
        return glconv.conv2d(x, normal(50, 49, 3, 3), padding=1)

    model = with_uniform_weights(layer, x.shape, (1, 1, 2, 4, 1), (3, 1, 1), gl_devices("webgl2"))
    assert len(blocks_of(model.plan)) == 6 * 7
    assert_matches_reference(model, x, tolerance=2e-5)


def test_a_filter_may_have_other_readers_too(gl_devices):
    x, weight = normal(2, 14, 5, 9), normal(11, 14, 1, 1)

    def layers(x):
        return glconv.conv2d(x, weight).reshape(2, 11, 1, 5, 9) * weight

    model = with_uniform_weights(layers, x.shape, (1, 1, 2, 1, 4), (2,), gl_devices("webgl2"))
    assert_matches_reference(model, x)


@pytest.mark.parametrize("outputs", [6, 30])
def test_planes_may_span_several_textures(gl_devices, outputs):
    x = normal(1, 5, 4200 // outputs, 70)

    def layer(x):
        return glconv.conv2d(x, normal(outputs, 5, 1, 1))

    device = gl_devices(glconv.PROFILES["webgl2"].derive(max_texture_size=64))
    model = with_uniform_weights(layer, x.shape, (1, 1, 1, 1, 2), (1,), device)
    assert any(step.block and step.part for step in model.plan.passes)
    assert_matches_reference(model, x)


def test_a_large_image_gets_them_unasked(gl_devices):
    x = normal(1, 3, 150, 210)
    model = glconv.compile(two_layers, shapes=[x.shape], device=gl_devices("webgl2"))
    assert len(blocks_of(model.plan)) == 10
    assert_matches_reference(model, x)


def test_other_plans_have_none():
    large = (1, 3, 360, 640)
    assert not blocks_of(plan_of((1, 3, 24, 32)))
    assert not blocks_of(plan_of((1, 3, 90, 130)))  # they would not repay their compilation
    assert not blocks_of(plan_of((1, 3, range(8, 361), 640)))
    assert not blocks_of(plan_of(large, gpu=False))
    for profile in glconv.PROFILES:
        assert bool(blocks_of(plan_of(large, profile))) == (profile == "webgl2")


def test_a_block_past_the_guaranteed_size_is_refused():
    plan = plan_of((1, 3, 360, 640))
    buffer = plan.storage[blocks_of(plan).pop().buffer]
    larger = dataclasses.replace(plan, storage=(dataclasses.replace(buffer, width=1040),))
    with pytest.raises(glconv.LimitError, match="a uniform block of 1040 vectors"):
        check_plan(larger, plan.profile)
