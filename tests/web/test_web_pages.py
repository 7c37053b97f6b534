"""The demo page and the capability page, driven as a user would."""

import io
import json

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import glconv
from glconv.web import CAPABILITY_PAGE, compare_in_browser
from tests.support import assert_close
from tests.tflite import models as tflite
from tests.web.site import SHAPE, X, expected, manifest_of, on_every_profile, picture_network

expect.set_options(timeout=120_000)

RED = (255, 0, 0)


def verdict(site, query=""):
    site.open(f"net/index.html{query}")
    expect(site.page.locator("#progress")).to_be_hidden()
    return site.page.locator("#verdict").inner_text()


def choose_image(site, name="red.png"):
    Image.new("RGB", (40, 30), RED).save(file := io.BytesIO(), "PNG")
    upload = {"name": name, "mimeType": "image/png", "buffer": file.getvalue()}
    site.page.locator("#file").set_input_files(upload)


@on_every_profile
def test_the_self_check_passes_on_each_profile(site, profile):
    assert "self-check passed" in verdict(site, f"?profile={profile.name}")
    assert f"Profile\t{profile.name}\n" in site.page.locator("#facts").inner_text()


@pytest.mark.parametrize("wrong", [1e3, np.nan])
def test_the_self_check_fails_on_a_wrong_number(site, bundle, wrong):
    name = f"net/{manifest_of(bundle)['sample']['name']}"
    site.files[name] = site.files[name][:-4] + np.float32(wrong).tobytes()
    site.files["net/model.json"] = json.dumps({**manifest_of(bundle), "files": {}}).encode()
    assert "self-check failed" in verdict(site)


def test_the_demo_shows_why_a_bundle_does_not_load(site, bundle):
    site.files["net/model.json"] = json.dumps({**manifest_of(bundle), "glconv": 7}).encode()
    assert "format version 7" in verdict(site)


def demo_for(site, folder, network, shapes, **options):
    """Open the demo page of `network`, and give it a red photo."""
    site.export(glconv.compile(network, shapes=shapes), folder, **options)
    assert "self-check passed" in verdict(site)
    choose_image(site)
    expect(site.page.locator("#results img")).to_be_visible()
    return site.page.locator("#results")


def drawn(site):
    script = "canvas => [...canvas.getContext('2d').getImageData(0, 0, 14, 10).data]"
    return np.reshape(site.page.locator("#results canvas").evaluate(script), (10, 14, 4))[..., :3]


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (2, -1), (255, 0)])
def test_the_demo_draws_a_picture_in_its_range(site, tmp_path, scale, shift):
    tint = np.float32([0, 0.2, 0.6]).reshape(3, 1, 1)
    results = demo_for(site, tmp_path, lambda x: (x + tint) * scale + shift, [SHAPE])
    assert f"Black is {shift}, and white is {scale + shift}." in results.inner_text()
    assert np.abs(drawn(site) - [255, 51, 153]).max() <= 1


def test_the_demo_names_classes_and_feeds_other_inputs_from_the_sample(site, tmp_path):
    def network(x, gain):
        return glconv.mean(x, (2, 3)) * gain

    options = {"labels": ["<b>red</b>", "green", "blue"], "sample": (X, np.float32([2.5]))}
    results = demo_for(site, tmp_path, network, [SHAPE, (1,)], **options)
    first = results.locator("li").first.inner_text().split()
    assert first == ["<b>red</b>", f"{np.exp(2.5) / (np.exp(2.5) + 2):.1%}"]


def test_the_demo_colours_a_class_map(site, tmp_path):
    left = np.zeros((1, 5, 10, 14), np.float32)
    left[0, 4, :, :7] = 2

    def network(x):
        return glconv.concat([x, np.zeros((1, 2, 10, 14))], 1) + left

    results = demo_for(site, tmp_path, network, [SHAPE], labels=list("abcde"))
    assert sorted(results.locator("li").all_inner_texts()) == ["a: 50.0%", "e: 50.0%"]
    assert np.abs(drawn(site)[0, 0] - drawn(site)[0, -1]).max() > 50


def test_the_demo_tells_a_picture_from_scores_and_a_table_and_keeps_its_bars(site, tmp_path):
    def network(x):
        return {"scores": glconv.mean(x, (2, 3)), "picture": x * 1, "table": x.reshape(1, 210, 2)}

    results = demo_for(site, tmp_path, network, [SHAPE], labels=list("rgb"), fit="contain", fill=1)
    assert drawn(site)[0, 0].tolist() == list(RED) and drawn(site)[0, -1].tolist() == [255] * 3
    assert "2 values from 0 to 1" in results.inner_text()


def test_the_demo_shows_the_numbers_of_an_output_whose_kind_it_does_not_know(site, tmp_path):
    def network(x):
        red = glconv.mean(x[:, 0], (1, 2))
        return {
            "anchors": red * np.linspace(-5, 2.5, 896).reshape(1, 896, 1),
            "keypoints": red * np.arange(51).reshape(1, 1, 17, 3) / 100,
            "embedding": red * np.ones((1, 100, 92)),
        }

    results = demo_for(site, tmp_path, network, [SHAPE])
    assert "%" not in results.inner_text() and not results.locator("canvas").count()
    assert results.locator("li").first.inner_text().split() == ["#895", "2.5"]
    assert results.locator("tr").last.inner_text().split() == ["0.48", "0.49", "0.5"]
    assert "40 × 30, which the model saw at 14 × 10." in results.inner_text()  # noqa: RUF001


def test_the_demo_shows_quantised_probabilities_through_their_scale(site, tmp_path):
    builder = tflite.Builder()
    x = builder.input(np.zeros((1, 10, 14, 3), "f4"))
    colour = builder.op("MEAN", [x, [1, 2]], shape=(1, 3))
    scores = builder.op("SOFTMAX", [colour], tflite.options("Softmax", beta=1), shape=(1, 3))
    y = builder.op("QUANTIZE", [scores], dtype="i1", shape=(1, 3), steps=(1 / 256, -128))
    results = demo_for(site, tmp_path, builder.finish(y), None, labels=list("rgb"))
    steps = round(256 * np.e / (np.e + 2))
    assert results.locator("li").first.inner_text().split() == ["r", f"{steps / 256:.1%}"]


def test_the_demo_draws_a_detectors_objects(site, tmp_path):
    def network(x):
        red = glconv.mean(x[:, 0], (1, 2))
        logits = red * np.log([[[1, 8, 1], [1, 1, 8]]])
        return {"logits": logits, "pred_boxes": red * np.float32([[[0.5, 0.25, 0.5, 0.3]] * 2])}

    results = demo_for(site, tmp_path, network, [SHAPE], labels=["cat", "dog"])
    assert results.locator(".legend li").all_inner_texts() == ["dog: 80.0%"]
    script = "canvas => [...canvas.getContext('2d').getImageData(0, 192, 1024, 1).data]"
    row = np.reshape(results.locator("canvas").evaluate(script), (1024, 4))
    edges = np.flatnonzero(row[:, 1] > 10)
    np.testing.assert_allclose([edges.min(), edges.max()], [256, 768], atol=5)


def test_on_a_phone_the_result_comes_into_view(site, tmp_path):
    before = site.page.viewport_size
    site.page.set_viewport_size({"width": 360, "height": 640})
    try:
        results = demo_for(site, tmp_path, lambda x: x * 1, [SHAPE])
        expect(results.locator("canvas")).to_be_in_viewport(ratio=0.99, timeout=5000)
    finally:
        site.page.set_viewport_size(before)


def test_a_missing_script_is_named_and_only_a_file_is_sent_to_a_server(site, bundle):
    del site.files["net/glconv.js"]
    assert "demo.js or glconv.js did not load" in verdict(site)
    with site.page.context.browser.new_page() as page:
        page.goto((bundle / "index.html").as_uri())
        expect(page.locator("#verdict")).to_contain_text("only from a server")


def test_a_photo_that_is_still_running_does_not_lend_its_result_to_the_next(site, tmp_path):
    demo_for(site, tmp_path, lambda x: x * 1, [SHAPE])
    site.page.evaluate(
        """async () => {
        const input = document.getElementById("file"), choices = [];
        for (const [colour, side] of [["lime", 4000], ["blue", 8]]) {
            const pen = new OffscreenCanvas(side, side).getContext("2d"), list = new DataTransfer();
            pen.fillStyle = colour;
            pen.fillRect(0, 0, side, side);
            list.items.add(new File([await pen.canvas.convertToBlob()], `${colour}.png`));
            choices.push(list.files);
        }
        // Both are decoded before either runs, so that their runs overlap.
        const { decode } = Image.prototype, decoding = [];
        Image.prototype.decode = async function () {
            decoding.push(decode.call(this));
            await null;
            await Promise.all(decoding);
        };
        await Promise.all(choices.map((files) => Object.assign(input, { files }).onchange()));
    }"""
    )
    assert site.page.locator("#results figcaption").first.inner_text() == "blue.png"
    assert (drawn(site) == (0, 0, 255)).all()


def test_a_slow_photo_does_not_replace_the_next(site):
    verdict(site)
    site.page.evaluate(
        """() => {
        const { decode } = Image.prototype, held = new Promise((done) => (window.release = done));
        Image.prototype.decode = function () {
            Image.prototype.decode = decode;
            return held.then(() => decode.call(this));
        };
        const { revokeObjectURL } = URL;
        window.decoded = 0;
        URL.revokeObjectURL = (address) => (window.decoded++, revokeObjectURL(address));
    }"""
    )
    choose_image(site, "slow.png")
    choose_image(site, "next.png")
    captions = site.page.locator("#results figcaption")
    expect(captions).to_have_text(["next.png", "output"])
    site.page.evaluate("release()")
    site.page.wait_for_function("decoded === 2")
    site.page.wait_for_timeout(300)
    assert captions.all_inner_texts() == ["next.png", "output"]


def test_names_stay_text(site, tmp_path):
    names = ["</script><img src=x>", "\"'`${1}\\\n*/ é", "__proto__"]
    results = demo_for(
        site, tmp_path, lambda x: dict.fromkeys(names, glconv.mean(x, (2, 3))), [SHAPE]
    )
    assert results.locator("figcaption").all_text_contents() == ["red.png", *names]
    assert results.locator("li").first.inner_text().split() == ["#0", "100.0%"]
    assert site.page.locator("img").count() == 1


def saved_report(site, webgl, folder, before=""):
    page = CAPABILITY_PAGE.read_text().replace("<script>", f"<script>{before}</script><script>")
    site.files["capabilities.html"] = page.encode()
    site.open("capabilities.html")
    with site.page.expect_download() as download:
        site.page.locator(f"#webgl{webgl} a").click()
    download.value.save_as(folder / "report.json")
    return glconv.Profile.load(folder / "report.json")


@pytest.mark.parametrize("webgl", [1, 2])
def test_a_capability_report_is_a_profile_that_runs(site, browser, tmp_path, webgl):
    profile = saved_report(site, webgl, tmp_path)
    assert profile.webgl == webgl
    assert profile.float32_targets and profile.float32_blending and profile.float_readback
    assert (profile.draw_buffers, profile.attachment_bytes) == ((8, 128) if webgl == 2 else (1, 16))
    model = glconv.compile(picture_network, device=profile)
    assert_close(model(X).ravel(), expected())
    assert compare_in_browser(model, X, browser=browser).ok


# A driver that has the extensions, but fails at the work.
_LIMITED = """const GL = WebGL2RenderingContext.prototype, real = {};
for (const name of ["enable", "readPixels", "checkFramebufferStatus"]) real[name] = GL[name];
GL.enable = function (name) { if (name !== this.BLEND) real.enable.call(this, name); };
GL.readPixels = function (...call) {
    if (call[5] !== this.FLOAT) real.readPixels.apply(this, call);
};
GL.checkFramebufferStatus = function (target) {
    const hasFifth = this.getParameter(this.DRAW_BUFFER4) !== this.NONE;
    return hasFifth ? this.FRAMEBUFFER_UNSUPPORTED : real.checkFramebufferStatus.call(this, target);
};"""
_HALVES_ONLY = """const GL = WebGL2RenderingContext.prototype, store = GL.texStorage2D;
GL.texStorage2D = function (target, levels, format, ...size) {
    store.call(this, target, levels, format === this.RGBA32F ? this.RGBA16F : format, ...size);
};"""


def test_the_capability_page_tries_things_out(site, tmp_path):
    limited = saved_report(site, 2, tmp_path, _LIMITED)
    assert limited.float32_targets and not limited.float32_blending and not limited.float_readback
    assert (limited.draw_buffers, limited.attachment_bytes) == (8, 64)
    halves = saved_report(site, 2, tmp_path, _HALVES_ONLY)
    assert not halves.float32_targets and halves.float_readback
    assert limited.name != halves.name
