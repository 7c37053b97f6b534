import functools
import io
import threading

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from examples import zoo
from examples.apps.__main__ import build, server_of
from glconv.web.browser import WEBGPU_FLAGS, chromium

expect.set_options(timeout=120_000)


@functools.cache
def portrait():
    """What the fake camera sees: the head and the shoulders of an astronaut."""
    pixels = zoo.photo("astronaut", 640, 360, box=(0, 0, 512, 288))[0].transpose(1, 2, 0)
    return Image.fromarray(np.rint(pixels * 255).astype(np.uint8))


def as_video(image):
    """A Y4M file of one frame. Video keeps its values from 16 to 235, and halves its colours."""
    luma, *colours = image.convert("YCbCr").split()
    planes = [np.asarray(luma) * (219 / 255) + 16]
    planes += [(np.asarray(plane.reduce(2)) - 128.0) * (224 / 255) + 128 for plane in colours]
    header = f"YUV4MPEG2 W{image.width} H{image.height} F15:1 C420jpeg\nFRAME\n".encode()
    return header + b"".join(np.rint(plane).astype(np.uint8).tobytes() for plane in planes)


@pytest.fixture(scope="package", params=["webgl2", "webgpu"])
def profile(request):
    """The profile that the browser is started for, and that a page must choose."""
    return request.param


@pytest.fixture(scope="package")
def browser(tmp_path_factory, profile):
    camera = tmp_path_factory.mktemp("camera") / "portrait.y4m"
    camera.write_bytes(as_video(portrait()))
    flags = [
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
        f"--use-file-for-fake-video-capture={camera}",
    ]
    with chromium([*flags, *WEBGPU_FLAGS] if profile == "webgpu" else flags) as started:
        yield started


@pytest.fixture(scope="package")
def address_of(tmp_path_factory):
    """Gives the address of an application, which is built once."""
    root = tmp_path_factory.mktemp("apps")

    @functools.cache
    def address(name):
        build(name, root / name)
        return f"http://127.0.0.1:{server.server_port}/{name}/"

    with server_of(root, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield address
        server.shutdown()


@pytest.fixture
def open_app(browser, address_of, profile):
    """Opens an application on a phone's screen. No script may fail, and the page must fit."""
    errors = []
    with browser.new_page(viewport={"width": 360, "height": 740}) as page:
        page.on("pageerror", lambda error: errors.append(error))
        page.set_default_timeout(120_000)

        def visit(name, without=None):
            if without:
                page.route(f"**/{without}", lambda route: route.fulfill(status=404))
            page.goto(address_of(name))
            if not without:
                expect(page.locator("#status")).to_contain_text(f"{profile}: ")
            return page

        yield visit
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert not errors


def choose(page, name, data):
    with page.expect_file_chooser() as chooser:
        page.locator("#choose").click()
    chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": data})


def screenshot(locator, size):
    return np.asarray(Image.open(io.BytesIO(locator.screenshot())).convert("RGB").resize(size), int)
