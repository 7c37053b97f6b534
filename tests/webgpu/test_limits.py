"""The profile's limits hold, although the host's adapter allows more."""

import dataclasses
import json
import os
import subprocess
import sys

import pytest

import glconv
from glconv.engine.targets import check_plan
from tests.support import normal

SMALL = glconv.WEBGPU.derive(
    binding_bytes=2**15, workgroup_threads=64, workgroup_bytes=4096, workgroups=16
)
SHAPE = (2, 7, 31, 26)


def network(x):
    y = glconv.conv2d(x, normal(18, 7, 3, 3), padding=1, activation="relu")
    y = glconv.conv2d(y, normal(18, 1, 3, 3), groups=18, stride=2)
    return glconv.max_pool2d(glconv.conv2d(y, normal(5, 18, 1, 1)), 2)


def test_the_profile_has_the_default_limits_of_the_specification():
    assert dataclasses.asdict(glconv.WEBGPU) == {
        "name": "webgpu",
        "binding_bytes": 134_217_728,
        "storage_buffers": 8,
        "uniform_bytes": 65_536,
        "workgroup_threads": 256,
        "workgroup_bytes": 16_384,
        "workgroups": 65_535,
        "max_texture_size": 8192,
        "half_floats": False,
    }


def test_tensors_and_dispatches_are_split_to_fit(gl_devices):
    model = glconv.compile(network, shapes=[SHAPE], device=gl_devices(SMALL))
    plan = model.variant().plan
    assert len(plan.inputs[0].storage) > 1
    assert max(buffer.nbytes for buffer in plan.storage) <= SMALL.binding_bytes
    assert max(step.workgroups for step in plan.passes) <= SMALL.workgroups
    report = model.compare(normal(*SHAPE))
    assert report.ok, report


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"binding_bytes": 4096}, "bytes in a .*storage binding"),
        ({"workgroup_threads": 64}, "threads in a workgroup"),
        ({"workgroup_bytes": 4096}, "bytes of workgroup memory"),
        ({"workgroups": 16}, "workgroups, over"),
    ],
)
def test_a_plan_for_a_larger_device_is_refused(changes, fault):
    weight = normal(130, 258, 3, 3)
    model = glconv.compile(
        lambda x: glconv.conv2d(x, weight), shapes=[(1, 258, 16, 14)], device="webgpu"
    )
    with pytest.raises(glconv.LimitError, match=fault):
        check_plan(model.variant().plan, glconv.WEBGPU.derive(**changes))


def test_a_capability_report_describes_a_device(tmp_path):
    (path := tmp_path / "phone.json").write_text(json.dumps(dataclasses.asdict(SMALL)))
    assert glconv.compile(network, device=path).profile == SMALL


def test_with_no_adapter_the_error_says_what_to_install(tmp_path):
    nowhere = str(tmp_path / "none.json")
    child = subprocess.run(
        [sys.executable, "-c", "import glconv; glconv.Device('webgpu')"],
        env=os.environ | {"VK_DRIVER_FILES": nowhere, "VK_ICD_FILENAMES": nowhere},
        capture_output=True,
        text=True,
    )
    assert "DeviceError" in child.stderr
    assert "apt install mesa-vulkan-drivers" in child.stderr
