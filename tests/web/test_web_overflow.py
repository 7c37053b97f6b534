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
    assert_close(after, model.run(["output"], {"x": X})[0].ravel(), 2e-3)


@pytest.mark.parametrize("name", ["scaled back", "compared"])
def test_an_overflow_on_a_canvas_fails_a_later_run_with_no_readback(site, tmp_path, name):
    site.export(glconv.compile(NETWORKS[name], shapes=[SHAPE], device=PHONES[0]), tmp_path)
    messages = site.run(
        """const model = await load("net"), messages = [];
        model.gl.readPixels = () => { throw new Error("a readback"); };
        for (const frame of [x, x, spike, ...Array(60).fill(x)]) {
            await model.run({ x: frame }, { to: "canvas" }).catch((e) => messages.push(e.message));
            await new Promise((done) => setTimeout(done, messages.length ? 0 : 50));
        }
        return messages;""",
        spike=SPIKE,
    )
    assert len(messages) == 1 and "an earlier run" in messages[0]


@pytest.mark.parametrize("phone", PHONES)
def test_a_tensor_that_overflowed_cannot_be_read(site, tmp_path, phone):
    site.export(glconv.compile(NETWORKS["scaled back"], shapes=[SHAPE], device=phone), tmp_path)
    script = """const { output } = await (await load("net")).run({ x }, { to: "tensor" });
        return output.read().then(() => "", (error) => error.message);"""
    assert "overflowed" in site.run(script, x=SPIKE) and not site.run(script)


@pytest.mark.parametrize("phone", PHONES)
def test_an_empty_mask_passes_the_self_check(site, tmp_path, phone):
    def mask(x):
        return glconv.sigmoid(glconv.conv2d(x, np.ones((1, 3, 3, 3)), -45.0))

    site.export(glconv.compile(mask, shapes=[SHAPE], device=phone), tmp_path)
    assert "self-check passed" in verdict(site)


def test_float32_profiles_pay_for_no_scans(bundle):
    profiles = manifest_of(bundle)["profiles"]
    assert {p["name"] for p in profiles if "overflow" in p["variants"][0]} == set(PHONES)
