"""The controls that Blur and Faces share, driven as a user would, with a fake camera."""

import re

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from examples import web_zoo
from examples.apps import faces
from tests.apps.conftest import choose
from tests.apps.media import as_webm, portrait
from tests.tflite import engine

RUNNING = re.compile(r"^web\S+: [\d.]+ frames a second")

COUNT_CAMERAS = """() => {
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices), streams = [];
    navigator.mediaDevices.getUserMedia = async (wish) =>
        streams[streams.push(await open(wish)) - 1];
    window.camerasOn = () => streams.filter((stream) => stream.active).length;
}"""


def test_the_face_pipeline_gives_the_best_box_of_litert(device):
    image = (
        np.asarray(portrait().crop((100, 0, 460, 360)).resize((128, 128)), "f4")[None] / 127.5 - 1
    )
    offsets, logits = engine.run(web_zoo.get_model("blazeface"), {"input": image}).arrays
    best = logits.argmax()
    (box,), _, (score,) = faces.pipeline().to(device)(image)
    centre, size = offsets[0, best, :2] + faces.anchors()[best], offsets[0, best, 2:4]
    np.testing.assert_allclose(box, [*(centre - size / 2), *(centre + size / 2)], atol=0.01)
    assert score > 0.8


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
        expect(found).to_have_text("Faces: 1")
        choose(page, "notes.webm", b"no video")
        expect(error).to_have_text("notes.webm is no photo or clip that this browser can read.")
        assert page.evaluate("camerasOn()") == 1
        choose(page, "upright.webm", clip)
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
