"""The controls of text reading, driven as a user would."""

from PIL import Image
from playwright.sync_api import expect

from tests.apps.conftest import choose
from tests.apps.media import encoded, signs
from tests.apps.test_upscale_app import STOP_AFTER_A_TILE


def test_the_text_can_be_copied_and_outlives_a_stop_and_a_refusal(open_app):
    page = open_app("ocr")
    status, error, labels = (page.locator(x) for x in ("#status", "#error", "#overlay text"))
    expect(status).to_contain_text("7 lines in")

    page.evaluate(STOP_AFTER_A_TILE)
    choose(page, "signs.png", encoded(signs({"Gate<b>7": 0, "Lounge": 15})))
    expect(status).to_contain_text("stopped")
    choose(page, "notes.png", b"no photo")
    expect(error).to_have_text("notes.png is no photo that this browser can read.")
    expect(labels).to_have_count(7)
    page.get_by_role("button", name="Start").click()
    expect(labels).to_have_text(["Gate<b>7", "Lounge"])
    expect(error).to_be_hidden()

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy the text").click()
    expect(status).to_contain_text("copied")
    assert page.evaluate("navigator.clipboard.readText()") == "Gate<b>7\nLounge"

    choose(page, "line.png", encoded(Image.new("RGB", (5000, 3), "white")))
    expect(status).to_contain_text("0 lines in")
    expect(page.get_by_role("button", name="Copy the text")).to_be_disabled()
