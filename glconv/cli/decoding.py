"""Reads an image file as a viewer would show it, with all the bits that it has."""

from __future__ import annotations

import io
import warnings
from pathlib import Path

import numpy as np

from glconv.arrays import Array
from glconv.errors import ArgumentError, LimitError
from glconv.extras import requires

with requires("images"):
    import pyvips
    from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

_WHITE = {"I": 65535, "F": 1}
"""White in the greys that have more than 8 bits, by the first letter of Pillow's mode."""


def _foreign_profile(image: Image.Image) -> ImageCms.ImageCmsProfile | None:
    """The image's colour profile, unless that is sRGB. Viewers too ignore a damaged one."""
    try:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(image.info.get("icc_profile") or b""))
        return None if "sRGB" in ImageCms.getProfileDescription(profile) else profile
    except (OSError, ImageCms.PyCMSError):
        return None


def _in_srgb(image: Image.Image) -> Image.Image:
    """The image as RGBA, in the colours that a browser would show."""
    plain = image.convert("RGBA")
    if (profile := _foreign_profile(image)) is None:
        return plain
    try:
        source = image if image.mode in ("CMYK", "L") else plain.convert("RGB")
        managed = ImageCms.profileToProfile(
            source, profile, ImageCms.createProfile("sRGB"), outputMode="RGB"
        )
    except ImageCms.PyCMSError:
        return plain  # the profile is for other channels
    assert managed is not None
    managed.putalpha(plain.getchannel("A"))
    return managed


def _deep_colour(path: Path, opened: Image.Image) -> Array | None:
    """The pixels of a colour image of 16 bits, which Pillow would cut to 8. None for any other."""
    if opened.format not in ("PNG", "TIFF") or opened.mode not in ("RGB", "RGBA"):
        return None
    image = pyvips.Image.new_from_buffer(path.read_bytes(), "", fail_on="error")
    if image.format != "ushort":
        return None
    if _foreign_profile(opened):
        image = image.icc_transform("srgb", embedded=True, depth=16)
    image = image.autorot().colourspace("rgb16")
    pixels = (image if image.bands > 3 else image.bandjoin(65535)).numpy()
    return np.asarray(pixels[..., :4].transpose(2, 0, 1) / np.float32(65535))


def read_pixels(path: Path) -> Array:
    """An image, upright, as (RGBA, row, column) from 0 to 1."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            with Image.open(path) as opened:
                if (deep := _deep_colour(path, opened)) is not None:
                    return deep
                image = ImageOps.exif_transpose(opened)
                has_white = (opened.format, opened.mode) != ("TIFF", "I")  # 32 bits, or signed
        if (white := _WHITE.get(image.mode[0])) is None:
            return np.asarray(np.asarray(_in_srgb(image)).transpose(2, 0, 1) / np.float32(255))
    except Image.DecompressionBombError as error:
        raise LimitError(f"the image {path} is too large: {error}") from error
    except UnidentifiedImageError:
        raise ArgumentError(f"{path} is no image that Pillow reads, and no .npy or .npz") from None
    except (OSError, ValueError, SyntaxError, EOFError, pyvips.Error) as error:
        raise ArgumentError(f"cannot read the image {path}: {error}") from error
    grey = np.asarray(image, np.float32)
    if not (has_white and grey.min() >= 0 and grey.max() <= white):
        raise ArgumentError(
            f"the pixels of {path} go from {grey.min():g} to {grey.max():g}, so its white is "
            "unknown: save it with 8 or 16 bits, or pass the values as .npy"
        )
    return np.stack([grey / np.float32(white)] * 3 + [np.ones_like(grey)])
