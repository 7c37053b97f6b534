"""Background blur and face detection, driven as a user would, with a fake camera."""

import re

import numpy as np
from playwright.sync_api import expect

from examples import web_zoo
from examples.apps import blur, faces
from tests.apps.conftest import choose, portrait, screenshot
from tests.tflite import engine

RUNNING = re.compile(r"^web\S+: [\d.]+ frames a second")

RECORD_AN_UPRIGHT_VIDEO = """async () => {
    const pen = document.createElement("canvas").getContext("2d");
    Object.assign(pen.canvas, { width: 90, height: 160 });
    const recorder = new MediaRecorder(pen.canvas.captureStream(), { mimeType: "video/webm" });
    const chunks = [];
    const recorded = new Promise((resolve) => (recorder.onstop = resolve));
    recorder.ondataavailable = ({ data }) => {
        if (data.size && chunks.push(data) === 4) recorder.stop();
    };
    pen.fillStyle = "teal";
    const painting = setInterval(() => pen.fillRect(0, 0, 90, 160), 40);
    recorder.start(100);
    await recorded;
    clearInterval(painting);
    return [...new Uint8Array(await new Blob(chunks).arrayBuffer())];
}"""
COUNT_CAMERAS = """() => {
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices), streams = [];
    navigator.mediaDevices.getUserMedia = async (wish) =>
        streams[streams.push(await open(wish)) - 1];
    window.camerasOn = () => streams.filter((stream) => stream.active).length;
}"""


def detail(pixels):
    return np.abs(np.diff(pixels, axis=1)).mean()


def test_blur_keeps_the_person_sharp_and_blurs_the_rest(open_app):
    page = open_app("blur")
    video = bytes(page.evaluate(RECORD_AN_UPRIGHT_VIDEO))
    page.get_by_text("Use the camera").click()
    expect(page.locator("#status")).to_have_text(RUNNING)
    page.get_by_role("button", name="Stop").click()
    shown = screenshot(page.locator("#picture"), (160, 90))
    frame = np.asarray(portrait(), np.float32).transpose(2, 0, 1)[None] / 255
    wanted = blur.pipeline()(frame)[0].reshape(3, 90, 4, 160, 4).mean((2, 4)).transpose(1, 2, 0)
    assert np.abs(shown - wanted * 255).mean() < 6
    seen, face, flag = (
        np.asarray(portrait().resize((160, 90)), int),
        np.s_[25:50, 60:80],
        np.s_[:, :25],
    )
    assert detail(shown[face]) > 0.8 * detail(seen[face])
    assert detail(shown[flag]) < 0.5 * detail(seen[flag])

    choose(page, "upright.webm", video)
    expect(page.locator("#picture")).to_have_attribute("height", "640")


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


def test_faces_get_boxes_and_the_source_can_stop_restart_and_change(open_app):
    page = open_app("faces")
    status, found, error = (page.locator(f"#{name}") for name in ("status", "found", "error"))
    video = bytes(page.evaluate(RECORD_AN_UPRIGHT_VIDEO))
    page.evaluate(COUNT_CAMERAS)
    for button in ("Use the camera", "Start"):
        page.get_by_role("button", name=button).click()
        expect(status).to_have_text(RUNNING)
        expect(found).to_have_text("Faces: 1")
        page.get_by_role("button", name="Stop").click()
        expect(status).to_contain_text("stopped")
        assert page.evaluate("camerasOn()") == 0
    shown = screenshot(page.locator("#picture"), (640, 360))
    rows, columns = np.nonzero(np.abs(shown - (0, 230, 118)).max(axis=2) < 40)
    assert 200 < columns.min() < 240 and 320 < columns.max() < 360 and 190 < rows.max() < 230

    for _ in range(2):  # the same file, after the camera
        choose(page, "upright.webm", video)
        expect(found).to_have_text("Faces: 0")
        assert page.evaluate("camerasOn()") == 0
        page.get_by_text("Use the camera").click()
        expect(found).to_have_text("Faces: 1")

    choose(page, "notes.webm", b"no video")
    expect(error).to_have_text("notes.webm is no video that this browser can play.")
    expect(status).to_contain_text("stopped")
    page.evaluate("navigator.mediaDevices.getUserMedia = () => Promise.reject(Error('denied')); 0")
    expect(error).to_be_visible()
    page.get_by_text("Use the camera").click()
    expect(error).to_contain_text("The camera did not open (denied)")


def test_a_missing_bundle_is_shown(open_app):
    page = open_app("faces", without="model/model.json")
    expect(page.locator("#error")).to_contain_text("model.json")
    expect(page.get_by_text("Use the camera")).to_be_disabled()
