"""What the options say of how an image becomes a model's input."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field

from glconv.errors import ArgumentError
from glconv.frontend.pixels import input_levels
from glconv.frontend.preprocessing import Preprocessing


@dataclass(frozen=True)
class Normalisation:
    """A pixel, from 0 to 1, becomes (pixel - mean) / std * scale."""

    chosen: Preprocessing = field(default_factory=Preprocessing)
    scale: float | None = None

    def __post_init__(self) -> None:
        mean, std = self.chosen.mean or (0.0,), self.chosen.std or (1.0,)
        if max(map(abs, mean)) > 1 or max(std) > 2:
            raise ArgumentError(
                "--mean and --std are for pixels from 0 to 1: divide them by 255. "
                "For a model that takes pixels from 0 to 255, add --scale 255"
            )
        if min(std) <= 0 or (self.scale is not None and self.scale <= 0):
            raise ArgumentError("--std and --scale must be above zero")

    @property
    def is_neutral(self) -> bool:
        """Whether it leaves a pixel as it is."""
        mean, std = self.chosen.mean, self.chosen.std
        return mean in (None, (0.0,)) and std in (None, (1.0,)) and self.scale is None

    def without_scale(self, dtype: str) -> Preprocessing:
        """The same settings as `export` takes them, with the scale or the type's in the std."""
        black, white = input_levels(dtype)
        if self.scale is None and white - black == 1:
            return self.chosen
        if self.is_neutral:
            return self.chosen.without("mean", "std")
        std = tuple(x / (self.scale or white - black) for x in self.chosen.std or (1.0,))
        return dataclasses.replace(self.chosen, mean=self.chosen.mean or (0.0,), std=std)
