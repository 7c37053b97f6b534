"""Finds profiles by name, and hands each profile's work to its target."""

from __future__ import annotations

import os

from glconv.errors import ArgumentError
from glconv.lowering import pipeline
from glconv.lowering.builder import Builder
from glconv.lowering.target import Target
from glconv.target.layout import Layout
from glconv.target.plan import Plan
from glconv.target.profile import Profile, ProfileLike
from glconv.webgl.profiles import PROFILES, WebGlProfile
from glconv.webgl.target import WEBGL
from glconv.webgpu.profiles import WEBGPU, WEBGPU_F16, WebGpuProfile
from glconv.webgpu.target import WEBGPU_TARGET

_TARGETS: dict[type[Profile], Target] = {WebGlProfile: WEBGL, WebGpuProfile: WEBGPU_TARGET}

NAMED_PROFILES: dict[str, Profile] = {**PROFILES, WEBGPU.name: WEBGPU, WEBGPU_F16.name: WEBGPU_F16}


def target_of(profile: Profile) -> Target:
    return _TARGETS[type(profile)]


def as_profile(profile: ProfileLike) -> Profile:
    """A profile from its name, or from the path of a capability report."""
    if isinstance(profile, Profile):
        return profile
    if isinstance(profile, str) and profile in NAMED_PROFILES:
        return NAMED_PROFILES[profile]
    if isinstance(profile, os.PathLike) or (
        isinstance(profile, str) and profile.lower().endswith(".json")
    ):
        return Profile.load(profile)
    raise ArgumentError(
        f"unknown profile {profile!r}: use {', '.join(NAMED_PROFILES)}, a Profile, "
        "or the path of a capability report (.json)"
    )


def new_builder(profile: Profile, layer: str) -> Builder:
    """A builder for a small plan that is made without a graph."""
    return pipeline.lone_builder(target_of(profile), profile, layer)


def conversion_plan(source: Layout, target: Layout, profile: Profile) -> Plan:
    """A plan that repacks a tensor. The two shapes may be reshapes of each other."""
    return pipeline.repacking(new_builder(profile, "conversion"), source, target)


def check_plan(plan: Plan, profile: Profile) -> None:
    """Raise `LimitError` for the first thing in `plan` that `profile` cannot do."""
    target_of(profile).check_plan(plan, profile)
