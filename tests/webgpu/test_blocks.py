"""A depthwise layer runs in one dispatch with its neighbours."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glconv
from glconv.engine import targets
from glconv.webgpu.profiles import WebGpuProfile
from tests.support import normal

SHAPE = (2, 10, 13, 9)


def block(stages, hidden=22, kernel=3, first_kernel=1, **window):
    def network(x):
        y = x
        if "expansion" in stages:
            weight = normal(hidden, y.shape[1], first_kernel, first_kernel)
            y = glconv.conv2d(y, weight, normal(hidden), padding=first_kernel // 2)
            y = glconv.relu(y)
        channels = y.shape[1]
        weight, bias = normal(channels, 1, kernel, kernel), normal(channels, seed=1)
        y = glconv.conv2d(y, weight, bias, groups=channels, activation="sigmoid", **window)
        if "projection" in stages:
            y = glconv.conv2d(y, normal(10, channels, 1, 1))
        return y + x if y.shape == x.shape else y

    return network


@pytest.fixture(scope="module")
def always_fused():
    """Small test images would otherwise run layer by layer."""
    target = targets.target_of(glconv.WEBGPU)
    whole = target.fusion._replace(length=lambda builder, layers: len(layers))
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(targets._TARGETS, WebGpuProfile, dataclasses.replace(target, fusion=whole))
        yield


def test_an_inverted_block_takes_fewer_dispatches_than_it_has_layers(device):
    shape = (1, 10, 28, 23)
    network = block(["expansion", "projection"], hidden=62, padding=1)
    model = glconv.compile(network, shapes=[shape], device=device)
    assert len(model.variant().plan.passes) < 3
    assert model.compare(normal(*shape)).ok


def test_a_residual_reads_the_copy_that_its_block_makes_of_a_view(device, always_fused):
    """With three biases, the block has no binding to spare for the view's source."""

    def network(x):
        x = glconv.relu(x).transpose(0, 2, 1, 3)
        y = glconv.conv2d(x, normal(9, 6, 1, 1), normal(9))
        y = glconv.depthwise_conv2d(y, normal(9, 1, 3, 3), normal(9, seed=1), padding=1)
        return x + glconv.conv2d(y, normal(6, 9, 1, 1), normal(6))

    model = glconv.compile(network, shapes=[(2, 7, 6, 5)], device=device)
    assert model.compare(normal(2, 7, 6, 5)).ok
    assert model.variant().plan.passes[-1].description.startswith("expansion+depthwise+projection")


def test_a_layer_with_a_second_reader_is_stored(device):
    def network(x):
        y = glconv.conv2d(x, normal(22, 10, 1, 1))
        return y, glconv.conv2d(y, normal(22, 1, 3, 3), groups=22)

    model = glconv.compile(network, shapes=[SHAPE], device=device)
    assert len(model.variant().plan.passes) == 2
    assert model.compare(normal(*SHAPE)).ok


@pytest.mark.usefixtures("always_fused")
@settings(max_examples=14)
@given(
    stages=st.sampled_from([["expansion"], ["projection"], ["expansion", "projection"]]),
    kernel=st.sampled_from([2, 3, 5]),
    first_kernel=st.sampled_from([1, 3]),
    stride=st.sampled_from([1, 2, (2, 1)]),
    padding=st.sampled_from([0, 1, 2]),
    dilation=st.sampled_from([1, 2]),
    data=st.data(),
)
def test_any_schedule_of_a_block_is_right(gl_devices, stages, data, **options):
    device = gl_devices("webgpu")
    model = glconv.compile(block(stages, **options), shapes=[SHAPE], device=device)
    ((job, schedules),) = model.variant().plan.schedules.items()
    schedule = data.draw(st.sampled_from(schedules))
    model = model.to(device, tuning=glconv.Tuning({job: schedule}))
    (step,) = model.variant().plan.passes
    assert step.description.endswith(str(schedule))
    report = model.compare(normal(*SHAPE))
    assert report.ok, report


@pytest.mark.usefixtures("always_fused")
def test_a_nan_reaches_only_the_outputs_that_read_it(device):
    model = glconv.compile(
        block(["expansion", "projection"], padding=1), shapes=[SHAPE], device=device
    )
    x = normal(*SHAPE)
    x[0, 3, 0, 8] = x[1, 9, 12, 0] = np.nan
    assert model.compare(x).ok
