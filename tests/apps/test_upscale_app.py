"""Photo upscaling, driven as a user would."""

import io
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from examples import web_zoo
from tests.apps.conftest import choose, portrait
from tests.frontend.engines import in_float64

# The button is pressed as soon as the first tile is reported.
STOP_AFTER_A_TILE = """() => new MutationObserver((changes, observer) => {
    if (!document.getElementById("status").textContent.endsWith("%")) return;
    observer.disconnect();
    document.getElementById("toggle").click();
}).observe(document.getElementById("status"), { childList: true })"""


# Chromium's software WebGPU takes minutes over this network.
@pytest.mark.parametrize("profile", ["webgl2"], indirect=True)
def test_a_photo_is_doubled_in_tiles_and_can_stop_restart_and_change(open_app):
    page = open_app("upscale")
    status, error = page.locator("#status"), page.locator("#error")
    expect(status).to_contain_text(re.compile(r"240.160 to 480.320 in [\d.]+ s"))

    photo = portrait().crop((130, 120, 430, 160))
    photo.save(file := io.BytesIO(), "PNG")
    page.evaluate(STOP_AFTER_A_TILE)
    choose(page, "eyes.png", file.getvalue())
    expect(status).to_contain_text("stopped")
    expect(page.locator("#save")).to_be_disabled()
    page.get_by_role("button", name="Start").click()
    expect(status).to_contain_text(re.compile("300.40 to 600.80"))
    with page.expect_download() as download:
        page.locator("#save").click()
    assert download.value.suggested_filename == "eyes-2x.png"
    saved = np.asarray(Image.open(download.value.path()).convert("RGB"))
    feeds = {"LR": np.asarray(photo, np.float32)[None]}
    (wanted,) = in_float64(web_zoo.get_model("upscaler"), feeds).arrays
    assert np.abs(saved - wanted[0].clip(0, 255)).max() < 1

    page.locator("#split").fill("25")
    expect(page.locator("#picture")).to_have_css("clip-path", "inset(0px 0px 0px 25%)")
    choose(page, "notes.png", b"no photo")
    expect(error).to_have_text("notes.png is no photo that this browser can read.")
    expect(status).to_contain_text("stopped")
    choose(page, "eyes.png", file.getvalue())
    expect(status).to_contain_text(re.compile("300.40 to 600.80"))
    expect(error).to_be_hidden()
