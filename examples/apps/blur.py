"""Background blur: MediaPipe's selfie segmentation and the blur itself, in one bundle."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import glconv
from examples import web_zoo, zoo

SHAPES = [(1, 3, 480, 640), (1, 3, 640, 480)]
"""A frame on its side, and an upright one."""

_SHRINK = 8
_BELL = np.exp(-0.5 * (np.arange(-4, 5) / 2) ** 2).astype(np.float32)
_GAUSSIAN = np.tile(np.outer(_BELL, _BELL) / _BELL.sum() ** 2, (4, 1, 1, 1))


def sample() -> Image.Image:
    return zoo.picture("astronaut", 512, 512)


def pipeline() -> glconv.Model:
    segment = glconv.compile(web_zoo.get_model("selfie"))

    def blur(frame: Any) -> Any:
        size = frame.shape[2:]
        small = glconv.interpolate(frame, size=(256, 256), mode="bilinear")
        mask = segment(small.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2)
        person = glconv.interpolate(mask, size=size, mode="bilinear")
        # Only the background's pixels count in the blur, or the person would get a halo. The
        # fourth channel adds up how much each neighbourhood counts.
        counts = glconv.avg_pool2d(1.01 - person, _SHRINK)
        weighted = glconv.concat([glconv.avg_pool2d(frame, _SHRINK) * counts, counts], 1)
        blurred = glconv.depthwise_conv2d(weighted, _GAUSSIAN, padding="same")
        background = glconv.interpolate(blurred[:, :3] / blurred[:, 3:], size=size, mode="bilinear")
        return background + (frame - background) * person

    return glconv.compile(blur)


def export(site: Path) -> Any:
    return pipeline().export(site / "model", shapes=SHAPES)
