"""Runs a model's shipped plan on its device, and checks every layer against the reference."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from glconv.arrays import Array
from glconv.engine.compare import Report, compare_layers
from glconv.engine.runner import Runner
from glconv.engine.tensors import run_plan
from glconv.errors import PrecisionError
from glconv.webgl import transfer
from glconv.webgl.runtime import Lease


def checked_run(model: Runner, inputs: Sequence[Any], tolerance: float | None) -> Report:
    feeds = model.feeds(inputs)
    loaded, arguments = model.load(feeds, shipped=True)
    device, plan = loaded.device, loaded.plan
    ends = {layer.passes[-1]: layer.result for layer in plan.layers if layer.passes}
    layers: dict[str, Array] = {}

    def read_layer(number: int, textures: dict[int, Lease]) -> None:
        if port := ends.get(number):
            texels = transfer.read_texels(device, [textures[n] for n in port.textures], port.layout)
            layers[port.name] = port.layout.unpack(texels).reshape(port.shape)

    problem = None
    try:
        results = run_plan(loaded, arguments, read_layer)
    except PrecisionError as error:
        problem, results = str(error), run_plan(loaded, arguments, check=False)
    return compare_layers(
        model.variant_for(feeds).graph,
        {name: np.asarray(feed) for name, feed in feeds.items()},
        plan,
        layers,
        {port.name: y.numpy() for port, y in zip(plan.outputs, results, strict=True)},
        renderer=device.renderer,
        tolerance=tolerance,
        problem=problem,
    )
