import functools
import threading

import pytest
from playwright.sync_api import expect

from examples.apps.__main__ import build, server_of
from glconv.web.browser import chromium
from tests.apps.media import as_y4m, portrait

expect.set_options(timeout=120_000)


@pytest.fixture(scope="package")
def folder_of(tmp_path_factory):
    """Gives the folder of an application, which is built once."""
    root = tmp_path_factory.mktemp("apps")

    @functools.cache
    def folder(name):
        build(name, root / name)
        return root / name

    return folder


@pytest.fixture(scope="package")
def browser(tmp_path_factory):
    camera = tmp_path_factory.mktemp("camera") / "portrait.y4m"
    camera.write_bytes(as_y4m(portrait()))
    flags = [
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
        f"--use-file-for-fake-video-capture={camera}",
    ]
    with chromium(flags) as started:
        yield started


@pytest.fixture
def open_app(browser, folder_of):
    """Opens an application on a phone's screen. No script may fail, and the page must fit."""
    errors, servers = [], []
    with browser.new_page(viewport={"width": 360, "height": 740}) as page:
        page.on("pageerror", lambda error: errors.append(error))
        page.set_default_timeout(120_000)

        def visit(name, without=None):
            servers.append(server := server_of(folder_of(name), 0))
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            if without:
                page.route(f"**/{without}", lambda route: route.fulfill(status=404))
            page.goto(f"http://127.0.0.1:{server.server_port}/")
            return page

        yield visit
        for server in servers:
            server.shutdown()
            server.server_close()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert not errors


def choose(page, name, data):
    with page.expect_file_chooser() as chooser:
        page.locator("#choose").click()
    chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": data})
