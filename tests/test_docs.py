"""The manual's examples run, and its tables and links agree with the code."""

import dataclasses
import re
from pathlib import Path

import onnx
import pytest

import glconv
from tests.support import normal

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)

NETWORK = """<ir_version: 8, opset_import: ["" : 17]>
main (float[N,3,H,W] input) => (float[N,4,H,W] output) {
    hidden = Conv <pads = [1,1,1,1]> (input, weight)
    output = Relu (hidden)
}"""


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch, device):
    model = onnx.parser.parse_model(NETWORK)
    model.graph.initializer.append(onnx.numpy_helper.from_array(normal(4, 3, 3, 3), "weight"))
    onnx.save(model, tmp_path / "net.onnx")
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in EXAMPLE.findall(page.read_text()):
        exec(compile(example, str(page), "exec"), names)
    assert "glconv" in names
    if "test_network" in names:
        names["test_network"](device, glconv.testing.assert_matches_reference)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_api_page_has_every_public_name():
    words = set(re.findall(r"\w+", (ROOT / "docs/api.md").read_text()))
    assert {*glconv.__all__, *glconv.testing.__all__} - words == set()


def test_the_table_of_profiles_is_current():
    text = (ROOT / "docs/profiles.md").read_text()
    for field in dataclasses.fields(glconv.Profile)[1:]:
        values = [getattr(profile, field.name) for profile in glconv.PROFILES.values()]
        cells = [{"True": "yes", "False": "no"}.get(str(value), str(value)) for value in values]
        assert re.search(rf"\| `{field.name}`[^|]*\| " + r" \| ".join(cells), text), field.name
