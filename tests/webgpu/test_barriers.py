"""The check of barriers, which all tests in this folder run, notices one that a kernel lacks."""

import itertools

import pytest

import glconv
from glconv.shader.statements import BARRIER
from glconv.webgpu.compute import ComputeShader
from tests.shader.races import Race
from tests.webgpu.test_blocks import SHAPE, always_fused, block  # noqa: F401 - it is a fixture


@pytest.mark.usefixtures("always_fused")
@pytest.mark.parametrize("missing", [0, 1])
@pytest.mark.parametrize(
    ("stages", "shape"),
    [(["expansion", "projection"], SHAPE), (["projection"], (8, 600, 30, 20))],
    ids=["with an expansion", "in several chunks"],
)
def test_a_fused_block_fails_without_a_barrier(monkeypatch, missing, stages, shape):
    def plan():
        return glconv.compile(block(stages, padding=1), device="webgpu").variant([shape]).plan

    assert len(plan().passes) == 1
    numbers, do = itertools.count(), ComputeShader.do

    def do_all_but_one(shader, effect):
        if effect is not BARRIER or next(numbers) != missing:
            do(shader, effect)

    monkeypatch.setattr(ComputeShader, "do", do_all_but_one)
    with pytest.raises(Race):
        plan()
