"""The profile webgpu-f16. tests/webgl/test_half_floats.py tries the ends of its range too."""

import numpy as np
import pytest

import glconv
from glconv.engine.targets import as_profile, check_plan
from tests.support import check, normal
from tests.webgpu.test_limits import SHAPE, SMALL, network

WEIGHT = normal(70, 53, 3, 3) / 20
X = normal(2, 53, 9, 14)


@pytest.fixture
def device(gl_devices):
    return gl_devices("webgpu-f16")


def two_layers(x, second=WEIGHT):
    return glconv.conv2d(x, WEIGHT, normal(70), stride=2), glconv.conv2d(x, second, stride=2)


def half_weights(plan):
    return [x.origin.layout.is_half for x in plan.storage if x.origin and x.data.size > 1000]


def test_results_and_large_weights_take_half_the_memory(device):
    def own_bytes(plan):
        return plan.texture_bytes - plan.inputs[0].layout.nbytes

    model = glconv.compile(two_layers, device=device)
    report = model.compare(X)
    assert report.ok and 1e-4 < report.max_error < 2e-3
    whole = model.to("webgpu").variant([X.shape]).plan
    assert own_bytes(model.plan) < 0.51 * own_bytes(whole)
    with pytest.raises(glconv.LimitError, match="half floats"):
        check_plan(model.plan, glconv.WEBGPU)


@pytest.mark.parametrize("factor", [1e-5, 1e7])
def test_weights_with_a_channel_out_of_range_stay_in_float32(device, factor):
    weight = WEIGHT.copy()
    weight[3] *= factor
    model = glconv.compile(lambda x: two_layers(x, weight), device=device, shapes=[X.shape])
    assert half_weights(model.plan) == [True, False]


def test_sums_are_in_float32(device):
    x = np.ones((3, 5000), np.float32)  # a sum in half floats would stop at 2,048
    assert (glconv.matmul(x, x.T, device=device) == 5000).all()


def test_every_device_stores_the_nearest_half_float(device):
    x = normal(3, 1001) * 100
    stored = glconv.multiply(glconv.tensor(x, device=device), 1.0)
    assert stored.texels().dtype == np.float16
    assert np.mean(stored.numpy() == x.astype(np.float16)) > 0.999


def test_an_overflow_names_its_layer_and_its_size(device):
    x = np.ones((1, 3, 300, 301), np.float32)
    x[0, 2, 299, 300] = 100
    with pytest.raises(glconv.PrecisionError, match=r"overflows half floats: it reaches 100,000"):
        glconv.multiply(x, 1000, device=device)


def test_split_tensors_are_right(gl_devices):
    model = glconv.compile(network, device=gl_devices(SMALL.derive(half_floats=True)))
    assert model.compare(normal(*SHAPE)).ok
    assert max(step.layout.parts for step in model.plan.passes) > 1


def test_a_large_array_travels_in_float32(device):
    check(device, "max_pool2d", normal(2, 7, 150, 161), 2, stride=1)


def test_an_adapter_without_half_floats_is_named(monkeypatch):
    monkeypatch.setattr(type(as_profile("webgpu-f16")), "features", ["shader-f8"])
    with pytest.raises(glconv.DeviceError, match="lacks shader-f8"):
        glconv.Device("webgpu-f16")


def test_kernels_with_workgroup_memory_are_right(device):
    def network(x):
        y = glconv.conv2d(x, normal(22, 10, 1, 1), activation="relu")
        y = glconv.conv2d(y, normal(22, 1, 3, 3) / 9, groups=22, padding=1)
        tokens = glconv.reshape(y - glconv.mean(y, (2, 3), keepdim=True), (2, 22, -1))
        scores = tokens @ glconv.transpose(tokens, (0, 2, 1))
        return glconv.softmax(scores / 50) @ tokens

    report = glconv.compile(network, device=device).compare(normal(2, 10, 13, 9))
    assert report.ok and report.max_error < 3e-3, report


def test_a_tiled_product_is_right(device):
    def network(x):
        return glconv.conv2d(glconv.max_pool2d(x, 2), normal(130, 141, 1, 1) / 12)

    x = normal(2, 141, 18, 14)
    model = glconv.compile(network, shapes=[x.shape], device=device)
    plan = model.variant().plan
    job = plan.passes[-1].job
    tiled = next(schedule for schedule in plan.schedules[job] if "tile" in str(schedule))
    model = model.to(device, tuning=glconv.Tuning({job: tiled}))
    assert model.compare(x).max_error < 2e-3
