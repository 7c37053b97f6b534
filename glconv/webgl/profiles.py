"""Device profiles: the limits of a kind of WebGL device, as data."""

from __future__ import annotations

import dataclasses
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from glconv.errors import ArgumentError, ArgumentTypeError
from glconv.webgl.formats import BITS, BYTES, FLOAT16, FLOAT32, Format
from glsl import DIALECTS, Dialect

_LEAST = {
    "max_texture_size": 64,
    "texture_units": 8,
    "draw_buffers": 1,
    "attachment_bytes": 16,
    "uniform_vectors": 16,
}


@dataclass(frozen=True)
class Profile:
    """What a device can do. glconv compiles to fit it, and the emulator enforces it."""

    name: str
    webgl: int
    """1 or 2."""
    max_texture_size: int
    texture_units: int
    draw_buffers: int
    attachment_bytes: int
    """Bytes a pixel, over all the colour attachments of a draw."""
    uniform_vectors: int
    float32_targets: bool
    """Whether it draws to float32 textures. If not, it draws to half floats."""
    float32_blending: bool
    float_readback: bool

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if type(value).__name__ != field.type:
                raise ArgumentTypeError(f"a profile's {field.name} is {field.type}, not {value!r}")
            if field.name in _LEAST and value < _LEAST[field.name]:
                least = _LEAST[field.name]
                raise ArgumentError(f"a profile's {field.name} is at least {least}, not {value}")
        if self.webgl not in (1, 2):
            raise ArgumentError(f"a profile's webgl is 1 or 2, not {self.webgl}")

    def derive(self, **changes: Any) -> Profile:
        """A copy with some fields changed."""
        try:
            return dataclasses.replace(self, **{"name": f"{self.name}-derived", **changes})
        except ArgumentTypeError:
            raise
        except TypeError as error:
            raise ArgumentTypeError(f"{error}; a profile has {_field_names()}") from None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Profile:
        """Read a capability report, as glconv's capability page saves it."""
        try:
            report = json.loads(Path(path).read_bytes())
        except (OSError, ValueError) as error:
            raise ArgumentError(f"cannot read the capability report {path}: {error}") from error
        names = [field.name for field in dataclasses.fields(cls)]
        if missing := [n for n in names if not isinstance(report, dict) or n not in report]:
            raise ArgumentError(f"{path} is no capability report: it lacks {', '.join(missing)}")
        return cls(**{name: report[name] for name in names})

    @property
    def dialect(self) -> Dialect:
        return DIALECTS["es300" if self.webgl == 2 else "es100"]

    @property
    def storage(self) -> Format:
        """The format of a layer's result."""
        return FLOAT32 if self.float32_targets else FLOAT16

    @property
    def wide(self) -> Format:
        """A format that it can draw to and that loses nothing of a float32."""
        return FLOAT32 if self.float32_targets else self._encoded

    @property
    def _encoded(self) -> Format:
        return BITS if self.webgl == 2 else BYTES

    @property
    def max_block(self) -> int:
        """Texels that one fragment can write."""
        fitting = min(self.draw_buffers, self.attachment_bytes // FLOAT32.texel_bytes, 8)
        return fitting if self.webgl == 2 else 1

    @property
    def tolerance(self) -> float:
        """The error allowed in a result, as a fraction of its largest value."""
        return 1e-4 if self.float32_targets else 2e-2

    def format(self, wide: bool) -> Format:
        return self.wide if wide else self.storage

    def can_draw(self, format: Format) -> bool:
        return format in (self.storage, FLOAT16, BYTES, self._encoded)

    def can_blend(self, format: Format) -> bool:
        return self.can_draw(format) and (
            self.float32_blending if format == FLOAT32 else format != BITS
        )

    @property
    def can_blend_sums(self) -> bool:
        """Whether blending adds without loss."""
        return self.can_blend(FLOAT32)

    def can_read(self, format: Format) -> bool:
        return self.can_draw(format) and (self.float_readback or format.is_encoded)

    def readable(self, format: Format) -> Format:
        """The format in which values stored in `format` leave the device."""
        return format if self.can_read(format) else self._encoded


def _field_names() -> str:
    return ", ".join(field.name for field in dataclasses.fields(Profile))


_WEBGL2 = Profile(
    name="webgl2",
    webgl=2,
    max_texture_size=8192,
    texture_units=16,
    draw_buffers=8,
    attachment_bytes=128,
    uniform_vectors=1024,
    float32_targets=True,
    float32_blending=True,
    float_readback=True,
)
_WEBGL2_MOBILE_F32 = _WEBGL2.derive(
    name="webgl2-mobile-f32",
    max_texture_size=4096,
    draw_buffers=4,
    attachment_bytes=64,
    uniform_vectors=224,
    float32_blending=False,
)
_WEBGL2_MOBILE = _WEBGL2_MOBILE_F32.derive(name="webgl2-mobile", float32_targets=False)
_ONE_BUFFER = {"webgl": 1, "draw_buffers": 1, "attachment_bytes": 16}

PROFILES = {
    profile.name: profile
    for profile in (
        _WEBGL2,
        _WEBGL2.derive(name="webgl1", **_ONE_BUFFER),
        _WEBGL2_MOBILE_F32,
        _WEBGL2_MOBILE,
        _WEBGL2_MOBILE.derive(
            name="webgl1-mobile",
            texture_units=8,
            uniform_vectors=64,
            float_readback=False,
            **_ONE_BUFFER,
        ),
    )
}

ProfileLike = Profile | str | os.PathLike[str]


def as_profile(profile: ProfileLike) -> Profile:
    """A profile from its name, or from the path of a capability report."""
    if isinstance(profile, Profile):
        return profile
    if isinstance(profile, str) and profile in PROFILES:
        return PROFILES[profile]
    if isinstance(profile, os.PathLike) or (
        isinstance(profile, str) and profile.lower().endswith(".json")
    ):
        return Profile.load(profile)
    raise ArgumentError(
        f"unknown profile {profile!r}: use {', '.join(PROFILES)}, a Profile, "
        "or the path of a capability report (.json)"
    )
