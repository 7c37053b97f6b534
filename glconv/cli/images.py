"""Turns image files into a model's inputs, and its outputs into image files."""

from __future__ import annotations

import io
import warnings
from pathlib import Path
from typing import BinaryIO

import numpy as np

from glconv.arrays import Array
from glconv.boxes import format_shape
from glconv.cli.normalisation import Normalisation
from glconv.errors import ArgumentError, LimitError
from glconv.extras import requires
from glconv.frontend.networks import TensorInfo
from glconv.limits import check_shape
from glconv.web.images import ImageAxes, image_axes

with requires("onnx"):
    from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff")

_LUMA = np.array([0.299, 0.587, 0.114])
_WHITE = {"I": 65535, "F": 1}
"""Of the greys with more than 8 bits, by the first letter of Pillow's mode."""


def _in_srgb(image: Image.Image) -> Image.Image:
    """As RGBA, in the colours that a browser would show."""
    plain = image.convert("RGBA")
    if not (embedded := image.info.get("icc_profile")):
        return plain
    try:
        source = image if image.mode in ("CMYK", "L") else plain.convert("RGB")
        profile = ImageCms.ImageCmsProfile(io.BytesIO(embedded))
        if "sRGB" in ImageCms.getProfileDescription(profile):
            return plain
        managed = ImageCms.profileToProfile(
            source, profile, ImageCms.createProfile("sRGB"), outputMode="RGB"
        )
    except (OSError, ImageCms.PyCMSError):
        return plain  # viewers too ignore a profile that is damaged, or is for other channels
    assert managed is not None
    managed.putalpha(plain.getchannel("A"))
    return managed


def read_pixels(path: Path) -> Array:
    """An image, upright, as (RGBA, row, column) from 0 to 1."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            with Image.open(path) as opened:
                image = ImageOps.exif_transpose(opened)
                has_white = (opened.format, opened.mode) != ("TIFF", "I")  # 32 bits, or signed
        if (white := _WHITE.get(image.mode[0])) is None:
            return np.asarray(np.asarray(_in_srgb(image)).transpose(2, 0, 1) / np.float32(255))
    except Image.DecompressionBombError as error:
        raise LimitError(f"the image {path} is too large: {error}") from error
    except UnidentifiedImageError:
        raise ArgumentError(f"{path} is no image that Pillow reads, and no .npy or .npz") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise ArgumentError(f"cannot read the image {path}: {error}") from error
    grey = np.asarray(image, np.float32)
    if not (has_white and grey.min() >= 0 and grey.max() <= white):
        raise ArgumentError(
            f"the pixels of {path} go from {grey.min():g} to {grey.max():g}, so its white is "
            "unknown: save it with 8 or 16 bits, or pass the values as .npy"
        )
    return np.stack([grey / np.float32(white)] * 3 + [np.ones_like(grey)])


def _resized(planes: Array, height: int, width: int) -> Array:
    if planes.shape[1:] == (height, width):
        return planes
    resized = (
        Image.fromarray(p).resize((width, height), Image.Resampling.BILINEAR) for p in planes
    )
    return np.stack([np.asarray(plane) for plane in resized])


def _axes_of(shape: list[int | None]) -> ImageAxes | None:
    """Where the channels, rows and columns go. Open channels are three, and come first."""
    batch = [size or 1 for size in shape[:-3]]
    guesses = ((*batch, *(size or filler for size in shape[-3:])) for filler in (2, 3))
    return next(filter(None, (image_axes(guess, None) for guess in guesses)), None)


def _swap_red_and_blue(planes: Array) -> Array:
    return planes[[2, 1, 0, 3][: len(planes)]] if len(planes) > 1 else planes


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
    channels, height, width = channels or 3, height or planes.shape[1], width or planes.shape[2]
    check_shape((channels, height, width), f"input {info.name!r}")
    if channels == 1:
        planes = np.tensordot(_LUMA, planes[:3], 1)[None].astype(np.float32)
    planes = _resized(planes[:channels], height, width)
    is_integer = np.dtype(info.dtype).kind in "iu"
    planes = _swap_red_and_blue(planes) if normalisation.bgr else planes
    values = normalisation.apply(planes, is_integer)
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
    file: BinaryIO, path: Path, values: Array, levels: tuple[float, float] | None, bgr: bool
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
    black, white = levels or ((0, 255) if values.dtype == np.uint8 else (0, 1))
    fractions = (planes.astype(np.float32) - black) / (white - black)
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
