"""The example project, in Vite's development server and as a build."""

import io
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from examples.react import export_model
from tests.servers import node_server, static_server

EXAMPLE = Path(export_model.__file__).parent


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("react") / "project"
    shutil.copytree(EXAMPLE, folder, ignore=shutil.ignore_patterns("node_modules", "dist", "model"))
    subprocess.run(["npm", "ci", "--ignore-scripts", "--prefer-offline"], cwd=folder, check=True)
    export_model.export(folder / "src", ["webgl2"])
    return folder


def check_cut_out(browser, address):
    errors = []
    with browser.new_page(viewport={"width": 360, "height": 900}) as page:
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        expect(page.get_by_role("status")).to_have_text("Done, on webgl2.")
        shot = Image.open(io.BytesIO(page.locator("canvas").screenshot())).convert("RGB")
        pixels = np.asarray(shot.resize((100, 100), Image.Resampling.NEAREST), int)
        flag, suit = pixels[5:25, 2:12], pixels[72:80, 20:30]
        assert flag.min() > 190 and np.ptp(flag, axis=2).max() < 10  # the grey checks show
        assert (suit[..., 0] - suit[..., 2]).mean() > 60  # orange
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

        file = {"name": "notes.png", "mimeType": "image/png", "buffer": b"no picture"}
        page.locator("input").set_input_files(file)
        expect(page.get_by_role("status")).to_contain_text("That did not work")
    assert not errors


def test_it_runs_in_development(browser, project):
    with node_server(project, "vite", "--host", "127.0.0.1") as address:
        check_cut_out(browser, address)


def test_its_build_has_only_what_the_page_needs_and_runs_under_a_strict_policy(browser, project):
    subprocess.run(["npm", "run", "--silent", "build"], cwd=project, check=True)
    built = {(f.name.split("-")[0], f.suffix) for f in (project / "dist/assets").iterdir()}
    own = {("index", ".js"), ("index", ".css"), ("sample", ".jpg")}
    assert built == {*own, ("model", ".json"), ("weights", ".bin")}
    with static_server(project / "dist") as (address, _):
        check_cut_out(browser, address)
