"""Refuses a plan that a profile's real device would, even where the host's driver allows more."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from glconv.errors import LimitError
from glconv.target.plan import Plan
from glconv.target.profile import Profile
from glconv.target.runtime import MAX_ITERATIONS
from glconv.webgl.formats import BITS, UNIFORMS
from glconv.webgl.plan import Draw, Texture, WebGlPlan
from glconv.webgl.profiles import PROFILES, WebGlProfile
from glsl import loop_violations
from glsl.dialects import dialect_of

_UNIFORM = re.compile(r"\buniform\s+(?:\w+p\s+)?(\w+)\s+([^;{]+);")
_VECTORS = {"mat2": 2, "mat3": 3, "mat4": 4}


def check_plan(plan: Plan, profile: Profile) -> None:
    """Raise `LimitError` for the first thing in `plan` that `profile` cannot do."""
    assert isinstance(plan, WebGlPlan) and isinstance(profile, WebGlProfile)
    for texture in plan.storage:
        for fault in _texture_faults(texture, profile):
            raise LimitError(f"profile {profile.name} refuses {fault}")
    for step in plan.passes:
        for fault in (*_draw_faults(plan, step, profile), *_source_faults(step.source, profile)):
            raise LimitError(
                f"profile {profile.name} refuses layer {step.layer!r} ({step.description}): {fault}"
            )


def _texture_faults(texture: Texture, profile: WebGlProfile) -> Iterator[str]:
    if texture.format == UNIFORMS:
        if texture.width > (most := profile.uniform_block_vectors):
            yield f"a uniform block of {texture.width} vectors: the limit is {most}"
        return
    if max(texture.width, texture.height) > profile.max_texture_size:
        size = f"{texture.width}x{texture.height}"
        yield f"a texture of {size}: the size limit is {profile.max_texture_size}"
    if profile.webgl == 1 and texture.layers > 1:
        yield "an array texture: WebGL1 has none"
    if profile.webgl == 1 and texture.format == BITS:
        yield f"a texture of format {BITS.name}: WebGL1 has no integer textures"


def _draw_faults(plan: WebGlPlan, step: Draw, profile: WebGlProfile) -> Iterator[str]:
    target, attachments = plan.storage[step.target], step.layout.layers
    x, y, width, height = step.region
    if not profile.can_draw(target.format):
        yield f"it cannot draw to format {target.format.name}"
    if step.blend and not profile.can_blend(target.format):
        yield f"it cannot blend into format {target.format.name}"
    if attachments > (profile.draw_buffers if profile.webgl == 2 else 1):
        yield f"{attachments} attachments, with {profile.draw_buffers} draw buffers"
    if (size := attachments * target.format.pixel_bytes) > profile.attachment_bytes:
        yield f"attachments of {size} bytes a pixel, over the limit of {profile.attachment_bytes}"
    if x + width > target.width or y + height > target.height or attachments > target.layers:
        yield "it draws outside its target"
    if 2 * max(width, height) > profile.max_texture_size:
        yield f"its viewport is larger than {profile.max_texture_size}"
    if len(step.samplers) > profile.texture_units:
        yield f"{len(step.samplers)} samplers, with {profile.texture_units} texture units"
    if any(texture == step.target for _, texture in step.inputs):
        yield "it reads the texture that it draws to (a feedback loop)"
    if step.iterations > MAX_ITERATIONS:
        yield f"{step.iterations:,} loop iterations a fragment, over {MAX_ITERATIONS:,}"


@lru_cache(maxsize=1024)
def _source_faults(source: str, profile: WebGlProfile) -> tuple[str, ...]:
    dialect, faults = dialect_of(source), []
    if dialect not in (profile.dialect, PROFILES["webgl1"].dialect):
        faults.append(f"the shader must begin with {profile.dialect.version}")
    code = re.sub(r"//.*", "", source)
    if re.search(r"^\s*#\s*extension\b", code, re.MULTILINE):
        faults.append("the shader asks for an extension")
    if dialect is not None and dialect.constant_loops:
        faults += [f"WebGL1 forbids {loop}" for loop in loop_violations(code)]
    samplers = vectors = 0
    for kind, names in _UNIFORM.findall(code):
        count = sum(int(size or 1) for size in re.findall(r"\w+\s*(?:\[\s*(\d+)\s*\])?", names))
        if "sampler" in kind:
            samplers += count
        else:
            vectors += count * _VECTORS.get(kind, 1)
    if samplers > profile.texture_units:
        faults.append(f"{samplers} samplers, with {profile.texture_units} texture units")
    if vectors > profile.uniform_vectors:
        faults.append(f"{vectors} uniform vectors, over the limit of {profile.uniform_vectors}")
    return tuple(faults)
