"""The HTML report, as a browser shows it."""

import numpy as np
import pytest
from playwright.sync_api import expect

import glconv
from glconv.display import report_page
from glconv.engine.compare import difference


@pytest.mark.parametrize("worst", [0, 40, 79])
def test_a_link_to_a_layer_keeps_its_profile_and_the_column_heads_in_view(browser, worst):
    ones = np.ones((8, 8))
    layers = [difference(ones + (n == worst), ones, 0.1, name=f"n{n}") for n in range(80)]
    reports = [glconv.Report(name, "", tuple(layers), (layers[1],)) for name in ("a", "b", "c")]
    with browser.new_page(viewport={"width": 360, "height": 740}) as page:
        page.set_content(report_page(reports))
        page.get_by_role("link", name=f"n{worst}").nth(1).click()
        for shown in (page.locator(":target"), page.get_by_text("layer on b")):
            expect(shown).to_be_in_viewport(ratio=1, timeout=5000)
