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
from glconv.errors import PrecisionError
from glconv.target.runtime import Held

# NumPy copies a layer twice to unpack it. Past this many values, that is worth compiling a shader.
_UNPACKED_ON_DEVICE = 2**23


def checked_run(model: Runner, inputs: Sequence[Any], tolerance: float | None) -> Report:
    """An image that a plain call would run in tiles is compared in the same tiles."""
    feeds = model.feeds(inputs)
    if not (tiling := model.tiling_of(feeds)):
        return _checked_whole(model, feeds, tolerance)
    reports = []

    def check(tile: Feeds) -> dict[str, Array]:
        reports.append(_checked_whole(model, tile, tolerance))
        return {}

    model.in_tiles(tiling, feeds, check)
    return replace(
        reports[0],
        layers=_worst([report.layers for report in reports], tiling.corners),
        outputs=_worst([report.outputs for report in reports], tiling.corners),
        problem=next(filter(None, (report.problem for report in reports)), None),
        inputs=f"{len(reports)} tiles of {reports[0].inputs}",
    )


def _worst(
    tiles: Sequence[Sequence[Difference]], corners: Sequence[Shape]
) -> tuple[Difference, ...]:
    """For each tensor, its difference in the tile where that is largest."""
    placed = (
        [replace(item, tile=corner) for item in items]
        for items, corner in zip(tiles, corners, strict=True)
    )
    return tuple(max(items, key=lambda x: x.relative) for items in zip(*placed, strict=True))


def _checked_whole(model: Runner, feeds: Feeds, tolerance: float | None) -> Report:
    loaded, arguments = model.load(feeds, shipped=True)
    with spill() as layers, spill() as outputs:
        problem = _record(loaded, arguments, layers, outputs)
        with loaded.device.current:  # the reference can use the memory of the run's textures
            loaded.device.runtime.pool.trim(keep_spares=False)
        return compare_layers(
            model.variant_for(feeds).graph,
            {name: np.asarray(feed) for name, feed in feeds.items()},
            loaded.plan,
            layers,
            outputs,
            renderer=loaded.device.renderer,
            tolerance=tolerance,
            problem=problem,
        )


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
