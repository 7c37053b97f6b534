"""The shader library's functions, by readback, at the edges where drivers differ."""

import numpy as np
import pytest

import glconv
from glconv.graph import build
from glconv.shader.transcendental import LARGEST_ANGLE
from tests.support import normal

EDGES = np.float32([0, 1, -1, 2, -2, 0.5, -0.5, 3, -3, np.inf, -np.inf, np.nan])


@pytest.fixture(params=["webgl2", "webgl1", "webgpu"])
def run(request, gl_devices):
    def run_function(name, *arrays):
        shapes = [x.shape for x in arrays]
        device = gl_devices(request.param)
        model = glconv.compile(lambda *x: build.apply(name, *x), shapes=shapes, device=device)
        return model(*arrays)

    return run_function


def spread(least, most, seed=0):
    """Numbers of both signs, whose exponents of two lie evenly between these."""
    exponents = np.random.default_rng(seed).uniform(least, most, 3001)
    return np.float32(np.sign(normal(3001, seed=seed)) * 2**exponents)


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_sines_are_accurate_for_large_angles_and_nan_past_them(run, name):
    x = np.concatenate([spread(-20, 25), np.float32([np.inf, np.nan, 2 * LARGEST_ANGLE])])
    y = run(name, x)
    np.testing.assert_allclose(y[:-3], getattr(np, name)(np.float64(x[:-3])), rtol=0, atol=2e-6)
    assert np.isnan(y[-3:]).all()


def test_logarithms_and_powers_are_right_at_their_edges(run):
    x, y = (grid.ravel() for grid in np.meshgrid(EDGES, EDGES))
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(run("log", EDGES), np.log(EDGES), atol=1e-6)
        np.testing.assert_allclose(run("power", x, y), np.power(x, y), rtol=1e-5)


def test_remainders_are_exact(run):
    edges = [grid.ravel() for grid in np.meshgrid(EDGES, EDGES)]
    a = np.concatenate([spread(-20, 70), np.float32([1, 0.5, 2, 3e38]), edges[0]])
    b = np.concatenate([spread(-40, 30, seed=1), np.float32([0.1, 0.1, 0.1, 7]), edges[1]])
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(run("fmod", a, b), np.fmod(a, b))


def test_rounding_to_shorter_floats_is_exact(run):
    ties = np.float32([2049, 2051, 65504, 65519, 65520, 257, 259])
    x = np.concatenate([spread(-30, 20), ties, EDGES])
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(run("round_to_float16", x), x.astype(np.float16))
    bits = x.view(np.uint32)
    nearest = ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)
    np.testing.assert_array_equal(run("round_to_bfloat16", x), nearest)


def test_nans_are_found_and_fractions_cut(run):
    np.testing.assert_array_equal(run("isnan", EDGES), np.isnan(EDGES))
    np.testing.assert_array_equal(run("trunc", EDGES * 1.7), np.trunc(EDGES * 1.7))


@pytest.mark.parametrize("profile", ["webgl2", "webgl1"])
def test_no_test_for_nan_compares_a_value_with_itself(profile):
    """Fast math folds `x != x` to false."""
    plan = glconv.compile(glconv.relu6, shapes=[(4,)], device=profile).plan
    assert ("isnan(a)" if profile == "webgl2" else "notEqual(a * u[0].x, a)") in plan.programs[0]


def test_a_division_in_float32_rounds_as_on_a_cpu(run):
    edges = [grid.ravel() for grid in np.meshgrid(EDGES, EDGES)]
    a = np.concatenate([spread(-30, 30), np.float32([-2.5, 3e38]), edges[0]])
    b = np.concatenate([spread(-30, 30, seed=1), np.float32([5 / 255, 4]), edges[1]])
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(run("divide_in_float32", a, b), a / b)
    np.testing.assert_array_equal(run("round_to_float32", a), a)
