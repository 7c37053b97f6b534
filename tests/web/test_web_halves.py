"""webgpu-f16 in a page. Firefox's software driver has `shader-f16`, and Chromium's lacks it."""

import numpy as np
import pytest

import glconv
from glconv.graph.build import apply
from glconv.web import compare_in_browser
from tests.browsers import add_folder
from tests.support import assert_close, normal

WEIGHT = normal(70, 53, 3, 3) / 20
X = normal(1, 53, 9, 14)
PRELUDE = """const { load } = await import("./net/glconv.js");
    const model = await load("net");
    const refusal = (running) => running.then(() => "", (error) => error.message);"""


def network(x):
    y = glconv.conv2d(x, WEIGHT, normal(70), stride=2)
    return {"output": y, "signs": apply("less", 0, glconv.max_pool2d(y, 2))}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    model = glconv.compile(network, shapes=[X.shape])
    return model.export(tmp_path_factory.mktemp("f16"), profiles=["webgpu", "webgpu-f16"]).folder


@pytest.fixture
def profile_name():
    return "webgpu"


def run(tab, folder, script):
    add_folder(tab, folder, "net")
    return tab.evaluate(f"async (x) => {{ {PRELUDE} {script} }}", X.ravel().tolist())


@pytest.mark.parametrize(("engine", "wanted"), [("firefox", "webgpu-f16"), ("chromium", "webgpu")])
def test_a_page_takes_half_floats_if_it_can_and_gets_what_python_does(tab, folder, wanted):
    script = "return [model.profile, [...(await model.run({ x })).output.data]];"
    profile, values = run(tab, folder, script)
    assert profile == wanted
    expected = glconv.compile(network, device=wanted).run(["output"], {"x": X})[0].ravel()
    assert_close(values, expected, 1e-3)
    assert np.mean(np.isclose(values, expected, rtol=1e-5, atol=1e-5)) > 0.9


@pytest.mark.parametrize("engine", ["firefox"])
def test_an_overflow_is_never_silent(tab, folder):
    script = """const huge = x.map((value) => value * 1e5);
        const toArray = await refusal(model.run({ x: huge }));
        const { signs } = await model.run({ x: huge }, { to: "tensor" });
        return [toArray, await refusal(signs.read()), await refusal(model.run({ x }))];"""
    to_array, to_tensor, after = run(tab, folder, script)
    assert "overflowed half floats" in to_array and "overflowed" in to_tensor and not after


@pytest.mark.parametrize("engine", ["chromium"])
def test_a_page_without_half_floats_says_what_it_needs(tab, folder):
    script = 'return refusal(load("net", { profile: "webgpu-f16" }));'
    assert "shader-f16" in run(tab, folder, script)


@pytest.mark.parametrize("engine", ["firefox"])
def test_an_image_goes_in_and_a_picture_comes_out(tab, tmp_path):
    model = glconv.compile(lambda x: 1 - x, shapes=[(1, 3, 5, 6)], device="webgpu-f16")
    script = """const bytes = Uint8ClampedArray.from(Array(120), (_, i) => i % 4 < 3 ? i : 255);
        const image = new ImageData(bytes, 6, 5);
        const { output } = await model.run({ x: image });
        const texture = (await model.run({ x: image }, { to: "texture" })).output;
        const again = await model.run({ x: texture });
        return [[...output.data], [...again.output.data]];"""
    once, twice = run(tab, model.export(tmp_path).folder, script)
    colours = np.arange(120).reshape(30, 4).T[:3].ravel() / 255
    assert_close(once, 1 - colours, 1e-3)
    assert_close(twice, colours, 2e-3)


@pytest.mark.parametrize("engine", ["firefox"])
def test_an_overflow_at_a_large_size_does_not_fail_a_smaller_run(tab, tmp_path):
    shapes = [(1, 3, range(2, 20), range(2, 30))]
    model = glconv.compile(lambda x: x * 100, shapes=shapes, device="webgpu-f16")
    script = """const filled = (value, h, w) =>
            model.run({ x: { data: Array(3 * h * w).fill(value), shape: [1, 3, h, w] } });
        const messages = [];
        for (const feed of [[1e3, 19, 29], [1, 5, 7], [1e3, 5, 7]]) {
            messages.push(await refusal(filled(...feed)));
        }
        return messages;"""
    large, small, small_again = run(tab, model.export(tmp_path).folder, script)
    assert "overflowed" in large and not small and "overflowed" in small_again


def test_each_layer_agrees_in_a_browser():
    report = compare_in_browser(glconv.compile(network, device="webgpu-f16"), X, browser="firefox")
    assert report.ok and report.max_error < 2e-3, report
