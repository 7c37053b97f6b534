"""Turns image files into a model's inputs, and its outputs into image files."""

from __future__ import annotations

from pathlib import Path
from typing import BinaryIO

import numpy as np

from glconv.arrays import Array
from glconv.boxes import format_shape
from glconv.cli.decoding import read_pixels
from glconv.cli.normalisation import Normalisation
from glconv.cli.resizing import fitted, nearest_size
from glconv.errors import ArgumentError
from glconv.extras import requires
from glconv.frontend.networks import TensorInfo
from glconv.frontend.pixels import (
    check_normalisation,
    colour_steps,
    colour_type,
    is_scaled,
    mean_and_std_of,
    output_levels,
    preprocessing_of,
)
from glconv.limits import check_shape
from glconv.web.images import ImageAxes, image_axes

with requires("images"):
    from PIL import Image

SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff")

_LUMA = np.array([0.299, 0.587, 0.114])


def _axes_of(shape: list[int | None]) -> ImageAxes | None:
    """Find the axes of an input with open sizes. If in doubt, it has three channels, first."""
    batch = [size or 1 for size in shape[:-3]]
    guesses = ((*batch, *(size or filler for size in shape[-3:])) for filler in (2, 3))
    return next(filter(None, (image_axes(guess, None) for guess in guesses)), None)


def _swap_red_and_blue(planes: Array) -> Array:
    return planes[[2, 1, 0, 3][: len(planes)]] if len(planes) > 1 else planes


def _by_channel(values: tuple[float, ...], option: str, channels: int) -> Array:
    if len(values) not in (1, channels):
        raise ArgumentError(
            f"{option} has {len(values)} numbers, but the input has {channels} channels"
        )
    return np.array(values, np.float32).reshape(-1, 1, 1)


def read_image(path: Path, info: TensorInfo, normalisation: Normalisation) -> Array:
    """An image as the input `info`, whose shape says its size and where the channels go."""
    shape = [size if isinstance(size, int) else None for size in info.shape or [None] * 4]
    if (axes := _axes_of(shape)) is None or 0 in shape:
        raise ArgumentError(
            f"input {info.name!r} has shape {info.shape}, which is not one image of 1, 3 or 4 "
            f"channels: pass it as .npy rather than as {path}"
        )
    channels, height, width = shape[axes.channel], shape[axes.row], shape[axes.column]
    planes = read_pixels(path)
    chosen = normalisation.without_scale(colour_type(info))
    settings, size = preprocessing_of(info, chosen), (planes.shape[1], planes.shape[2])
    # Ranges override the model's own size, unless that follows the photo as a page's can.
    if rule := settings.edges if info.has_ranges else settings.size:
        size = rule.size_for(*size)
    if info.has_ranges and info.shape:
        size = nearest_size(size, (info.shape[axes.row], info.shape[axes.column]))
    channels, height, width = channels or 3, height or size[0], width or size[1]
    check_shape((channels, height, width), f"input {info.name!r}")
    planes = fitted(planes, (height, width), settings)
    if channels == 1:
        planes = np.tensordot(_LUMA, planes[:3], 1)[None].astype(np.float32)
    planes = planes[:channels]
    is_integer = np.dtype(info.dtype).kind in "iu"
    planes = _swap_red_and_blue(planes) if settings.bgr else planes
    mean, std = mean_and_std_of(info, chosen)
    values: Array = (planes - _by_channel(mean, "--mean", channels)) / _by_channel(
        std, "--std", channels
    )
    if is_scaled(info) and info.limits:
        scale, zero = colour_steps(info)
        check_normalisation(info, mean, std)
        values = (values / scale + zero).clip(*info.limits)
    if is_integer:
        limits = np.iinfo(info.dtype)
        if values.round().min() < limits.min or values.round().max() > limits.max:
            raise ArgumentError(
                f"input {info.name!r} takes {info.dtype}, but {path} becomes {values.min():g} to "
                f"{values.max():g}: check --mean, --std and --scale"
            )
        values = values.round().astype(info.dtype)
    values = values.transpose(1, 2, 0) if axes.channel > axes.row else values
    return values[None] if len(shape) > 3 else values


def write_image(
    file: BinaryIO,
    path: Path,
    info: TensorInfo,
    values: Array,
    levels: tuple[float, float] | None,
    bgr: bool,
) -> None:
    """Save an output in the format of `path`. `levels` are the values of black and of white."""
    if (axes := image_axes(values.shape, None)) is None:
        raise ArgumentError(
            f"an output of shape {format_shape(values.shape)} is not one image of 1, 3 or 4 "
            f"channels: save it as .npy rather than as {path}"
        )
    planes = values.reshape(values.shape[-3:])
    planes = planes.transpose(2, 0, 1) if axes.channel > axes.row else planes
    if not np.isfinite(planes).all():
        raise ArgumentError(f"the output has NaN or infinity: save it as .npy rather than {path}")
    scale, zero = colour_steps(info)
    planes = (planes.astype(np.float32) - zero) * scale
    black, white = levels or output_levels(colour_type(info))
    fractions = (planes - black) / (white - black)
    if levels is None and np.mean(np.abs(fractions - 0.5) > 0.6) > 0.05:
        raise ArgumentError(
            f"the output goes from {planes.min():.3g} to {planes.max():.3g}, so {path} would be "
            "clipped: give the values of black and white, as in --output-range 0,255"
        )
    fractions = _swap_red_and_blue(fractions) if bgr else fractions
    pixels = (fractions.clip(0, 1) * 255).round().astype(np.uint8).transpose(1, 2, 0)
    image = Image.fromarray(pixels[..., 0] if len(planes) == 1 else pixels)
    format = Image.registered_extensions()[path.suffix.lower()]
    try:
        image.save(file, format, **({"quality": 95} if format in ("JPEG", "WEBP") else {}))
    except ValueError as error:
        raise ArgumentError(f"cannot write {path}: {error}") from error
