"""Photo upscaling: UpscalerJS's default network, which doubles a photo of any size in tiles."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from PIL import Image

import glconv
from examples import web_zoo, zoo


def sample() -> Image.Image:
    return zoo.picture("chelsea", 240, 160)


def export(site: Path) -> Any:
    model = glconv.compile(web_zoo.get_model("upscaler"))
    return model.export(site / "model", max_size=(256, 256), std=1 / 255, output_range=(0, 255))
