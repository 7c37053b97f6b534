"""Exports an image-to-image network for the live video page beside this file.

    python -m examples.video.export [NET.onnx]
    python -m http.server --directory examples/video

The default network draws ink outlines. Any other must take and give RGB from 0 to 1.
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import glconv

HERE = Path(__file__).parent
SHAPE = (1, 3, 360, 480)

_BINOMIAL = np.array([1, 4, 6, 4, 1], np.float32) / 16
_BLUR = np.tile(np.outer(_BINOMIAL, _BINOMIAL), (3, 1, 1, 1))
_SOBEL = np.outer([1, 2, 1], [-1, 0, 1]).astype(np.float32)
_LUMA = np.array([0.299, 0.587, 0.114], np.float32).reshape(3, 1, 1)
# With ReLU, a slope and its negative add up to its magnitude.
_SLOPES = np.stack([_LUMA * kernel for kernel in (_SOBEL, -_SOBEL, _SOBEL.T, -_SOBEL.T)])


def ink(frame: Any) -> Any:
    """Smooth, brighter colours under dark outlines."""
    smooth = glconv.depthwise_conv2d(frame, _BLUR, padding="same")
    slopes = glconv.conv2d(smooth, _SLOPES, padding="same", activation="relu")
    weight, bias = np.full((1, 4, 1, 1), -20, np.float32), np.array([5], np.float32)
    paper = glconv.sigmoid(glconv.conv2d(slopes, weight, bias))
    return (smooth * 0.8 + 0.2) * paper


def export(folder: Path, network: Any = ink) -> Any:
    model = glconv.compile(network)
    is_fixed = model.get_inputs()[0].fixed_shape is not None
    return model.export(
        folder, profiles=list(glconv.PROFILES), shapes=None if is_fixed else [SHAPE]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("network", nargs="?", default=ink, help="an ONNX file")
    print(export(HERE / "out", parser.parse_args().network))
    print(f"Now run: python -m http.server --directory {HERE}")
