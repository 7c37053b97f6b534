"""The values that stand for black and white in a tensor, where the user has not said."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from glconv.errors import ArgumentError
from glconv.frontend.networks import TensorInfo
from glconv.frontend.preprocessing import Numbers, Preprocessing

Levels = tuple[float, float]
"""The values of black and of white."""

_BYTES: dict[str, Levels] = {"uint8": (0, 255), "int8": (-128, 127)}
_FEWEST_LEVELS = 16
"""A normalisation that leaves a colour fewer whole numbers was meant for floats."""
_SATURATION = 0.1
"""A scale comes from sample images, so colours may pass its range by this share, and are cut."""


def is_scaled(info: TensorInfo) -> bool:
    """Whether colours pass through the tensor's scale, as they do in a 16-bit quantised model.

    They are then the real numbers that it stands for. Quantised bytes are pixels as they are.
    """
    return info.scale is not None and info.dtype in ("int16", "uint16")


def colour_type(info: TensorInfo) -> str:
    """The type whose levels a tensor's colours have."""
    return "float32" if is_scaled(info) else info.dtype


def colour_steps(info: TensorInfo) -> tuple[float, int]:
    """The `scale` and `zero` by which a tensor holds a colour's value as `value / scale + zero`."""
    return (info.scale or 1.0, info.zero_point) if is_scaled(info) else (1.0, 0)


def output_levels(dtype: str) -> Levels:
    """Bytes span their type. Wider whole numbers are masks or classes, and not colours."""
    return _BYTES.get(dtype, (0, 1))


def input_levels(dtype: str) -> Levels:
    """Any input of whole numbers takes an image as bytes."""
    return _BYTES.get(dtype, (0, 255) if np.dtype(dtype).kind in "iu" else (0, 1))


def input_mean_and_std(dtype: str) -> tuple[float, float]:
    """The `mean` and `std` for which `(colour - mean) / std` spans the input's levels."""
    black, white = input_levels(dtype)
    return abs(black) / (white - black), 1 / (white - black)


def preprocessing_of(info: TensorInfo, chosen: Preprocessing) -> Preprocessing:
    """An input's own settings, overridden by those that the user chose."""
    return (info.preprocessing or Preprocessing()).overridden_by(chosen)


def mean_and_std_of(info: TensorInfo, chosen: Preprocessing) -> tuple[Numbers, Numbers]:
    """Where neither the user nor the model gives them, they span the levels of the input's type."""
    settings = preprocessing_of(info, chosen)
    if settings.std:
        return settings.mean or (0.0,), settings.std
    mean, std = input_mean_and_std(colour_type(info))
    return settings.mean or (mean,), (std,)


def value_limits(info: TensorInfo) -> Levels | None:
    """The least and the greatest `(colour - mean) / std` that an input of whole numbers takes."""
    if info.limits is None:
        return None
    (low, high), (scale, zero) = info.limits, colour_steps(info)
    slack = _SATURATION * (high - low) if is_scaled(info) else 0.5
    return (low - slack - zero) * scale, (high + slack - zero) * scale


def check_normalisation(info: TensorInfo, mean: ArrayLike, std: ArrayLike) -> None:
    """Refuse a `mean` and `std` that make of colours what an input's type cannot hold."""
    if (limits := value_limits(info)) is None:
        return
    ends = (np.array([[0], [1]]) - mean) / std
    steps = np.ptp(ends, axis=0).min() / colour_steps(info)[0]
    is_mask = np.allclose(ends, [[0], [1]])
    if ends.min() < limits[0] or ends.max() > limits[1] or (steps < _FEWEST_LEVELS and not is_mask):
        holds = f" in steps of {info.scale:.3g}" if is_scaled(info) else ""
        raise ArgumentError(
            f"input {info.name!r} takes {info.dtype}{holds}, which cannot hold the colours from "
            f"{ends.min():.4g} to {ends.max():.4g} that mean and std make. A quantised model "
            "often takes pixels as they are: try it without them"
        )
