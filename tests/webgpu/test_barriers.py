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
def test_a_fused_block_fails_without_a_barrier(monkeypatch, missing):
    numbers, do = itertools.count(), ComputeShader.do

    def do_all_but_one(shader, effect):
        if effect is not BARRIER or next(numbers) != missing:
            do(shader, effect)

    monkeypatch.setattr(ComputeShader, "do", do_all_but_one)
    model = glconv.compile(block(["expansion", "projection"], padding=1), device="webgpu")
    with pytest.raises(Race):
        model.variant([SHAPE])
