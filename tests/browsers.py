"""Chromium, Firefox and WebKit, each started once for all the tests that ask for it."""

from contextlib import ExitStack

import pytest

from glconv.web.browser import WEBGPU_FLAGS
from glconv.web.tab import Tab

# WebKitGTK has no WebGPU.
ENGINES_AND_PROFILES = [
    ("chromium", "webgl2"),
    ("chromium", "webgpu"),
    ("firefox", "webgl2"),
    ("firefox", "webgpu"),
    ("webkit", "webgl2"),
]

# `load` passes over a software adapter, and a machine with no GPU has no other.
AS_A_GPU = """if (self.GPUAdapterInfo) Object.defineProperty(
    GPUAdapterInfo.prototype, "isFallbackAdapter", { value: false, configurable: true });"""

in_every_engine = pytest.mark.parametrize(("engine", "profile_name"), ENGINES_AND_PROFILES)


@pytest.fixture(scope="session")
def started_tabs():
    tabs = {}

    def tab_of(engine, flags):
        if (engine, flags) not in tabs:
            tabs[engine, flags] = stack.enter_context(Tab(engine, flags, seconds=180))
        return tabs[engine, flags]

    with ExitStack() as stack:
        yield tab_of


@pytest.fixture
def tab(started_tabs, engine, profile_name):
    """An empty page, with no files. The test is marked `in_every_engine`, or has its parameters."""
    needs_flags = (engine, profile_name) == ("chromium", "webgpu")
    tab = started_tabs(engine, WEBGPU_FLAGS if needs_flags else ())
    tab.files.clear()
    tab.files.prelude = AS_A_GPU if profile_name == "webgpu" else ""
    tab.open()
    yield tab
    tab.open()  # which stops whatever the page still runs


def add_folder(tab, folder, prefix):
    """Serve all that is in `folder` under `prefix/`."""
    for path in folder.rglob("*"):
        if path.is_file():
            tab.files[f"{prefix}/{path.relative_to(folder).as_posix()}"] = path.read_bytes()
