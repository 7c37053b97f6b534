"""Refuses a plan that a profile's real device would, even where the host's adapter allows more."""

from __future__ import annotations

from collections.abc import Iterator

from glconv.boxes import ceil_div
from glconv.errors import LimitError
from glconv.target.plan import Plan
from glconv.target.profile import Profile
from glconv.target.runtime import MAX_ITERATIONS
from glconv.webgpu.plan import Dispatch, Picture, WebGpuPlan
from glconv.webgpu.profiles import WebGpuProfile


def check_plan(plan: Plan, profile: Profile) -> None:
    """Raise `LimitError` for the first thing in `plan` that `profile` cannot do."""
    assert isinstance(plan, WebGpuPlan) and isinstance(profile, WebGpuProfile)
    for step in plan.passes:
        for fault in _faults(plan, step, profile):
            raise LimitError(
                f"profile {profile.name} refuses layer {step.layer!r} ({step.description}): {fault}"
            )


def _faults(plan: WebGpuPlan, step: Dispatch, profile: WebGpuProfile) -> Iterator[str]:
    storage_buffers = sum(binding.type.endswith("storage") for binding in step.bindings)
    needs = [
        ("storage buffers", storage_buffers, profile.storage_buffers),
        ("threads in a workgroup", step.threads, profile.workgroup_threads),
        ("bytes of workgroup memory", step.workgroup_bytes, profile.workgroup_bytes),
        ("workgroups", step.workgroups, profile.workgroups),
        ("bytes of parameters", 16 * ceil_div(len(step.uniforms), 4), profile.uniform_bytes),
        ("loop iterations in a thread", step.iterations, MAX_ITERATIONS),
    ]
    for type, resource in step.bindings:
        if isinstance(resource, int) and not isinstance(plan.storage[resource], Picture):
            limit = profile.uniform_bytes if type == "uniform" else profile.binding_bytes
            needs.append((f"bytes in a {type} binding", plan.storage[resource].nbytes, limit))
    for what, need, limit in needs:
        if need > limit:
            yield f"{need:,} {what}, over the limit of {limit:,}"
    if "enable f16;" in step.source and not profile.half_floats:
        yield "it has half floats"
    if any(buffer == step.target for _, buffer in step.inputs):
        yield "it binds one buffer both to read and to write"
