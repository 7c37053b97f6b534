"""Text in photos: PP-OCR's detector marks the lines, and its recogniser reads them in batches.

Joining the marked pixels into lines is a flood fill, which the page does between the two bundles.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import glconv
from examples import web_zoo, zoo

LINE_HEIGHT = 48
DETECTOR_SIDES = range(32, 961, 32)
PHOTO_SIDES = range(32, 1601)
BATCHES = range(1, 5)
LINE_WIDTHS = range(32, 2049, 8)

_IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}


def sample() -> Image.Image:
    return zoo.picture("page", 384, 191)


def _asset(name: str) -> Path:
    return web_zoo.unpacked(web_zoo.OCR) / "assets" / name


def alphabet() -> list[str]:
    """The text of each class. The first is the blank, which parts two equal letters."""
    return ["", *_asset("ppocr_keys_v1.txt").read_text("utf-8").splitlines(), " "]


def detector() -> glconv.Model:
    network = glconv.compile(_asset("ch_PP-OCRv4_det_infer.onnx"))

    def detect(photo: Any) -> dict[str, Any]:
        """Gives each pixel's chance of lying in the core of a line of text."""
        return {"chances": network(photo)[0, 0]}

    return glconv.compile(detect, shapes=[(1, 3, DETECTOR_SIDES, DETECTOR_SIDES)])


def reader() -> glconv.Model:
    network = glconv.compile(_asset("ch_PP-OCRv4_rec_infer.onnx"))

    def read(photo: Any, lines: Any, columns: Any) -> dict[str, Any]:
        """Gives the likeliest class at each step along each line, and its chance.

        A row of `lines` is the x and y of a centre, a length, a height and an angle. `columns`
        counts 0, 1, 2 and so on, up to the width that the recogniser gets.
        """
        x, y, length, height, angle = (lines[:, n] for n in range(5))
        # Every line is cut as long as the longest, from its own start, and the excess is blanked.
        width = columns.shape[0]
        step = glconv.maximum(height / LINE_HEIGHT, length / width)
        half, shift = step * (width / 2), (step * width - length) / 2
        x, y = x + shift * glconv.cos(angle), y + shift * glconv.sin(angle)
        boxes = glconv.stack([x - half, y - height / 2, x + half, y + height / 2], 1)
        strips = glconv.roi_align(
            photo, [boxes], (LINE_HEIGHT, width), sampling_ratio=1, aligned=True, angles=angle
        )
        is_text = columns < (length / step)[:, None, None, None]
        chances = network(glconv.where(is_text, strips * 2 - 1, 0))
        return {"classes": glconv.argmax(chances, 2), "chances": glconv.amax(chances, 2)}

    shapes = [(1, 3, PHOTO_SIDES, PHOTO_SIDES), (BATCHES, 5), (LINE_WIDTHS,)]
    return glconv.compile(read, shapes=shapes)


def export(site: Path) -> Any:
    (site / "alphabet.json").write_text(json.dumps(alphabet()))
    title = {
        "photo": zoo.photo("page", 384, 191),
        "lines": np.array([[76, 22, 140, 24, 0]], np.float32),
        "columns": np.arange(280, dtype=np.float32),
    }
    corner = {"photo": zoo.page_feeds(192, 96, (0, 0, 192, 96))["x"]}
    found = detector().export(site / "model", sample=corner, bgr=True, **_IMAGENET)
    return f"{found}\n{reader().export(site / 'reader', sample=title, bgr=True)}"
