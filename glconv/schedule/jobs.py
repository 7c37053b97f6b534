"""The key under which a kernel's schedule is chosen, tuned and stored."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from glconv.arrays import Shape
from glconv.boxes import format_shape
from glconv.graph.nodes import Window
from glconv.sizes import high_of

NO_WINDOW = Window((), (), (), ())


class Job(NamedTuple):
    """What a kernel is asked to do. Layers with equal jobs get the same schedule."""

    kernel: str
    source: Shape
    result: Shape
    window: Window = NO_WINDOW
    chunk: int | None = None
    groups: int | None = None
    """The groups of a filter's gradient. Other kernels have theirs in their shapes."""
    is_depthwise: bool = False

    @property
    def family(self) -> Hashable:
        """It is equal for jobs whose shaders can differ in their numbers alone."""
        return self.kernel, self.window.kernel, self.window.stride

    def __str__(self) -> str:
        """Tuning files store a job under this name, so its wording must not change."""
        facts = [
            f"{self.kernel} {format_shape(self.source)} to {format_shape(self.result)}",
            self.groups and f"{self.groups} groups",
            self.window.rank and _describe(self.window),
            self.chunk and f"chunks of {self.chunk}",
            self.is_depthwise and "depthwise",
        ]
        return ", ".join(str(fact) for fact in facts if fact)


def _describe(window: Window) -> str:
    facts = [("transposed " if window.transposed else "") + format_shape(window.kernel)]
    for name, values, plain in (
        ("stride", window.stride, 1),
        ("dilation", window.dilation, 1),
        ("pad", tuple(map(high_of, window.before)), 0),
    ):
        if set(values) != {plain}:
            facts.append(f"{name} {format_shape(values)}")
    return " ".join(facts)
