"""A page reads a run's checks and counts, as Python does."""

import numpy as np
import pytest

import glconv
from glconv.engine.targets import as_profile
from glconv.web import compare_in_browser
from tests.onnx.models import oracle, parse
from tests.onnx.test_suppression import END_TO_END, detector, scene
from tests.support import assert_close


@pytest.mark.parametrize("name", ["webgpu", "webgl2", "webgl1-mobile"])
def test_a_page_gets_the_boxes_that_python_gets(site, tmp_path, name):
    model, feeds = detector(END_TO_END, outputs="y, turned"), scene(1, 2, 30)
    site.export(glconv.compile(model, device=name), tmp_path, sample=scene(1, 2, 30, seed=1))
    found = site.run(
        """const model = await load("net", { gl: context(name) });
        const to = { y: "array", turned: "tensor" };
        const { y, turned } = await model.run({ boxes, scores }, { to });
        const none = await model.run({ boxes, scores: scores.map(() => 0) });
        return {
            declared: model.sizes[0].outputs.map((port) => port.name),
            results: [[y.shape, [...y.data]], [turned.shape, [...(await turned.read())]]],
            none: [none.y.shape, none.y.data.length],
        };""",
        name=name,
        **feeds,
    )
    for (shape, data), expected in zip(found["results"], oracle(model, feeds), strict=True):
        assert_close(np.reshape(data, shape), expected, as_profile(name).tolerance)
    assert (found["declared"], found["none"]) == (["y", "turned"], [[0, 5], 0])
    site.open("net/index.html")
    site.page.get_by_text("The self-check passed").wait_for()


@pytest.mark.parametrize("api", ["webgpu", "webgl"])
def test_a_failed_check_rejects_the_run_and_spares_the_next(site, tmp_path, api):
    model = parse(
        "main (int64[2] x) => (output) { t = Mul(x, a) i = Mod(t, b) output = Gather(table, i) }",
        a=31337,
        b=5,
        table=np.float32([10, 11, 12, 13]),
    )
    site.export(glconv.compile(model), tmp_path)
    large, outside, good = site.run(
        """const model = await load("net");
        return [
            await refusal(model.run({ x: [50257, 0] })),
            await refusal(model.run({ x: [2, 0] }, { to: "tensor" })),
            await values(model.run({ x: [1, 3] })),
        ];"""
    )
    assert "Mod node 'i'" in large and "16,777,215" in large
    assert "an index is outside axis 0" in outside
    assert good == [12, 11]


def test_a_detector_is_compared_in_the_browser(browser):
    report = compare_in_browser(glconv.compile(detector()), scene(1, 2, 30), browser=browser)
    assert report.ok, report
