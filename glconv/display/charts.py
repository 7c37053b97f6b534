"""Pictures of values: images side by side, a growing sum, errors and measurements."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from glconv.arrays import Array, as_array, peak
from glconv.boxes import ceil_div
from glconv.display import raster
from glconv.display.canvas import Picture, set_title, show_pixels, show_plane
from glconv.display.probes import Snapshot
from glconv.engine.compare import Report, shrunk_map
from glconv.errors import ArgumentError

_MAP_CELLS = 48  # fewer than a panel has pixels, so that a lone bad cell shows
_PANELS_A_ROW = 6
_MOST_PANELS = 24
_BLUE, _RED = "#4292c6", "#d7191c"


def _panels(count: int, title: str = "") -> tuple[Picture, list[Any]]:
    if not count:
        raise ArgumentError("there is nothing to picture")
    rows = ceil_div(count, _PANELS_A_ROW)
    columns = ceil_div(count, rows)
    side = min(9 / columns, 2.6)
    picture = Picture(side * columns, (side + 0.45) * rows + (0.25 if title else 0), title)
    return picture, [picture.figure.add_subplot(rows, columns, n + 1) for n in range(count)]


def _plane(values: Any, channel: int, name: str) -> Array:
    stack = raster.planes(as_array(values, name))
    if not stack.size or not 0 <= channel < len(stack):
        raise ArgumentError(f"{name}, of shape {np.shape(values)}, has no channel {channel}")
    return np.asarray(stack[channel], np.float64)


def images(arrays: Mapping[str, Any], channel: int = 0) -> Picture:
    """Shows one channel of each array or Tensor under its title, each on a scale of its own."""
    picture, panels = _panels(len(arrays))
    for axes, (title, values) in zip(panels, arrays.items(), strict=True):
        plane = _plane(values, channel, repr(title))
        limit = peak(plane)
        show_plane(axes, plane, f"{title}\nup to ±{limit:.3g}", limit)
    return picture


def growth(draws: Sequence[Snapshot], channel: int = 0) -> Picture:
    """Shows how a sum grows: one channel after each of the given draws, all on one scale."""
    chosen = np.unique(np.linspace(0, len(draws) - 1, min(len(draws), _MOST_PANELS)).round())
    numbers = [int(number) for number in chosen]
    picture, panels = _panels(len(numbers), f"Channel {channel}, draw by draw")
    planes = [_plane(draws[n].numpy(), channel, f"the result of draw {n + 1}") for n in numbers]
    limit = max(map(peak, planes))
    for axes, number, plane in zip(panels, numbers, planes, strict=True):
        how = "added" if draws[number].step.adds else "written"
        show_plane(axes, plane, f"draw {number + 1}, {how}", limit)
    return picture


def error_maps(report: Report) -> Picture:
    """Charts each layer's error, and maps the layers near the first that diverges, or the last."""
    layers = [layer for layer in report.layers or report.outputs if layer.error_map.size]
    if not layers:
        raise ArgumentError("the report has only empty tensors")
    failed = next((number for number, layer in enumerate(layers) if not layer.ok), len(layers))
    start = max(min(failed - 2, len(layers) - _PANELS_A_ROW), 0)
    mapped = layers[start : start + _PANELS_A_ROW]

    picture = Picture(
        min(3 + 1.2 * len(mapped), 9), 4, f"Error against the reference, on {report.profile}"
    )
    grid = picture.figure.add_gridspec(2, len(mapped))
    chart = picture.figure.add_subplot(grid[0, :])
    errors = np.clip([layer.relative for layer in layers], 1e-9, 1e3)
    chart.bar(range(len(layers)), errors, color=[_BLUE if x.ok else _RED for x in layers], log=True)
    chart.axhline(layers[0].tolerance, color="0.3", linestyle="--", linewidth=1, label="tolerance")
    chart.set_ylim(1e-9, 100 * max(errors.max(), 1))
    chart.set_ylabel("relative error", fontsize=9)
    chart.locator_params(axis="x", integer=True)
    chart.tick_params(labelsize=8)
    chart.legend(fontsize=8, loc="upper left")
    for column, layer in enumerate(mapped):
        axes = picture.figure.add_subplot(grid[1, column])
        show_pixels(
            axes,
            raster.error_colours(shrunk_map(layer.error_map, _MAP_CELLS), layer.tolerance),
            f"{start + column}: {layer.name[-18:]}",
        )
    return picture


def bars(measurements: Mapping[str, Mapping[str, float]]) -> Picture:
    """A bar chart for each quantity: `{"milliseconds": {"direct": 1.2, "im2col": 3.4}}`."""
    if not measurements:
        raise ArgumentError("there is nothing to picture")
    picture = Picture(9, 0.7 + 0.35 * max(map(len, measurements.values())))
    panels = picture.figure.subplots(1, len(measurements), squeeze=False)[0]
    for axes, (quantity, values) in zip(panels, measurements.items(), strict=True):
        rows = range(len(values))
        axes.bar_label(axes.barh(rows, list(values.values()), color=_BLUE), fmt="%.3g", padding=3)
        axes.set_yticks(rows, list(values), parse_math=False)
        axes.set(xticks=[], xmargin=0.15)
        axes.invert_yaxis()
        axes.spines[["top", "right", "bottom"]].set_visible(False)
        set_title(axes, quantity)
    return picture
