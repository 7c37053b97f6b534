"""The controls that Blur and Faces share, driven as a user would, with a fake camera."""

import re

import numpy as np
from PIL import Image
from playwright.sync_api import expect

import glconv
from examples import web_zoo
from examples.apps import faces
from tests.apps.conftest import choose
from tests.apps.media import as_webm, encoded, portrait

RUNNING = re.compile(r"^web\S+: [\d.]+ frames a second")

COUNT_CAMERAS = """() => {
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices), streams = [];
    navigator.mediaDevices.getUserMedia = async (wish) =>
        streams[streams.push(await open(wish)) - 1];
    window.camerasOn = () => streams.filter((stream) => stream.active).length;
}"""
LOG_CALLS = """() => {
    const calls = (window.calls = []), context = WebGL2RenderingContext.prototype;
    for (const name of ["drawArrays", "getBufferSubData"]) {
        const own = context[name];
        context[name] = function (...given) {
            if (calls.at(-1) !== name) calls.push(name);
            return own.apply(this, given);
        };
    }
}"""


def test_a_mesh_is_the_networks_own_for_an_upright_face_and_turns_with_it(device):
    frame, model = Image.new("RGB", (640, 640)), faces.pipeline().to(device)
    frame.paste(portrait(), (40, 168))

    def as_input(image):
        return np.asarray(image, "f4")[None] / 255

    face = as_input(frame.crop((224, 224, 416, 416)))
    points = glconv.compile(web_zoo.get_model("facemesh"), device=device)(face)[0]
    upright = points.reshape(468, 3)[:, :2] @ (1, 1j) - (96 + 96j)
    for degrees in (0, 45, 110, 180, 290):
        tilted = frame.rotate(-degrees, Image.Resampling.BICUBIC)
        (mesh,), (score,) = model(as_input(tilted).transpose(0, 3, 1, 2))
        wanted = upright * np.exp(1j * np.radians(degrees)) + (320 + 320j)
        assert score > 0.9 and np.abs(mesh @ (1, 1j) - wanted).mean() < 3


def test_the_source_can_stop_restart_and_change_and_outlives_a_refusal(open_app):
    page = open_app("faces")
    status, found, error = (page.locator(f"#{name}") for name in ("status", "found", "error"))
    expect(status).to_have_text("webgl2: done")
    page.evaluate(COUNT_CAMERAS)
    for button in ("Use the camera", "Start"):
        page.get_by_role("button", name=button).click()
        expect(status).to_have_text(RUNNING)
        expect(found).to_have_text("Faces: 1")
        page.get_by_role("button", name="Stop").click()
        expect(status).to_contain_text("stopped")
        assert page.evaluate("camerasOn()") == 0

    clip = as_webm([Image.new("RGB", (90, 160), "teal")] * 4, 50)
    for _ in range(2):  # the same file, after the camera
        page.get_by_text("Use the camera").click()
        expect(status).to_have_text(RUNNING)
        expect(found).to_have_text("Faces: 1")
        choose(page, "notes.webm", b"no video")
        expect(error).to_have_text("notes.webm is no photo or clip that this browser can read.")
        assert page.evaluate("camerasOn()") == 1
        choose(page, "upright.webm", clip)
        # The count alone would not show the change, as Chromium's camera may give a black frame.
        expect(page.locator("#picture")).to_have_attribute("width", "90")
        expect(found).to_have_text("Faces: 0")
        assert page.evaluate("camerasOn()") == 0

    page.evaluate("navigator.mediaDevices.getUserMedia = () => Promise.reject(Error('denied')); 0")
    page.get_by_text("Use the camera").click()
    expect(error).to_contain_text("The camera did not open (denied)")
    page.get_by_role("button", name="Stop").click()
    page.get_by_role("button", name="Start").click()
    expect(status).to_have_text(RUNNING)
    expect(error).to_be_hidden()


def test_a_missing_bundle_is_shown(open_app):
    page = open_app("faces", without="model/model.json")
    expect(page.locator("#error")).to_contain_text("model.json")
    expect(page.get_by_text("Use the camera")).to_be_disabled()


def test_both_stages_are_drawn_before_anything_is_read_back(open_app):
    page = open_app("faces")
    expect(page.locator("#found")).to_have_text("Faces: 3")
    page.evaluate(LOG_CALLS)
    choose(page, "photo.png", encoded(portrait()))
    expect(page.locator("#found")).to_have_text("Faces: 1")
    assert page.evaluate("calls") == ["drawArrays", "getBufferSubData"]


def test_a_clip_that_is_shorter_than_one_draw_shows_its_end_too(open_app):
    ends = open_app("blur", without="model.json").evaluate(
        """async (bytes) => {
            const { openFile } = await import("./sources.js"), ends = [];
            const file = new File([new Uint8Array(bytes)], "clip.webm", { type: "video/webm" });
            for await (const video of (await openFile(file)).frames(new AbortController().signal)) {
                if (ends.push(video.ended) === 4) return ends;
                while (!video.ended) await new Promise((done) => setTimeout(done, 20));
            }
        }""",
        list(as_webm([portrait()] * 3)),
    )
    assert sum(ends) >= 2
