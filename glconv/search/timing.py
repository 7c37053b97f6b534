"""Times are by the wall clock round `finish`, as llvmpipe's timer queries are wrong."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np

from glconv.arrays import Array
from glconv.engine.feeds import Feeds
from glconv.engine.runner import Runner
from glconv.engine.tensors import run_plan, tensor
from glconv.ops.arguments import integer

_SECONDS = 1.0
_FEWEST_RUNS, _MOST_RUNS = 5, 200


@dataclass(frozen=True)
class LayerTime:
    name: str
    operations: tuple[str, ...]
    draws: int
    seconds: float


@dataclass(frozen=True)
class Timing:
    """In seconds. Apart from the first run, each is the median of `runs` runs."""

    first_run: float
    """With whatever the device had yet to do: compiling shaders and uploading weights."""
    steady: float
    """From arrays to arrays."""
    draws: float
    """With the inputs and outputs on the device, and without the emulator's checks."""
    runs: int
    layers: tuple[LayerTime, ...]
    """Each waits for the device to finish, so on a GPU they add up to more than `draws`."""


class Stopwatch:
    """Times the draws of a model, with its inputs on the device already."""

    def __init__(self, model: Runner, feeds: Feeds) -> None:
        self._loaded, arguments = model.load(feeds)
        self._device = self._loaded.device
        self._inputs = [tensor(argument, device=self._device) for argument in arguments]
        self.plan = self._loaded.plan
        self.whole()  # a driver may compile at the first draw

    def whole(self) -> float:
        with self._device.current:  # switching contexts takes time
            self._device.finish()
            start = perf_counter()
            run_plan(self._loaded, self._inputs, check=False)
            self._device.finish()
            return perf_counter() - start

    def by_layer(self) -> Array:
        """The time of each of `plan.layers`, in one run."""

        def stamp(*_: object) -> None:
            self._device.finish()
            stamps.append(perf_counter())

        stamps: list[float] = []
        with self._device.current:
            stamp()
            run_plan(self._loaded, self._inputs, stamp, check=False)
        spans = [layer.passes for layer in self.plan.layers]
        return np.array([stamps[span.stop] - stamps[span.start] for span in spans])


def runs_for(seconds_a_run: float, seconds: float = _SECONDS) -> int:
    """How many runs fill about that many `seconds`."""
    return min(max(math.ceil(seconds / max(seconds_a_run, 1e-9)), _FEWEST_RUNS), _MOST_RUNS)


def time_model(model: Runner, *inputs: Any, runs: int | None = None) -> Timing:
    """Time `model(*inputs)`. By default, each figure takes as many runs as fill a second."""
    runs = None if runs is None else integer("runs", runs, least=1)
    feeds: Feeds = {name: np.asarray(x) for name, x in model.feeds(inputs).items()}
    model.plain_variant_for(feeds)
    model.device.finish()

    def call() -> float:
        start = perf_counter()
        model(feeds)
        return perf_counter() - start

    first_run, second_run = call(), call()
    runs = runs or runs_for(second_run)
    stopwatch = Stopwatch(model, feeds)
    samples = [(call(), stopwatch.whole(), stopwatch.by_layer()) for _ in range(runs)]
    calls, wholes, layers = zip(*samples, strict=True)
    return Timing(
        first_run=first_run,
        steady=median(calls),
        draws=median(wholes),
        runs=runs,
        layers=tuple(
            LayerTime(layer.name, layer.operations, len(layer.passes), float(seconds))
            for layer, seconds in zip(stopwatch.plan.layers, np.median(layers, 0), strict=True)
            if layer.passes
        ),
    )
