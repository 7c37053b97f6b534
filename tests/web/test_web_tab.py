import math

import pytest

from glconv.web.tab import ENGINES, PageError

pytestmark = pytest.mark.parametrize(("engine", "profile_name"), [(e, "webgl2") for e in ENGINES])


def test_a_script_runs_in_the_page_that_was_opened(tab):
    tab.files["app/index.html"] = b"<!doctype html><title>mine</title>"
    tab.files["app/sum.js"] = b"export const sum = (a, b) => a + b;"
    tab.open("app/index.html", (360, 740))
    script = """async ([a, b]) => [document.title, innerWidth,
        (await import("./sum.js")).sum(a, b), Float32Array.of(1, -Infinity)]"""
    assert tab.evaluate(script, [1, math.inf]) == ["mine", 360, math.inf, [1, -math.inf]]


def test_an_error_comes_back_and_the_page_goes_on(tab):
    with pytest.raises(PageError, match="RangeError: too far"):
        tab.evaluate("async () => { throw new RangeError('too far'); }")
    assert tab.evaluate("(text) => text", "</script>\u2028`${") == "</script>\u2028`${"
