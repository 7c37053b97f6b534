"""The package as users get it: built from a copy of the checkout, and installed far from it."""

import configparser
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
NEEDED = {
    "glconv/py.typed",
    "glsl/py.typed",
    "glconv/api/public_ops.pyi",
    "glsl/functions/bytes.glsl",
    "glconv/web/glconv.js",
    "glconv/web/glconv.d.ts",
}

USE = """
import pathlib, sys
import numpy as np
import glconv

assert pathlib.Path(glconv.__file__).is_relative_to(sys.prefix), glconv.__file__
generator = np.random.default_rng(0)
x, weight = generator.normal(size=(1, 3, 8, 8)), generator.normal(size=(4, 3, 3, 3))
y = glconv.conv2d(x, weight, activation="tanh")
assert np.abs(y - glconv.reference.conv2d(x, weight, activation="tanh")).max() < 1e-4
model = glconv.compile(lambda x: glconv.conv2d(x, weight), shapes=[x.shape])
model.export("site")
"""

USE_EXTRAS = """
from glconv import display, web

for shown in (glconv.tensor(x), glconv.tensor(x).layout, model.plan, model.compare(x)):
    assert "<table>" in shown._repr_html_()
for use in (
    lambda: glconv.compile("net.onnx"),
    lambda: glconv.compile("net.tflite"),
    lambda: display.packing(glconv.tensor(x)),
    lambda: web.compare_in_browser(model, x),
):
    try:
        use()
    except glconv.MissingExtraError as error:
        print(error)
"""


def run(*command, cwd, status=0):
    clean = {k: v for k, v in os.environ.items() if k != "PYTHONPATH" and not k.startswith("GIT_")}
    done = subprocess.run(command, cwd=cwd, env=clean, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of what the checkout has now, committed or not."""
    copy = tmp_path_factory.mktemp("source")
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
        run(*git, *arguments, cwd=copy)
    return copy


def requirements():
    """What setup.cfg asks for: under "" for every install, and under each extra's name."""
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    lists = {"": setup["options"]["install_requires"], **setup["options.extras_require"]}
    return {extra: text.split() for extra, text in lists.items()}


def install(folder, *packages):
    """Into a new environment that has nothing else. Returns the folder of its programs."""
    venv.create(folder / "venv", symlinks=os.name != "nt")
    programs = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
    pip = [sys.executable, "-m", "pip", "--python", folder / "venv"]
    run(*pip, "install", "--no-compile", *packages, cwd=folder)
    return programs


def assert_exported(folder):
    runtime = ROOT / "glconv/web/glconv.js"
    assert (folder / "site/glconv.js").read_bytes() == runtime.read_bytes()
    assert {"model.json", "index.html", "glconv.d.ts"} <= set(os.listdir(folder / "site"))


def test_the_sdist_and_its_wheel_are_whole_and_the_wheel_works_without_extras(source, tmp_path):
    files = run("git", "ls-files", "glconv", "glsl", cwd=source).split()
    assert set(files) >= NEEDED
    run(sys.executable, "-m", "build", "--outdir", tmp_path, source, cwd=tmp_path)
    (sdist,), (wheel,) = tmp_path.glob("*.tar.gz"), tmp_path.glob("*.whl")
    with tarfile.open(sdist) as archive:
        assert {name.partition("/")[2] for name in archive.getnames()} >= {*files, "Makefile"}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == set(files)

    programs = install(tmp_path, wheel)
    (tmp_path / "net.onnx").write_bytes(b"\x08\x08")
    (tmp_path / "net.tflite").write_bytes(b"\0\0\0\0TFL3")
    errors = run(programs / "python", "-c", USE + USE_EXTRAS, cwd=tmp_path)
    assert_exported(tmp_path)
    for extra in ("onnx", "tflite", "display", "browser"):
        (command,) = re.findall(rf"extra '{extra}': run `(.*?)`", errors)
        assert shlex.split(command) == ["pip", "install", *requirements()[extra]]

    assert "webgl1-mobile" in run(programs / "glconv", "info", cwd=tmp_path)
    for command in ("info", "run", "compare", "bench", "show"):
        refusal = run(programs / "glconv", command, "net.onnx", cwd=tmp_path, status=1)
        assert 'pip install "onnx>=' in refusal and "Traceback" not in refusal


@pytest.mark.long
def test_an_install_from_a_git_url_works(source, tmp_path):
    programs = install(tmp_path, f"git+{source.as_uri()}")
    run(programs / "python", "-c", USE, cwd=tmp_path)
    assert_exported(tmp_path)


@pytest.mark.skipif(
    sys.version_info >= (3, 12), reason="the oldest releases have no wheels for newer Pythons"
)
@pytest.mark.long
def test_the_lowest_versions_that_are_allowed_work(source, tmp_path):
    # PyTorch is too large a download for this suite.
    extras = requirements().keys() - {"dev", "torch", "hub"}
    needed = [item for extra in sorted(extras) for item in requirements()[extra]]
    lowest = [re.sub(r">=([\d.]+).*", r"==\1", item) for item in needed]
    programs = install(tmp_path, source, *lowest, "hypothesis", "onnxruntime", "pytest")
    run(programs / "python", "-c", USE, cwd=tmp_path)
    tests = [
        "tests/cli/test_image_files.py",
        "tests/display",
        "tests/onnx/test_bad_models.py",
        "tests/onnx/test_exports.py",
        "tests/ops/test_ops.py",
    ]
    run(
        programs / "pytest",
        "-q",
        "--disable-warnings",
        "--gl-profile",
        "webgl2",
        *tests,
        cwd=source,
    )
