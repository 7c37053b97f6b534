"""On half floats a page gives the right result or an error, whatever it is fed."""

import numpy as np
import pytest

import glconv
from glconv.graph.build import apply
from tests.support import assert_close
from tests.web.site import SHAPE, X, manifest_of
from tests.web.test_web_pages import verdict
from tests.webgl.test_half_floats import stored

PHONES = ["webgl2-mobile", "webgl1-mobile"]
SPIKE = np.where(np.arange(X.size) == 204, 1e3, X.ravel())
NETWORKS = {
    "scaled back": lambda x: stored(x * 100) * 0.01,
    "clipped": lambda x: glconv.relu6(stored(x * -100) * -1e-5),
    "compared": lambda x: stored(stored(apply("less", 7e4, stored(x * 100)) + 1)),
    "beside others": lambda x: {
        "other": apply("less", 0, stored(x)),
        "output": glconv.mean(stored(stored(x * 100)), (2, 3)),
    },
}


@pytest.mark.parametrize("phone", PHONES)
@pytest.mark.parametrize("name", NETWORKS)
def test_an_overflow_fails_its_own_run_and_no_other(site, tmp_path, phone, name):
    model = glconv.compile(NETWORKS[name], shapes=[SHAPE], device=phone)
    site.export(model, tmp_path)
    message, after = site.run(
        """const model = await load("net");
        const message = await model.run({ x: spike }).then(() => "", (error) => error.message);
        return [message, await values(model.run({ x }))];""",
        spike=SPIKE,
    )
    assert "overflowed half floats" in message and "samples=" in message
    assert_close(after, model.to("webgl2").run(["output"], {"x": X})[0].ravel(), 2e-3)


@pytest.mark.parametrize("name", ["scaled back", "compared"])
def test_an_overflow_on_a_canvas_fails_a_later_run_with_no_readback(site, tmp_path, name):
    site.export(glconv.compile(NETWORKS[name], shapes=[SHAPE], device=PHONES[0]), tmp_path)
    messages = site.run(
        """const model = await load("net"), messages = [];
        model.gl.readPixels = () => { throw new Error("a readback"); };
        for (const frame of [x, x, spike, ...Array(13).fill(x)]) {
            await model.run({ x: frame }, { to: "canvas" }).catch((e) => messages.push(e.message));
            await new Promise((done) => setTimeout(done, messages.length ? 0 : 300));
        }
        return messages;""",
        spike=SPIKE,
    )
    assert len(messages) == 1 and "an earlier run" in messages[0]


def test_an_overflow_in_the_last_run_is_an_uncaught_error(site, tmp_path):
    site.export(glconv.compile(NETWORKS["compared"], shapes=[SHAPE], device=PHONES[0]), tmp_path)
    message = site.run(
        """await (await load("net")).run({ x }, { to: "canvas" });
        return new Promise((done) => {
            addEventListener("error", (event) => { event.preventDefault(); done(event.message); });
            setTimeout(done, 30_000, "no error");
        });""",
        x=SPIKE,
    )
    assert "overflowed half floats" in message


@pytest.mark.parametrize("to", ["canvas", "texture", "tensor"])
def test_on_webgl1_an_overflow_fails_its_own_run_wherever_it_goes(site, tmp_path, to):
    site.export(glconv.compile(NETWORKS["compared"], shapes=[SHAPE], device=PHONES[1]), tmp_path)
    before, message, after = site.run(
        """const model = await load("net");
        const attempt = (x) => model.run({ x }, { to }).then(() => "", (error) => error.message);
        return Promise.all([x, spike, x].map(attempt));""",
        spike=SPIKE,
        to=to,
    )
    assert "overflowed half floats" in message and not before and not after


def test_an_overflow_is_noticed_however_far_the_device_is_behind(site, tmp_path):
    site.export(glconv.compile(NETWORKS["compared"], shapes=[SHAPE], device=PHONES[0]), tmp_path)
    messages = site.run(
        """const model = await load("net");
        const attempt = (x) => model.run({ x }, { to: "canvas" }).then(() => "", (e) => e.message);
        return Promise.all([...Array(20).fill(x), spike].map(attempt));""",
        spike=SPIKE,
    )
    assert "overflowed half floats" in messages.pop() and not any(messages)


@pytest.mark.parametrize("phone", PHONES)
def test_an_overflow_fails_a_photo_of_any_size_on_its_way_to_the_canvas(site, tmp_path, phone):
    model = glconv.compile(NETWORKS["scaled back"], device=phone)
    site.export(model, tmp_path, max_size=SHAPE[2:], sample=X)
    script = """const model = await load("net");
        return refusal(model.run({ x: { data: x, shape } }, { to: "canvas" }));"""
    assert "overflowed half floats" in site.run(script, x=SPIKE, shape=SHAPE)
    assert site.run(script, shape=SHAPE) == "no refusal"


def test_a_tensor_that_overflowed_cannot_be_read(site, tmp_path):
    model = glconv.compile(NETWORKS["scaled back"], shapes=[SHAPE], device=PHONES[0])
    site.export(model, tmp_path)
    script = """const { output } = await (await load("net")).run({ x }, { to: "tensor" });
        return output.read().then(() => "", (error) => error.message);"""
    assert "overflowed" in site.run(script, x=SPIKE) and not site.run(script)


@pytest.mark.parametrize("phone", PHONES)
def test_an_empty_mask_does_not_fail_the_self_check(site, tmp_path, phone):
    def mask(x):
        return glconv.sigmoid(glconv.conv2d(x, np.ones((1, 3, 3, 3)), -45.0))

    site.export(glconv.compile(mask, shapes=[SHAPE], device=phone), tmp_path)
    assert "self-check is inconclusive" in verdict(site)


def test_float32_profiles_pay_for_no_scans(bundle):
    profiles = manifest_of(bundle)["profiles"]
    assert {p["name"] for p in profiles if "overflow" in p["variants"][0]} == set(PHONES)
