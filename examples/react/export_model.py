"""Write the model and the sample photo that this project imports.

python -m examples.react.export_model
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import glconv
from examples import web_zoo, zoo

SIDE = 512


def export(source: Path, profiles: list[str] | None = None) -> Any:
    segment = glconv.compile(web_zoo.get_model("selfie"))

    # The argument and the key become the names in the bundle's declarations.
    def cut_out(photo: Any) -> Any:
        small = glconv.interpolate(photo, size=(256, 256), mode="bilinear")
        mask = segment(small.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2)
        alpha = glconv.interpolate(mask, size=(SIDE, SIDE), mode="bilinear")
        return {"person": glconv.concat([photo, alpha], 1)}

    zoo.picture("astronaut", SIDE, SIDE).save(source / "sample.jpg", quality=90)
    model = glconv.compile(cut_out, shapes=[(1, 3, SIDE, SIDE)])
    return model.export(source / "model", profiles=profiles, fit="cover")


if __name__ == "__main__":
    print(export(Path(__file__).with_name("src")))
