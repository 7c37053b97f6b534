"""How an image's pixels become a model's input values."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from glconv.arrays import Array
from glconv.errors import ArgumentError
from glconv.frontend.pixels import input_levels, input_mean_and_std
from glconv.web.options import checked_fill


@dataclass(frozen=True)
class Normalisation:
    """A pixel, from 0 to 1, becomes (pixel - mean) / std * scale."""

    mean: tuple[float, ...] = (0.0,)
    std: tuple[float, ...] = (1.0,)
    scale: float | None = None
    bgr: bool = False
    fit: str = "stretch"
    fill: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        checked_fill(self.fill)
        if max(map(abs, self.mean)) > 1 or max(self.std) > 2:
            raise ArgumentError(
                "--mean and --std are for pixels from 0 to 1: divide them by 255. "
                "For a model that takes pixels from 0 to 255, add --scale 255"
            )
        if min(self.std) <= 0 or (self.scale is not None and self.scale <= 0):
            raise ArgumentError("--std and --scale must be above zero")

    @property
    def is_default(self) -> bool:
        """Whether the user left the input's type to say what a pixel becomes."""
        return (self.mean, self.std, self.scale) == ((0.0,), (1.0,), None)

    def mean_and_divisor(self, dtype: str) -> tuple[Array, Array]:
        black, white = input_levels(dtype)
        mean = input_mean_and_std(dtype)[:1] if self.is_default else self.mean
        return np.array(mean), np.array(self.std) / (self.scale or white - black)

    def apply(self, planes: Array, dtype: str) -> Array:
        """`planes` are (channel, row, column), in the model's order of channels."""
        for option, values in (("--mean", self.mean), ("--std", self.std)):
            if len(values) not in (1, len(planes)):
                raise ArgumentError(
                    f"{option} has {len(values)} numbers, but the input has {len(planes)} channels"
                )
        mean, divisor = (
            values.astype(np.float32).reshape(-1, 1, 1) for values in self.mean_and_divisor(dtype)
        )
        return np.asarray((planes - mean) / divisor)
