"""A page that runs scripts against bundles, and the network that most of these tests export."""

import json
from pathlib import Path

import numpy as np
import pytest

import glconv
from tests.support import normal

SHAPE = (1, 3, 10, 14)
X = normal(*SHAPE)

# Chromium's software driver has no shader-f16, so test_web_halves.py tries webgpu-f16 in Firefox.
on_every_profile = pytest.mark.parametrize("profile", [*glconv.PROFILES, "webgpu"], indirect=True)


def picture_network(x, ops=glconv):
    hidden = ops.conv2d(x, normal(40, 3, 3, 3) * 0.2, padding=1, activation="relu")
    return ops.conv2d(hidden, normal(3, 40, 5, 5) * 0.03, normal(3), padding=2)


def expected(x=X):
    return picture_network(x, glconv.reference).ravel()


def manifest_of(folder):
    return json.loads((Path(folder) / "model.json").read_text())


class Site:
    def __init__(self, page, address, files):
        self.page, self.address, self.files = page, address, files

    def reset(self):
        self.files.clear()
        self.files["helpers.js"] = Path(__file__).with_name("helpers.js").read_bytes()
        self.open("")

    def add(self, folder, name):
        for path in Path(folder).iterdir():
            if path.is_file():
                self.files[f"{name}/{path.name}"] = path.read_bytes()

    def export(self, model, folder, **options):
        """Put another bundle in the place of the picture network's."""
        exported = model.export(folder, **options)
        self.add(folder, "net")
        return exported

    def open(self, path):
        self.page.goto(self.address + path)

    def run(self, script, **given):
        """The result of an async function's body, which sees `load`, helpers.js and `given`."""
        given = {"x": X, **given}
        values = {
            k: v.ravel().tolist() if isinstance(v, np.ndarray) else v for k, v in given.items()
        }
        return self.page.evaluate(
            f"""async ({{ {", ".join(given)} }}) => {{
                const {{ load }} = await import("./net/glconv.js");
                const {{ context, watch, refusal, imageOf, pixelsOf, alter, event }} =
                    await import("./helpers.js");
                const values = async (running) => [...(await running).output.data];
                {script}
            }}""",
            values,
        )
