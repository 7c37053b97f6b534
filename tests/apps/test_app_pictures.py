"""Each application gives the right picture, in Chromium, Firefox and WebKit."""

import base64
import functools
import io
import mimetypes
import time

import numpy as np
import pytest
from PIL import Image, ImageOps

from examples import web_zoo, zoo
from examples.apps import blur, faces
from tests.apps.media import as_webm, encoded, portrait, signs
from tests.browsers import ENGINES_AND_PROFILES, add_folder
from tests.frontend.engines import in_float64

WITHOUT_WEBGPU = b"<script>delete Navigator.prototype.gpu</script>"
CHOOSE = """async ([name, type]) => {
    const files = new DataTransfer(), input = document.getElementById("file");
    files.items.add(new File([await (await fetch(`../${name}`)).blob()], name, { type }));
    input.files = files.files;
    input.dispatchEvent(new Event("change"));
}"""
STATE = """() => {
    const [status, error, picture] = ["status", "error", "picture"].map((id) =>
        document.getElementById(id));
    return [status.textContent, error.hidden ? "" : error.textContent, picture.toDataURL()];
}"""
TEXT = "() => document.getElementById('text').value"


def pytest_generate_tests(metafunc):
    """One profile in each engine, or with `--long` all. Chromium's software WebGPU is slow."""
    quick = [("chromium", "webgl2"), ("firefox", "webgpu"), ("webkit", "webgl2")]
    wanted = ENGINES_AND_PROFILES if metafunc.config.getoption("long") else quick
    metafunc.parametrize(("engine", "profile_name"), wanted)


class App:
    def __init__(self, tab, folder, profile_name):
        self.tab, self.profile_name = tab, profile_name
        add_folder(tab, folder, "app")
        if profile_name != "webgpu":
            page = tab.files["app/index.html"]
            tab.files["app/index.html"] = page.replace(b"<h1>", WITHOUT_WEBGPU + b"<h1>")
        tab.open("app/index.html")

    def choose(self, name, data):
        self.tab.files[name] = data
        self.tab.evaluate(CHOOSE, [name, mimetypes.guess_type(name)[0]])

    def shows(self, is_right, error=""):
        """Wait until the picture is one that `is_right` accepts, with this error and no other."""
        deadline = time.monotonic() + 400
        while time.monotonic() < deadline:
            status, shown_error, address = self.tab.evaluate(STATE)
            assert shown_error in ("", error)
            picture = Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2])))
            if shown_error == error and is_right(picture.convert("RGBA")):
                assert status.startswith(f"{self.profile_name}: ")
                return picture.convert("RGBA")
            time.sleep(0.1)
        pytest.fail(f"the right picture did not come: {status}")


def plays_past_its_end(app, frames, checks):
    """Each of the two frames comes twice, and a refused file does not stop them."""
    app.choose("clip.webm", as_webm([frames[0]] * 3 + [frames[1]]))
    for check in (*checks, *checks):
        app.shows(check)
    app.choose("notes.txt", b"no picture")
    for check in checks:
        app.shows(check, "notes.txt is no photo or clip that this browser can read.")


def gap(picture, wanted):
    """The mean difference of two pictures, in levels of 255."""
    if picture.size != wanted.size:
        return np.inf
    a, b = (np.asarray(x.convert("RGB").reduce(4), float) for x in (picture, wanted))
    return np.abs(a - b).mean()


def detail(picture, box):
    return np.abs(np.diff(np.asarray(picture.convert("L").crop(box), float))).mean()


@functools.cache
def blur_cases():
    """A square photo, an upright one, and two frames of 4:3, each with what Python makes of it."""
    frame, pipeline = zoo.picture("astronaut", 320, 240, (0, 0, 512, 384)), blur.pipeline()

    def blurred(image):
        _, _, height, width = blur.SHAPES[image.height > image.width]
        pixels = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR), np.float32)
        result = pipeline(pixels.transpose(2, 0, 1)[None] / 255)[0].transpose(1, 2, 0)
        whole = Image.fromarray(np.rint(result.clip(0, 1) * 255).astype(np.uint8))
        return whole.resize(image.size, Image.Resampling.BILINEAR)

    photos = [zoo.picture("astronaut", *size) for size in ((480, 480), (300, 400))]
    return [(x, blurred(x)) for x in (*photos, frame, ImageOps.mirror(frame))]


def test_blur_shows_the_whole_of_a_photo_and_of_a_clip(tab, folder_of, profile_name):
    (square, _), (upright, _), (first, _), (last, _) = cases = blur_cases()
    checks = [lambda x, wanted=wanted: gap(x, wanted) < 4 for _, wanted in cases]
    assert not any(check(source) for check, (source, _) in zip(checks, cases, strict=True))
    app = App(tab, folder_of("blur"), profile_name)
    sample = app.shows(checks[0])
    face, flag = (180, 70, 250, 150), (0, 0, 80, 200)
    assert detail(sample, face) > 0.6 * detail(square, face)
    assert detail(sample, flag) < 0.4 * detail(square, flag)
    app.choose("upright.jpg", encoded(upright, "JPEG", quality=95))
    app.shows(checks[1])
    app.choose("still.webm", as_webm([last], 33))
    app.shows(checks[3])
    plays_past_its_end(app, [first, last], checks[2:])


def has_meshes(source, *faces):
    """Whether a picture is `source` with a mesh about each of these points, and none elsewhere."""

    def check(picture):
        if gap(picture, source) > 9:
            return False
        greenness = (np.asarray(picture, int)[..., :3] - np.asarray(source, int)) @ (-1, 1, 0)
        drawn = np.argwhere(greenness > 80)[:, ::-1]
        distances = np.linalg.norm(drawn[:, None] - np.array(faces), axis=2)
        own = [drawn[distances.argmin(1) == number] for number in range(len(faces))]
        if min(map(len, own)) < 1000 or distances.min(1).max() > 90:
            return False
        return np.allclose([(x.min(0) + x.max(0)) / 2 for x in own], faces, atol=12)

    return check


@pytest.mark.long(but="webkit")
def test_faces_get_meshes_in_a_photo_and_in_a_clip(tab, folder_of, profile_name):
    first, last = portrait(), ImageOps.mirror(portrait())
    checks = [has_meshes(first, (280, 152)), has_meshes(last, (360, 152))]
    app = App(tab, folder_of("faces"), profile_name)
    app.shows(has_meshes(faces.sample(), (126, 164), (360, 167), (596, 154)))
    app.choose("photo.jpg", encoded(first, "JPEG", quality=95))
    app.shows(checks[0])
    app.choose("still.webm", as_webm([last], 33))
    app.shows(checks[1])
    plays_past_its_end(app, [first, last], checks)


@pytest.mark.long
def test_ocr_reads_a_page_and_tilted_signs(tab, folder_of, profile_name):
    app = App(tab, folder_of("ocr"), profile_name)
    app.shows(lambda picture: picture.size == (384, 191))
    assert tab.evaluate(TEXT).splitlines()[:2] == [
        "Region-based segmentation",
        "Let us first determine markers of the coins and the",
    ]
    app.choose("signs.png", encoded(signs({"Platform": 20, "Exit 42": -10, "Tickets": 175})))
    app.shows(lambda picture: picture.size == (200, 240))
    assert tab.evaluate(TEXT).splitlines() == ["Platform", "Exit 42", "Tickets"]


@pytest.mark.long(but="webkit")
def test_upscale_doubles_a_photo_and_keeps_its_transparency(tab, folder_of, profile_name):
    photo = portrait().crop((230, 120, 330, 160))
    feeds = {"LR": np.asarray(photo, np.float32)[None]}
    (wanted,) = in_float64(web_zoo.get_model("upscaler"), feeds).arrays
    app = App(tab, folder_of("upscale"), profile_name)
    app.shows(lambda picture: picture.size == (480, 320))
    app.choose("eyes.png", encoded(photo))
    shown = np.asarray(app.shows(lambda picture: picture.size == (200, 80)))
    assert np.abs(shown[..., :3] - wanted[0].clip(0, 255)).max() < 1 and shown[..., 3].min() == 255

    logo = Image.new("RGBA", (40, 30))
    logo.paste((250, 200, 50, 255), (0, 0, 20, 15))
    logo.paste((250, 200, 50, 128), (0, 15, 20, 30))
    app.choose("logo.png", encoded(logo))
    shown = np.asarray(app.shows(lambda picture: picture.size == (80, 60)), int)
    assert shown[[10, 50, 10], [20, 20, 60], 3].tolist() == [255, 128, 0]
    inside = shown[8:-8, 8:]
    assert np.abs(inside[inside[..., 3] > 60][:, :3] - (250, 200, 50)).max() < 12
