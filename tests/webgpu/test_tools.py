"""The commands, the displays and the test helpers take WebGPU as they take WebGL."""

import numpy as np

import glconv
from glconv import display
from tests.cli.conftest import cli  # noqa: F401 - a fixture
from tests.support import assert_close, normal

X, WEIGHT = normal(1, 6, 9, 7), normal(5, 6, 3, 3)
WEBGPU = ("--profile", "webgpu")


def test_info_shows_its_driver_and_its_limits(cli, device):  # noqa: F811
    assert cli.json("info", *WEBGPU)["driver"]["backend"] == device.backend
    both = cli("info", "--profile", "all,webgpu").stdout
    assert "workgroup bytes" in both and "draw buffers" in both


def test_show_prints_wgsl_and_bench_tunes(cli):  # noqa: F811
    assert "@compute" in cli("show", "net.onnx", "x.npy", *WEBGPU, "--pass", 0).stdout
    cli("bench", "net.onnx", "x.npy", *WEBGPU, "--tune", "tuning.json")
    assert (
        "agrees" in cli("compare", "net.onnx", "x.npy", *WEBGPU, "--tuning", "tuning.json").stdout
    )


def test_the_displays(device):
    model = glconv.compile(lambda x: glconv.conv2d(x, WEIGHT), shapes=[X.shape], device=device)
    y = model(glconv.tensor(X, device=device))
    assert "buffers" in model.plan._repr_html_() and "buffers" in y.layout._repr_html_()
    assert "workgroup_size" in model.plan.passes[0]._repr_html_()
    assert display.packing(y).png() and display.texture(y).png()
    assert_close(display.snapshots(model, X)[-1].numpy().reshape(y.shape), y.numpy())
    under_the_window = np.zeros(X.shape, bool)
    under_the_window[:, :, 2:5, 3:6] = True
    np.testing.assert_array_equal(display.footprint(model, (0, 0, 2, 3)).fetched, under_the_window)


def test_the_test_helpers(device):
    assert glconv.testing.compare("conv2d", "webgpu", shapes=[X.shape, WEIGHT.shape]).ok
    plan = glconv.compile(glconv.relu, shapes=[X.shape], device=device).plan
    assert glconv.testing.validate_shaders(plan) is None
