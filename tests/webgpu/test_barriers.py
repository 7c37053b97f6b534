"""The check of barriers, which all tests in this folder run, notices one that a kernel lacks."""

import itertools

import pytest

import glconv
from glconv.schedule.tuning import Schedule
from glconv.shader.statements import BARRIER
from glconv.webgpu.compute import ComputeShader
from tests.shader.races import Race
from tests.webgpu.test_blocks import SHAPE, always_fused, block  # noqa: F401 - it is a fixture


@pytest.mark.usefixtures("always_fused")
@pytest.mark.parametrize("missing", [0, 1])
@pytest.mark.parametrize(
    ("stages", "chunk"),
    [(["expansion", "projection"], 6), (["projection"], 1)],
    ids=["with an expansion", "in several chunks"],
)
def test_a_fused_block_fails_without_a_barrier(monkeypatch, missing, stages, chunk):
    def plan(**options):
        model = glconv.compile(block(stages, padding=1), device="webgpu", **options)
        return model.variant([SHAPE]).plan

    # Under some schedules each thread reads only what it wrote, and needs no barrier.
    (job,), schedule = plan().schedules, Schedule((1, 3, 4, 3), (chunk,), workgroup=(64,))
    tuning = glconv.Tuning({job: schedule})
    assert [step.description for step in plan(tuning=tuning).passes] == [f"{job}, {schedule}"]
    numbers, do = itertools.count(), ComputeShader.do

    def do_all_but_one(shader, effect):
        if effect is not BARRIER or next(numbers) != missing:
            do(shader, effect)

    monkeypatch.setattr(ComputeShader, "do", do_all_but_one)
    with pytest.raises(Race):
        plan(tuning=tuning)
