"""Layers share programs and textures, and each still gets its own result."""

import numpy as np
import pytest

import glconv
from glconv.schedule.tuning import Schedule
from tests.support import assert_close, normal

ACTIVATIONS = ["relu", None, "relu6", None, "relu"]


def with_schedule(model, schedule):
    tuning = glconv.Tuning(dict.fromkeys(model.plan.schedules, schedule), gpu=True)
    return model.to(model.device, tuning=tuning)


def programs(passes):
    return len({step.source for step in passes})


@pytest.mark.parametrize("profile", ["webgl2", "webgl2-mobile-f32"])
def test_pointwise_layers_share_a_program_across_widths_and_activations(gl_devices, profile):
    widths = [8, 16, 72, 8 * 130, 24, 16]

    def network(x):
        results = [x]
        for inputs, outputs, activation in zip(widths, widths[1:], ACTIVATIONS, strict=False):
            weight = normal(outputs, inputs, 1, 1) * 3 / inputs**0.5
            results.append(
                glconv.conv2d(results[-1], weight, normal(outputs), activation=activation)
            )
        return results[1:]

    x = normal(2, 8, 5, 7)
    model = glconv.compile(network, shapes=[x.shape], device=gl_devices(profile))
    model = with_schedule(model, Schedule((1, 1, 1, 1, 4), (2,)))
    assert programs(model.plan.passes[1:]) == 1
    assert model.compare(x).ok
    x[0, 1, 2, 3], x[1, 0, 0, 0] = np.nan, np.inf
    assert model.compare(x).ok


def test_a_shared_layer_with_no_activation_keeps_both_infinities(device):
    def network(x):
        first = glconv.conv2d(x, np.ones((8, 1, 1, 1)), groups=8)
        plain = glconv.conv2d(first, np.ones((8, 1, 1, 1)), groups=8)
        return plain, glconv.conv2d(first, np.full((8, 1, 1, 1), 2), groups=8, activation="relu6")

    x = np.resize(np.float32([np.inf, -np.inf, np.nan, -3e38, 2, -1, 7]), (1, 8, 3, 5))
    model = glconv.compile(network, shapes=[x.shape], device=device)
    plain, limited = model(x)
    assert programs(model.plan.passes[1:]) == 1
    np.testing.assert_array_equal(plain, x)
    np.testing.assert_array_equal(limited, 2 * x.clip(0, 3))


def test_windows_share_a_program_whether_or_not_their_blocks_fit_the_image(device):
    def network(x):
        for number in range(6):
            x = glconv.conv2d(x, normal(8, 1, 3, 3, seed=number), groups=8, padding=(1, 0))
        return x

    x = normal(2, 8, 5, 14)  # the rows shrink to 12, 10, 8, 6, 4 and 2
    model = glconv.compile(network, shapes=[x.shape], device=device)
    model = with_schedule(model, Schedule((1, 1, 1, 2), (3, 3)))
    assert programs(model.plan.passes[1:]) == 1
    assert model.compare(x).ok


def test_a_lone_layer_does_no_work_that_its_sizes_make_needless():
    def layer(x):
        return glconv.conv2d(x, normal(64, 128, 1, 1))

    model = glconv.compile(layer, shapes=[(1, 128, 64, 64)])
    (step,) = model.plan.passes
    assert not step.uniforms
    assert not any(word in step.source for word in ("inside", "min_of", "raised_to", "relu_of"))


def test_a_deep_sum_over_few_pixels_is_split_for_a_gpu(gl_device):
    weight, bias, x = normal(37, 2046, 1, 1) / 45, normal(37), normal(2, 2046, 3, 5)

    def layer(x):
        return glconv.conv2d(x, weight, bias, activation="relu6")

    model = glconv.compile(layer, shapes=[x.shape], device=gl_device)
    assert model.compare(x).ok
    assert all(ranked[0].split > 1 for ranked in model.plan.schedules.values())


@pytest.mark.parametrize("profile", ["webgl2", "webgl2-mobile-f32", "webgl1"])
def test_large_convolutions_and_elementwise_layers_take_turns_in_two_textures(gl_devices, profile):
    def network(x):
        for number in range(2):
            x = glconv.conv2d(x, normal(30, x.shape[1], 1, 1, seed=number))
            x = glconv.pad(glconv.tanh(x - glconv.mean(x, (2, 3), True)), (1, 1, 1, 1), "reflect")
            x = glconv.max_pool2d(x, 3, stride=1)
        return glconv.mean(x, 1)

    x = normal(2, 3, 101, 131)
    model = glconv.compile(network, shapes=[x.shape], device=gl_devices(profile))
    assert model.compare(x).ok
    assert sum(texture.nbytes > 10 * x.nbytes for texture in model.plan.textures) == 2


def test_a_large_filter_can_be_convolved_with_and_updated(device):
    def step(x, weight):
        return glconv.conv2d(x, weight), weight * 0.9

    x, weight = normal(1, 770, 2, 3), normal(701, 770, 1, 1)
    assert glconv.compile(step, device=device).compare(x, weight).ok


@pytest.mark.parametrize("shape", [(4, 128, 128), (1, 3, 151, 149), (3, 1, 900, 801)])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int16"])
@pytest.mark.parametrize("is_staged", [False, True])
def test_a_large_array_arrives_whole_however_it_lies_in_memory(
    device, monkeypatch, shape, dtype, is_staged
):
    monkeypatch.setattr(device.runtime, "stages_uploads", is_staged)
    x = (normal(*shape) * 100).astype(dtype)
    for array in x, np.asfortranarray(x), x[..., ::-1]:
        assert_close(glconv.tensor(array, device=device).numpy(), array, 1e-7)
