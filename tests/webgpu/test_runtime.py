"""Dispatches wait in batches, and none may be lost, repeated or overtaken."""

import numpy as np
import pytest

import glconv
from tests.support import normal
from tests.target.test_interrupts import interrupt_everywhere

pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")


@pytest.fixture
def own_device(pytestconfig):
    with glconv.Device("webgpu", index=pytestconfig.getoption("gl_index")) as device:
        yield device


def test_an_upload_does_not_overtake_the_readers_of_a_reused_buffer(device):
    total = glconv.tensor(np.zeros((2, 3, 5), np.float32), device=device)
    for number in range(100):
        total = total + glconv.tensor(np.full((2, 3, 5), number, np.float32), device=device)
    np.testing.assert_array_equal(total.numpy(), 4950)


def test_freeing_spare_buffers_loses_no_waiting_work(own_device):
    x = normal(2, 3, 5)
    y = glconv.relu(glconv.tensor(x, device=own_device) * 2)
    own_device.stats()
    np.testing.assert_array_equal(y.numpy(), np.maximum(2 * x, 0))


def test_a_thousand_runs_leave_nothing_behind(own_device):
    weight = normal(5, 3, 3, 3)
    model = glconv.compile(lambda x: glconv.conv2d(x, weight), device=own_device)
    x = normal(1, 3, 6, 7)
    wanted, held = model(x), own_device.stats()[:3]
    for _ in range(1000):
        y = model(x)
    np.testing.assert_array_equal(y, wanted)
    assert own_device.stats()[:3] == held


def test_ctrl_c_neither_drops_nor_repeats_earlier_work(own_device):
    add_one = glconv.compile(lambda x: x + 1, shapes=[(3, 5)], device=own_device)
    state, steps = glconv.tensor(np.zeros((3, 5), np.float32), device=own_device), 0
    add_one(add_one(state)).numpy()
    for _ in interrupt_everywhere(lambda: add_one(state).numpy()):  # noqa: B023
        np.testing.assert_array_equal(state.numpy(), steps)
        state, steps = add_one(add_one(add_one(state))), steps + 3


USES = {
    "a run": lambda model, x: model(x).numpy(),
    "an upload": lambda model, x: model(normal(3, 5)),
    "a readback": lambda model, x: x.numpy(),
    "a new program": lambda model, x: glconv.tanh(x).numpy(),
    "a wait": lambda model, x: x.device.finish(),
}


@pytest.mark.parametrize("use", USES)
def test_a_lost_device_says_so(own_device, use):
    model = glconv.compile(lambda x: x + 1, device=own_device)
    x = glconv.tensor(normal(3, 5), device=own_device)
    model(x).numpy()
    own_device.runtime.device.destroy()
    with pytest.raises(glconv.DeviceError, match="is lost"):
        USES[use](model, x)


def test_a_tensor_of_another_api_must_be_moved(device):
    here, there = (glconv.tensor(normal(3, 5), device=name) for name in (device, "webgl2"))
    model = glconv.compile(glconv.relu, device=device)
    for call in (
        lambda: here + there,
        lambda: there + here,
        lambda: glconv.relu(here, device="webgl2"),
        lambda: model(there),
    ):
        with pytest.raises(glconv.ArgumentError, match="move it"):
            call()
