"""Every way to share out a convolution gives the reference's result."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glconv
from glconv.schedule.tuning import Schedule
from glconv.search.tuner import tune
from tests.support import assert_close, normal


def convolution(device, shape, weight, schedule=None, **options):
    def network(x):
        return glconv.conv2d(x, weight, normal(len(weight)), activation="relu", **options)

    model = glconv.compile(network, shapes=[shape], device=device)
    if schedule is None:
        return model
    (job,) = model.variant().plan.schedules
    return model.to(device, tuning=glconv.Tuning({job: schedule}))


def assert_right(model, shape):
    report = model.compare(normal(*shape))
    assert report.ok, report


@settings(max_examples=16)
@given(
    rows=st.sampled_from([1, 2, 7]),
    slices=st.sampled_from([1, 2]),
    taps=st.sampled_from([(1, 1), (3, 1), (2, 2)]),
    split=st.sampled_from([1, 2, 3, 4, 6]),
    workgroup=st.sampled_from([(1, 32), (2, 4), (3, 8), (5, 1)]),
    stride=st.sampled_from([1, 2]),
)
def test_a_tuned_schedule_is_used_and_right(
    gl_devices, rows, slices, taps, split, workgroup, stride
):
    shape, weight = (2, 22, 15, 9), normal(10, 22, 3, 2)
    schedule = Schedule((1, 1, slices, rows, 1), (*taps, 1), split, workgroup=workgroup)
    model = convolution(gl_devices("webgpu"), shape, weight, schedule, stride=stride, padding=1)
    assert model.variant().plan.passes[-1].description.endswith(str(schedule))
    assert_right(model, shape)


def test_partial_sums_that_overfill_workgroup_memory_take_several_rounds(device):
    shape, schedule = (1, 63, 9, 5), Schedule((1, 1, 2, 8, 1), (3, 1, 1), 16, workgroup=(2, 8))
    model = convolution(device, shape, normal(13, 63, 3, 3), schedule, padding=1)
    (step,) = model.variant().plan.passes
    assert step.threads * 16 * 16 > step.workgroup_bytes == device.profile.workgroup_bytes
    assert_right(model, shape)


@pytest.mark.parametrize(
    "schedule",
    [
        Schedule((1, 1, 1, 1, 1), (1, 1, 1), 1),
        Schedule((1, 1, 1, 1, 1), (1, 1, 4), 1, workgroup=(1, 64)),
        Schedule((1, 1, 1, 1, 1), (1, 1, 1), 6, workgroup=(8, 8)),
        Schedule((1, 1, 1, 0, 1), (1, 1, 1), 1, workgroup=(1, 64)),
        Schedule((1, 1, 1, 1, 1), (1, 1, 1), 1, True, (1, 64)),
    ],
    ids=["WebGL's", "uneven unroll", "too many threads", "empty block", "literals"],
)
def test_a_tuned_schedule_that_does_not_fit_is_ignored(device, schedule):
    shape, weight = (1, 22, 7, 9), normal(10, 22, 3, 3)
    tuned, plain = (convolution(device, shape, weight, s) for s in (schedule, None))
    assert tuned.variant().plan.programs == plain.variant().plan.programs


def test_a_first_layer_reads_its_few_weights_from_uniforms(device):
    shape, weight = (2, 3, 150, 203), normal(13, 3, 3, 3)
    weight[0, 0] = 0
    model = convolution(device, shape, weight, padding=1)
    assert model.variant().plan.passes[0].description.endswith("uniform weights")
    x = normal(*shape)
    x[0, 0, 5, 5] = np.nan
    report = model.compare(x)
    assert report.ok, report


def test_the_tuner_finds_schedules_that_a_file_keeps(device, tmp_path):
    shape, weight = (1, 10, 9, 7), normal(6, 10, 3, 3)
    model = convolution(device, shape, weight)
    tuning = tune(model, normal(*shape), candidates=3).tuning
    tuning.save(tmp_path / "tuning.json")
    assert glconv.Tuning.load(tmp_path / "tuning.json") == tuning
    tuned = model.to(device, tuning=tmp_path / "tuning.json")
    assert_close(tuned(normal(*shape)), model(normal(*shape)))
