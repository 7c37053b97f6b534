"""How an image becomes an input: what a model says of that, and what a user chooses instead."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Numbers = tuple[float, ...]
Size = tuple[int, int]
"""A height and a width."""

FITS = ("stretch", "contain", "cover")
FILTERS = ("bilinear", "bicubic")
ALIGNMENTS = ("center", "center-even", "top-left")
"""An odd pixel is cut or padded at the end. "center-even" cuts an even number at the start."""

_USUAL_PHOTOS = ((3, 4), (4, 3), (2, 3), (3, 2), (9, 16), (16, 9), (1, 1))
_PIXELS_A_UNIT = 300
_LONGEST_ASPECT = 8


class Edges(NamedTuple):
    """Limits within which a photo keeps its proportions. js/src/ranges.ts has the same rule."""

    shortest: int
    """The length of its shorter side, unless that breaks another limit. 0 is no limit."""
    height: int
    width: int
    multiple: int = 1

    def size_for(self, height: int, width: int) -> Size:
        limits = zip(self[:3], (min(height, width), height, width), strict=True)
        zoom = min(limit / side for limit, side in limits if limit)
        # As in transformers, the shorter side is rounded, and the longer is cut.
        sides = (
            math.floor(side * zoom + (0.5 if side == min(height, width) else 1e-9))
            for side in (height, width)
        )
        height, width = (max(math.ceil(x / self.multiple), 1) * self.multiple for x in sides)
        return height, width

    @property
    def ranges(self) -> list[tuple[range, range]]:
        """The heights and widths of wide photos, and of upright ones, if both have a limit."""
        if not (self.height and self.width):
            return []
        square = self.size_for(1, 1)
        wide, upright = self.size_for(1, _LONGEST_ASPECT), self.size_for(_LONGEST_ASPECT, 1)
        return [(self._span(square[0], h), self._span(square[1], w)) for h, w in (wide, upright)]

    def _span(self, *ends: int) -> range:
        return range(min(ends), max(ends) + 1, self.multiple)


@dataclass(frozen=True)
class SizeRule:
    """The size at which a model wants to see a photo."""

    text: str
    size_for: Callable[[int, int], Size] = field(repr=False, compare=False)
    """It takes the photo's height and width."""
    edges: Edges | None = None
    """If the rule is of this kind, a page can follow it too."""

    @classmethod
    def fixed(cls, height: int, width: int) -> SizeRule:
        return cls(f"{height}x{width}", lambda *_: (height, width))

    @property
    def usual_sizes(self) -> list[Size]:
        """The sizes for photos of the usual proportions. A fixed rule has only one."""
        photos = ((h * _PIXELS_A_UNIT, w * _PIXELS_A_UNIT) for h, w in _USUAL_PHOTOS)
        return list(dict.fromkeys(self.size_for(*photo) for photo in photos))

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Preprocessing:
    """Its settings are named as `export`'s options are. None leaves one to its default."""

    size: SizeRule | None = None
    """It serves where the input's height and width are open. Such an input is channels first."""
    fit: str | None = None
    center_crop: Numbers | None = None
    """The shares of a height and a width that are kept, of the size that the image is fitted to."""
    align: str | None = None
    fill: Numbers | None = None
    filter: str | None = None
    mean: Numbers | None = None
    std: Numbers | None = None
    bgr: bool | None = None
    in_bytes: bool = False
    """Whether a resize rounds to bytes after each axis, as Pillow does. Classifiers notice it."""
    source: str = ""
    """Where a model's own settings were found."""
    not_applied: tuple[str, ...] = ()
    """What else that source asks for, which glconv cannot do."""
    overridden: tuple[str, ...] = ()
    """The settings that the user chose."""

    @property
    def settings(self) -> dict[str, Any]:
        """Those that are not left to their defaults."""
        notes = ("in_bytes", "source", "not_applied", "overridden")
        return {k: v for k, v in vars(self).items() if v is not None and k not in notes}

    @property
    def edges(self) -> Edges | None:
        return self.size.edges if self.size else None

    def without(self, *names: str) -> Preprocessing:
        unset: dict[str, Any] = dict.fromkeys(names)
        return dataclasses.replace(self, **unset)

    def overridden_by(self, chosen: Preprocessing) -> Preprocessing:
        # The model's crop and alignment belong to its own fit.
        own = self if chosen.fit in (None, self.fit) else self.without("center_crop", "align")
        return dataclasses.replace(own, **chosen.settings, overridden=tuple(chosen.settings))

    def __str__(self) -> str:
        """What is used, and where it comes from."""
        origins: dict[str, list[str]] = {}
        for name, value in self.settings.items():
            origin = "as given" if name in self.overridden else f"from {self.source}"
            origins.setdefault(origin, []).append(f"{name} {_text(value)}")
        parts = [f"{', '.join(texts)} ({origin})" for origin, texts in origins.items()]
        if self.not_applied:
            parts.append(f"NOT APPLIED from {self.source}: {', '.join(self.not_applied)}")
        return "; ".join(parts)


@dataclass(frozen=True)
class Labels:
    """The names of the classes that an output scores or gives."""

    names: tuple[str, ...] = field(repr=False)
    source: str

    def __str__(self) -> str:
        return f"{len(self.names):,} labels (from {self.source})"


def _text(value: object) -> str:
    if not isinstance(value, tuple):
        return str(value)
    numbers = value if len(set(value)) > 1 else value[:1]
    return ",".join(f"{number:.4g}" for number in numbers)
