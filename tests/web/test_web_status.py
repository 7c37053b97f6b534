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


@pytest.fixture
def lookup(site, tmp_path):
    """A page with a model that fails a check for [2, 0], and gives [12, 11] for [1, 3]."""
    model = parse(
        "main (int64[2] x) => (output) { t = Mul(x, a) i = Mod(t, b) output = Gather(table, i) }",
        a=31337,
        b=5,
        table=np.float32([10, 11, 12, 13]),
    )
    site.export(glconv.compile(model), tmp_path / "lookup")
    return site


OUTSIDE = "an index is outside axis 0"
on_both_apis = pytest.mark.parametrize("api", ["webgpu", "webgl"])


@on_both_apis
def test_a_failed_check_rejects_the_run_and_spares_the_next(lookup, api):
    outside, large, good = lookup.run(
        """const model = await load("net");
        const { output } = await model.run({ x: [2, 0] }, { to: "tensor" });
        return [
            await refusal(output.read()),
            await refusal(model.run({ x: [50257, 0] })),
            await values(model.run({ x: [1, 3] })),
        ];"""
    )
    assert "Mod node 'i'" in large and "16,777,215" in large
    assert OUTSIDE in outside and good == [12, 11]


@on_both_apis
def test_a_run_to_a_tensor_goes_on_and_a_later_run_reports_its_fault(lookup, api):
    is_prompt, messages = lookup.run(
        """const model = await load("net"), messages = [];
        const toTensor = (x) => model.run({ x }, { to: "tensor" });
        const warm = await toTensor([1, 3]);
        await warm.output.read();
        warm.output.dispose();
        const running = toTensor([2, 0]);
        let turns = Promise.resolve(false); // No answer of the device comes between microtasks.
        for (let i = 0; i < 100; i++) turns = turns.then((answer) => answer);
        const isPrompt = await Promise.race([running.then(() => true), turns]);
        for (let i = 0; i < 80; i++) {
            await toTensor([1, 3]).then(
                ({ output }) => output.dispose(), (error) => messages.push(error.message));
        }
        return [isPrompt, messages];"""
    )
    (message,) = messages
    assert is_prompt and OUTSIDE in message and "an earlier run" in message


@on_both_apis
def test_a_fault_follows_its_tensor_and_the_last_one_is_not_lost(lookup, tmp_path, api):
    glconv.compile(lambda x: x * 2, shapes=[(2,)]).export(tmp_path / "twice")
    lookup.add(tmp_path / "twice", "twice")
    fed, uncaught = lookup.run(
        """const model = await load("net"), { gl, device } = model, uncaught = [];
        const twice = await (await import("./twice/glconv.js")).load("twice", { gl, device });
        addEventListener("error", (event) => uncaught.push(event.message));
        const { output } = await model.run({ x: [2, 0] }, { to: "tensor" });
        const fed = await refusal(twice.run({ x: output }));
        await model.run({ x: [50257, 0] }, { to: "tensor" });
        await event(window, "error");
        return [fed, uncaught];"""
    )
    assert OUTSIDE in fed and len(uncaught) == 1 and "16,777,215" in uncaught[0]


def test_a_detector_is_compared_in_the_browser(browser):
    report = compare_in_browser(glconv.compile(detector()), scene(1, 2, 30), browser=browser)
    assert report.ok, report
