"""Assertions on whole models."""

from __future__ import annotations

from typing import Any

import glsl
from glconv.api.model import Model
from glconv.engine.compare import Report
from glconv.engine.devices import LoadedPlan, as_device
from glconv.errors import ShaderError
from glconv.target.plan import Plan
from glconv.webgpu.plan import WebGpuPlan


def assert_matches_reference(model: Model, *inputs: Any, tolerance: float | None = None) -> Report:
    """Fail, naming the first layer that diverges, unless `model` agrees with the reference."""
    __tracebackhide__ = True
    report = model.compare(*inputs, tolerance=tolerance)
    if not report.ok:
        raise AssertionError(str(report))
    return report


def validate_shaders(plan: Plan) -> None:
    """Run a plan's shaders through glslangValidator, with WebGL1's limits where they apply.

    A WebGPU plan's shaders are compiled by wgpu instead, which needs an adapter.
    """
    if isinstance(plan, WebGpuPlan):
        LoadedPlan(as_device(plan.profile), plan)
        return
    for source in plan.programs:
        try:
            glsl.validate([source])
        except glsl.InvalidShader as error:
            step = next(step for step in plan.passes if step.source == source)
            raise ShaderError(f"layer {step.layer!r} ({step.description}): {error}") from None
