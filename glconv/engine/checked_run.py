"""Runs a model's shipped plan on its device, and checks every layer against the reference."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from glconv.arrays import Array, Shape
from glconv.engine import transfer
from glconv.engine.compare import Difference, Report, compare_layers
from glconv.engine.devices import LoadedPlan
from glconv.engine.feeds import Feeds
from glconv.engine.runner import Runner
from glconv.engine.spill import Spill, spill
from glconv.engine.tensors import Argument, run_plan
from glconv.engine.tiling import Tiling
from glconv.errors import LimitError, PrecisionError
from glconv.graph import Graph
from glconv.target.runtime import Held

# NumPy copies a layer twice to unpack it. Past this many values, that is worth compiling a shader.
_UNPACKED_ON_DEVICE = 2**23
_MOST_WHOLE = 2**28


def checked_run(model: Runner, inputs: Sequence[Any], tolerance: float | None) -> Report:
    """An image that a plain call would run in tiles is compared in the same tiles.

    Their joined outputs are also set against the whole image's, where the host can compute those.
    """
    feeds = model.feeds(inputs)
    if not (tiling := model.tiling_of(feeds)):
        return _checked_whole(model, feeds, None, tolerance)[0]
    reports, whole = [], _whole_graph(model, feeds)

    def check(tile: Feeds) -> dict[str, Array]:
        report, outputs = _checked_whole(model, tile, tiling, tolerance)
        reports.append(report)
        return outputs if whole else {}

    joined = model.in_tiles(tiling, feeds, check)
    report = replace(
        reports[0],
        layers=_worst([report.layers for report in reports], tiling.corners),
        outputs=_worst([report.outputs for report in reports], tiling.corners),
        problem=next(filter(None, (report.problem for report in reports)), None),
        inputs=f"{len(reports)} tiles of {reports[0].inputs}",
    )
    if whole is None or not report.ok:
        return report
    arrays = {name: np.asarray(feed) for name, feed in feeds.items()}
    seams = compare_layers(whole, arrays, model.plan, {}, joined, renderer="", tolerance=tolerance)
    return replace(report, outputs=seams.outputs)


def _whole_graph(model: Runner, feeds: Feeds) -> Graph | None:
    """The network's own graph for the whole image, unless its reference takes too much memory."""
    try:
        graph = model.variants.graph(model.variants.sizes_of(feeds))
    except LimitError:
        return None
    return graph if all(math.prod(x.shape) <= _MOST_WHOLE for x in graph.values) else None


def _worst(
    tiles: Sequence[Sequence[Difference]], corners: Sequence[Shape]
) -> tuple[Difference, ...]:
    """For each tensor, its difference in the tile where that is largest."""
    placed = (
        [replace(item, tile=corner) for item in items]
        for items, corner in zip(tiles, corners, strict=True)
    )
    return tuple(max(items, key=lambda x: x.relative) for items in zip(*placed, strict=True))


def _checked_whole(
    model: Runner, feeds: Feeds, tiling: Tiling | None, tolerance: float | None
) -> tuple[Report, dict[str, Array]]:
    """With a `tiling`, `feeds` are one tile, whose outputs come beside the report."""
    variant = model.loaded_variant(feeds, tiling, shipped=True)
    loaded, arguments = variant.on(model.device), [feeds[x.name] for x in variant.plan.inputs]
    with spill() as layers, spill() as outputs:
        problem = _record(loaded, arguments, layers, outputs)
        with loaded.device.current:  # the reference can use the memory of the run's textures
            loaded.device.runtime.pool.trim(keep_spares=False)
        report = compare_layers(
            variant.graph,
            {name: np.asarray(feed) for name, feed in feeds.items()},
            loaded.plan,
            layers,
            outputs,
            renderer=loaded.device.renderer,
            tolerance=tolerance,
            problem=problem,
        )
        return report, dict(outputs) if tiling else {}


def _record(
    loaded: LoadedPlan, arguments: Sequence[Argument], layers: Spill, outputs: Spill
) -> str | None:
    """Run a plan, and keep all that it computes. Returns why a plain run would have raised."""
    device, plan = loaded.device, loaded.plan
    ends = {layer.passes[-1]: layer.result for layer in plan.layers if layer.passes}

    def keep_layer(number: int, textures: Held) -> None:
        if not (port := ends.get(number)):
            return
        leases, layout = tuple(textures[n] for n in port.storage), port.layout
        if math.prod(port.shape) > _UNPACKED_ON_DEVICE:
            leases, layout = transfer.in_plain_layout(device, leases, layout)
        # Half floats double in size when they are unpacked, so that waits for the run's end.
        texels = transfer.read_texels(device, leases, layout)
        layers.keep(port.name, texels, lambda texels: layout.unpack(texels).reshape(port.shape))

    problem = None
    try:
        results = run_plan(loaded, arguments, keep_layer, trim=False)
    except PrecisionError as error:
        problem, results = str(error), run_plan(loaded, arguments, check=False)
    for port, result in zip(plan.outputs, results, strict=True):
        outputs.keep(port.name, result.numpy())
    return problem
