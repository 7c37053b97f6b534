from pathlib import Path

import pytest

from tests.onnx.load_case import load_case
from tests.onnx.models import assert_agrees

CASES = sorted(Path(__file__).with_name("cases").glob("*.onnxtxt"))


def test_all_cases_are_found():
    assert len(CASES) >= 41


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
@pytest.mark.parametrize("target", ["webgl", "webgpu"])
def test_case(path, target, gl_devices):
    case = load_case(path)
    assert_agrees(case.model, case.feeds, gl_devices(case.profile if target == "webgl" else target))
