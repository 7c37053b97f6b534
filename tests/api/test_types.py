"""Type checkers see each op's real signature."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]

PROGRAM = """
from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import glconv
from glconv import Tensor

x: NDArray[np.float32] = np.ones((1, 3, 8, 8), np.float32)
t = glconv.tensor(x)
assert_type(glconv.conv2d(x, x, [1.0], 2, padding="same", device="webgl1"), NDArray[Any])
assert_type(glconv.conv2d(t, x), Tensor)
assert_type(glconv.conv2d(x, x, add_to=t), Tensor)
assert_type(glconv.concat([x, x]), NDArray[Any])
assert_type(glconv.concat([x, t]), Tensor)
assert_type(glconv.topk(t, 2).indices, Tensor)
assert_type(glconv.where(t[0] > 0, t**2, 0.0), Tensor)
assert_type(glconv.reference.max_pool2d(t, 2, 2), NDArray[Any])

glconv.conv2d(x, x, strides=2)  # wrong
glconv.conv2d(x, x, stride=1.5)  # wrong
glconv.relu()  # wrong
glconv.relu(x, device=3)  # wrong
glconv.relu(x).numpy()  # wrong
glconv.reference.softmax(x, axis=1)  # wrong
glconv.reference.no_such_op(x)  # wrong
"""


def test_the_stubs_are_current():
    for path, text in runpy.run_path(str(ROOT / "scripts/write_stubs.py"))["stubs"]().items():
        assert path.read_text() == text, "run `python scripts/write_stubs.py`"


def test_mypy_accepts_right_calls_and_finds_wrong_ones(tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", str(program)]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    wrong = {at for at, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# wrong")}
    assert set(map(int, re.findall(r"program.py:(\d+): error", report))) == wrong, report
