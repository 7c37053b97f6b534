"""A matplotlib figure that shows itself, and leaves pyplot and its settings alone."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np

from glconv.arrays import Array
from glconv.display import raster
from glconv.extras import requires

_DPI = 90
_LONGEST_SIDE = 512


class Picture:
    """A picture that shows itself in Jupyter. `figure` is its matplotlib figure."""

    def __init__(self, width: float, height: float, title: str = "") -> None:
        with requires("display"):
            from matplotlib.backends.backend_agg import FigureCanvasAgg  # noqa: PLC0415
            from matplotlib.figure import Figure  # noqa: PLC0415

        self.figure: Any = Figure((width, height), dpi=_DPI, layout="constrained")
        self._canvas: Any = FigureCanvasAgg(self.figure)
        if title:
            self.figure.suptitle(title, fontsize=10, parse_math=False)

    def png(self) -> bytes:
        self._canvas.draw()
        self.figure.set_layout_engine("none")  # or each drawing would move things a little
        return raster.png(np.asarray(self._canvas.buffer_rgba())[..., :3])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture to a PNG file."""
        Path(path).write_bytes(self.png())

    def _repr_png_(self) -> bytes:
        return self.png()

    def __repr__(self) -> str:
        return f"Picture({self.figure.get_suptitle()!r})"


def set_title(axes: Any, title: str) -> None:
    """Sets a title as plain text, so that a dollar sign in a tensor's name starts no formula."""
    axes.set_title(title, fontsize=9, parse_math=False)


def show_pixels(axes: Any, pixels: Array, title: str) -> None:
    height, width = pixels.shape[:2]
    is_strip = max(height, width) > 8 * min(height, width)
    axes.imshow(pixels, interpolation="nearest", aspect="auto" if is_strip else "equal")
    axes.set(xticks=[], yticks=[])
    set_title(axes, title)


def show_plane(axes: Any, plane: Array, title: str, limit: float) -> None:
    show_pixels(axes, raster.signed_colours(raster.thinned(plane, _LONGEST_SIDE), limit), title)
