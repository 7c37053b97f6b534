"""A profile is the limits of a kind of device, as data. Each target has its own fields."""

from __future__ import annotations

import dataclasses
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from glconv.arrays import Shape
from glconv.errors import ArgumentError, ArgumentTypeError
from glconv.halves import HALF_TOLERANCE
from glconv.target.layout import Layout


@dataclass(frozen=True)
class Profile(ABC):
    """What a device can do. glconv compiles to fit it, and a `Device` enforces it."""

    name: str

    least: ClassVar[Mapping[str, int]]
    """The smallest value that glconv can work with, for each field that is a limit."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if type(value).__name__ != field.type:
                raise ArgumentTypeError(f"a profile's {field.name} is {field.type}, not {value!r}")
            if field.name in self.least and value < (least := self.least[field.name]):
                raise ArgumentError(f"a profile's {field.name} is at least {least}, not {value}")

    @property
    @abstractmethod
    def max_inputs(self) -> int:
        """How many textures or buffers one pass can read."""

    @property
    @abstractmethod
    def preference(self) -> tuple[int, ...]:
        """A page tries the profiles with the highest preference first."""

    @property
    def rounds_results(self) -> bool:
        """Whether a layer's result is stored in half floats, unless it is kept wide."""
        return False

    def rounds_weights(self, shape: Shape) -> bool:
        """Whether a layer that is not wide has its weights in half floats, if they fit those."""
        return False

    @property
    def tolerance(self) -> float:
        """The error allowed in a result, as a fraction of its scale."""
        return HALF_TOLERANCE if self.rounds_results else 1e-4

    @abstractmethod
    def layout(
        self,
        shape: Sequence[int],
        lanes: Sequence[int],
        *,
        block: Sequence[int] | None = None,
        order: Sequence[int] | None = None,
        is_wide: bool = False,
    ) -> Layout:
        """A layout that a pass can write, whose invocations each compute a `block` of vectors."""

    @abstractmethod
    def plain_layout(self, shape: Shape, like: Layout) -> Layout:
        """A layout with the values in row-major order, and stored as `like` stores them."""

    @abstractmethod
    def accepts(self, layout: Layout) -> bool:
        """Whether `layout` was made for a device like this."""

    @property
    @abstractmethod
    def max_picture_size(self) -> int:
        """The longest side that a picture may have."""

    @abstractmethod
    def picture_layout(self, height: int, width: int) -> Layout:
        """The layout of an RGBA picture that a page can show."""

    def can_write(self, layout: Layout) -> bool:
        """Whether a pass can write a tensor in `layout`. The host can upload any."""
        return True

    def readable_layout(self, layout: Layout) -> Layout:
        """The layout in which a tensor that is stored in `layout` can leave the device."""
        return layout

    def derive(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        try:
            return dataclasses.replace(self, **{"name": f"{self.name}-derived", **changes})
        except ArgumentTypeError:
            raise
        except TypeError as error:
            names = ", ".join(field.name for field in dataclasses.fields(self))
            raise ArgumentTypeError(f"{error}; a profile has {names}") from None

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Profile:
        """Read a capability report, as glconv's capability page saves it."""
        try:
            report = json.loads(Path(path).read_bytes())
        except (OSError, ValueError) as error:
            raise ArgumentError(f"cannot read the capability report {path}: {error}") from error
        given = report if isinstance(report, dict) else {}
        fields = {
            kind: [f.name for f in dataclasses.fields(kind)] for kind in Profile.__subclasses__()
        }
        kind = max(fields, key=lambda kind: (len(given.keys() & fields[kind]), len(fields[kind])))
        needed = (f.name for f in dataclasses.fields(kind) if f.default is dataclasses.MISSING)
        if missing := [name for name in needed if name not in given]:
            raise ArgumentError(f"{path} is no capability report: it lacks {', '.join(missing)}")
        return kind(**{name: given[name] for name in fields[kind] if name in given})


ProfileLike = Profile | str | os.PathLike[str]
