"""The ends of the half floats' range raise an error if, and only if, an output suffers."""

import numpy as np
import pytest

import glconv
from glconv.graph.build import apply
from glconv.testing import assert_matches_reference
from tests.support import normal

X = abs(normal(1, 3, 8, 10))


@pytest.fixture(params=["webgl2-mobile", "webgl1-mobile", "webgpu-f16"])
def phone(request, gl_devices):
    return gl_devices(request.param)


def stored(x):
    """Makes a layer of `x` end, so that it is stored in half floats."""
    return glconv.max_pool2d(x, 1, stride=(1, 2))


def empty_mask(x):
    return glconv.sigmoid(glconv.conv2d(x, np.ones((1, 3, 3, 3)), -45.0))


HARMLESS = {
    "an empty mask": empty_mask,
    "an empty mask, resized": lambda x: glconv.conv_transpose2d(
        empty_mask(x), np.ones((1, 1, 2, 2)), stride=2
    ),
    "a faint branch": lambda x: stored(x * 1e-6) + stored(x),
}
RUINED = {
    "a peak just over the smallest": lambda x: stored(x * (9e-5 / X.max())) * 1e4,
    "a faint output": lambda x: x * 1e-6,
    "a mask that is magnified": lambda x: stored(empty_mask(x)) * 1e8 + 0.01,
    "an overflow that a comparison hides": lambda x: apply("less", 7e4, stored(x * 1e5)),
    "an overflow that a clip hides": lambda x: glconv.relu6(stored(x * 1e5) * 1e-5),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_harmless_underflow_is_no_error(phone, name):
    model = glconv.compile(HARMLESS[name], device=phone)
    np.testing.assert_allclose(model(X), glconv.compile(HARMLESS[name])(X), rtol=2e-3, atol=1e-4)
    assert_matches_reference(model, X)


@pytest.mark.parametrize("name", RUINED)
def test_a_ruined_output_is_an_error(phone, name):
    with pytest.raises(glconv.PrecisionError, match=r"(over|under)flows"):
        glconv.compile(RUINED[name], device=phone)(X)
    assert_matches_reference(glconv.compile(RUINED[name], device=phone, samples=[X]), X)


def test_subnormals_are_flushed(phone):
    x = np.float32([1, 2**-14, 6e-5, -3e-5])
    assert glconv.multiply(x, np.ones(4), device=phone).tolist() == [1, 2**-14, 0, 0]


def test_many_faint_shares_of_attention_keep_their_weight(phone):
    scores = np.zeros((1, 4000), np.float32)
    scores[0, 0] = 9.7
    model = glconv.compile(lambda x, v: glconv.softmax(x) @ v, device=phone)
    assert model(scores, np.ones((4000, 1))).item() == pytest.approx(1, abs=2e-3)


def test_with_open_sizes_a_run_is_judged_by_its_own_values(phone):
    def network(x):
        return stored(x * 100) * 0.5

    shapes = [(range(1, 3), 3, range(2, 40), range(2, 50))]
    model, large = glconv.compile(network, shapes=shapes, device=phone), abs(normal(2, 3, 39, 49))
    with pytest.raises(glconv.PrecisionError, match="overflows"):
        model(large * 1e3)
    np.testing.assert_allclose(model(X), X[..., ::2] * 50, rtol=2e-3)
    model(large)
    with pytest.raises(glconv.PrecisionError, match="underflows"):
        model(X * 1e-7)
    with pytest.raises(glconv.PrecisionError, match="overflows"):
        model(X * 1e3)
    sampled = glconv.compile(network, shapes=shapes, device=phone, samples=[X * 1e3])
    assert_matches_reference(sampled, large * 1e3)
