"""Photo upscaling: UpscalerJS's default network, which doubles a photo of any size in tiles."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import glconv
from examples import web_zoo, zoo


def export(site: Path) -> Any:
    cat = zoo.photo("chelsea", 240, 160)[0].transpose(1, 2, 0)
    Image.fromarray(np.rint(cat * 255).astype(np.uint8)).save(site / "sample.png")
    model = glconv.compile(web_zoo.get_model("upscaler"))
    return model.export(site / "model", max_size=(256, 256), std=1 / 255, output_range=(0, 255))
