"""A few whole plans, so that a change to the generated code shows in its commit.

`RENEW=1 pytest tests/snapshots` writes them again.
"""

import os
from pathlib import Path

import numpy as np
import pytest

import glconv
from scripts.snapshot import describe

WEIGHT = np.arange(8 * 8 * 3, dtype=np.float32).reshape(8, 8, 1, 3) / 64


def convolution(x):
    return glconv.relu(glconv.conv2d(x, WEIGHT, WEIGHT[:, 0, 0, 0], padding=(0, 1)))


def pooling(x):
    return glconv.max_pool2d(x, 2)


@pytest.mark.parametrize(
    ("network", "profile"),
    [(convolution, "webgl2"), (pooling, "webgl1-mobile"), (pooling, "webgpu")],
)
def test_the_plan_is_as_recorded(network, profile):
    text = describe(glconv.compile(network, shapes=[(1, 8, 4, 6)], device=profile).plan)
    path = Path(__file__).with_name(f"{network.__name__}.{profile}.txt")
    if os.environ.get("RENEW"):
        path.write_text(text)
    assert text == path.read_text(), "if the change is meant, run: RENEW=1 pytest tests/snapshots"
