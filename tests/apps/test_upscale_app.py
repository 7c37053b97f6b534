"""The controls of photo upscaling, driven as a user would."""

import re

from PIL import Image
from playwright.sync_api import expect

from tests.apps.conftest import choose
from tests.apps.media import encoded, portrait

# The button is pressed as soon as the first tile is reported.
STOP_AFTER_A_TILE = """() => new MutationObserver((changes, observer) => {
    if (!document.getElementById("progress").value) return;
    observer.disconnect();
    document.getElementById("toggle").click();
}).observe(document.getElementById("progress"), { attributeFilter: ["value"] })"""


def saved(page):
    with page.expect_download() as download:
        page.locator("#save").click()
    return download.value.suggested_filename, Image.open(download.value.path()).size


def test_the_last_result_outlives_a_stop_and_a_refusal_and_can_be_compared(open_app):
    page = open_app("upscale")
    status, error = page.locator("#status"), page.locator("#error")
    expect(status).to_contain_text(re.compile(r"240.160 to 480.320 in [\d.]+ s"))

    page.evaluate(STOP_AFTER_A_TILE)
    choose(page, "eyes.png", encoded(portrait().crop((130, 120, 430, 160))))
    expect(status).to_contain_text("stopped")
    choose(page, "notes.png", b"no photo")
    expect(error).to_have_text("notes.png is no photo that this browser can read.")
    choose(page, "line.png", encoded(Image.new("RGB", (17_000, 8))))
    expect(error).to_contain_text("17000")
    assert saved(page) == ("sample-2x.png", (480, 320))
    page.get_by_role("button", name="Start").click()
    expect(status).to_contain_text(re.compile("300.40 to 600.80"))
    expect(error).to_be_hidden()
    assert saved(page) == ("eyes-2x.png", (600, 80))

    picture, view = page.locator("#picture"), page.locator("#view").bounding_box()
    page.get_by_role("slider").hover()
    page.mouse.down()
    page.mouse.move(view["x"] + 82, view["y"])
    page.mouse.up()
    expect(picture).to_have_css("clip-path", "inset(0px 0px 0px 82px)")
    page.get_by_role("button", name="Full size").click()
    expect(picture).to_have_css("width", "600px")
    scrolled = round(600 - view["width"]) // 2
    expect(picture).to_have_css("clip-path", f"inset(0px 0px 0px {82 + scrolled}px)")
