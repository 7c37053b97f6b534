"""Schedules, and the file that records the best ones found by measuring."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from glconv.arrays import Shape
from glconv.boxes import format_shape
from glconv.errors import ArgumentError, ArgumentTypeError

FORMAT_VERSION = 1
_KIND = "glconv-tuning"
_SOFTWARE = ("llvmpipe", "softpipe", "swiftshader", "software")


def is_gpu(renderer: str) -> bool:
    return not any(name in renderer.lower() for name in _SOFTWARE)


class Schedule(NamedTuple):
    """How a kernel divides its work. Every schedule gives the same result, up to rounding."""

    block: Shape
    """How many vectors one thread computes along each axis of the output."""
    unroll: Shape
    """How many steps are written out in one turn of each loop, outermost first."""
    split: int = 1
    """How many threads share one sum, for outputs too small to fill the device."""
    literal: bool = False
    """Whether the weights are in the shader's text, which saves their fetches."""
    workgroup: Shape = ()
    """How many blocks a WebGPU workgroup has along the channels and the pixels, or its threads."""
    uniform: bool = False
    """Whether the weights are bound as a uniform buffer."""
    tiled: bool = False
    """Whether a workgroup first copies its inputs and weights into workgroup memory."""

    def __str__(self) -> str:
        block = format_shape([extent for extent in self.block if extent > 1] or [1])
        unroll = f", unroll {format_shape(self.unroll)}" if self.unroll else ""
        split = f", split {self.split}" if self.split > 1 else ""
        workgroup = f", workgroup {format_shape(self.workgroup)}" if self.workgroup else ""
        weights = ", literal weights" * self.literal + ", uniform weights" * self.uniform
        return f"block {block}{unroll}{split}{workgroup}{weights}{', tiled' * self.tiled}"


@dataclass(frozen=True)
class Tuning:
    """Schedules that overrule the cost model. Those that fit no job of a plan are ignored."""

    schedules: Mapping[str, Schedule] = field(default_factory=dict)
    """The keys are the names of jobs. The jobs of `Plan.schedules` may be given in their place."""
    renderer: str = ""
    """Where they were measured."""
    gpu: bool | None = None
    """Whether plans are for a GPU, not a software renderer. None follows the driver in use."""

    def __post_init__(self) -> None:
        named = {str(job): schedule for job, schedule in self.schedules.items()}
        object.__setattr__(self, "schedules", named)

    def on_driver(self, renderer: str) -> Tuning:
        """The same tuning, with `gpu` settled by the driver's name if it was left open."""
        if self.gpu is not None:
            return self
        return Tuning(self.schedules, self.renderer, is_gpu(renderer))

    def save(self, path: str | os.PathLike[str]) -> None:
        schedules = {job: schedule._asdict() for job, schedule in self.schedules.items()}
        header: dict[str, object] = {
            "format": _KIND,
            "version": FORMAT_VERSION,
            "renderer": self.renderer,
        }
        header["gpu"] = self.gpu
        partial = Path(f"{os.fspath(path)}.{os.getpid()}.partial")
        try:
            partial.write_text(json.dumps({**header, "schedules": schedules}, indent=1) + "\n")
            partial.replace(path)
        except OSError as error:
            if partial.exists():
                partial.unlink()
            raise ArgumentError(f"cannot write the tuning file {path}: {error.strerror}") from error

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Tuning:
        try:
            saved = json.loads(Path(path).read_bytes())
        except (OSError, ValueError) as error:
            raise ArgumentError(f"cannot read the tuning file {path}: {error}") from error
        if not isinstance(saved, dict) or saved.get("format") != _KIND:
            raise ArgumentError(f"{path} is not a tuning file: `glconv bench --tune` writes one")
        if saved.get("version") != FORMAT_VERSION:
            raise ArgumentError(
                f"the tuning file {path} has format version {saved.get('version')}, "
                f"and this glconv reads version {FORMAT_VERSION}"
            )
        try:
            schedules = {
                job: Schedule(
                    tuple(s["block"]),
                    tuple(s["unroll"]),
                    s["split"],
                    s["literal"],
                    tuple(s.get("workgroup", ())),
                    s.get("uniform", False),
                    s.get("tiled", False),
                )
                for job, s in saved["schedules"].items()
            }
            return cls(schedules, saved["renderer"], saved["gpu"])
        except (KeyError, TypeError, AttributeError) as error:
            raise ArgumentError(f"the tuning file {path} is damaged: {error!r}") from error


TuningLike = Tuning | str | os.PathLike[str] | None


def as_tuning(tuning: TuningLike) -> Tuning:
    if isinstance(tuning, str | os.PathLike):
        return Tuning.load(tuning)
    if tuning is not None and not isinstance(tuning, Tuning):
        raise ArgumentTypeError(f"tuning is a Tuning or a path, not {type(tuning).__name__}")
    return tuning or Tuning()
