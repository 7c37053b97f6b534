"""Sets WebGPU's plans against other designs of them: `python -m benchmarks.designs [NETWORK]...`.

For each network it prints the GPU's time under each design, and where the default's time goes.
"""

import contextlib
import dataclasses
import math
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from unittest import mock

import numpy as np

import glconv
from benchmarks.dispatch_times import dispatch_times
from benchmarks.pages import networks
from benchmarks.peers import graphs
from benchmarks.tables import markdown
from glconv.graph import nodes
from glconv.webgpu import models
from glconv.webgpu.kernels import contraction_schedules, fusion, winograd
from glconv.webgpu.target import WEBGPU_TARGET

NETWORKS = {
    "mobilenetv2": (graphs.mobilenetv2, graphs.PHOTO),
    "mobilenetv2_1344": (graphs.mobilenetv2, (1, 3, 1344, 1344)),
    "resnet18_1120": (graphs.resnet18, (1, 3, 1120, 1120)),
    "resnet50_batch16": (graphs.resnet50, (16, 3, 224, 224)),
    "efficientnet_b0_batch16": (networks.efficientnet_b0, (16, 3, 224, 224)),
    "unet_512": (networks.unet, (1, 3, 512, 512)),
    "denoiser_360p": (networks.denoiser, (1, 3, 360, 640)),
    "vit_small_batch16": (networks.vit_small, (16, 3, 224, 224)),
}


def _target_with(**changes):
    return mock.patch.dict(vars(WEBGPU_TARGET), changes)


def _scored_on(chip):
    return _target_with(gpu_model=dataclasses.replace(models.GPU, chips=((chip, 1.0),)))


DESIGNS = {
    "default": contextlib.nullcontext,
    "no Winograd": lambda: mock.patch.object(winograd, "_suits", return_value=False),
    "never one way": lambda: mock.patch.object(winograd.one_way, "cost", return_value=math.inf),
    "always one way": lambda: mock.patch.object(winograd.one_way, "cost", return_value=0),
    "no tiles": lambda: mock.patch.object(contraction_schedules, "_can_tile", return_value=False),
    "no blocks": lambda: mock.patch.object(fusion, "_can_fuse", return_value=False),
    "no clusters": lambda: _target_with(clusters=lambda *_: []),
    "scored on this card alone": lambda: _scored_on(models.IDLE),
}


def _operations(graph):
    """The multiplications and additions of the direct method."""

    def terms(value):
        if isinstance(value.op, nodes.Conv):
            return math.prod(value.inputs[1].shape) // value.shape[1]
        return value.inputs[0].shape[-1] if isinstance(value.op, nodes.MatMul) else 0

    return sum(2 * math.prod(value.shape) * terms(value) for value in graph.values)


def measure(network, design):
    make, shape = NETWORKS[network]
    with DESIGNS[design]():
        model = glconv.compile(make(shape), device="webgpu", tuning=glconv.Tuning(gpu=True))
        plan = model.plan
    x = np.random.default_rng(0).random(shape, np.float32)
    times = dispatch_times(plan, {plan.inputs[0].name: x})
    kinds = Counter()
    for step, time in zip(plan.passes, times, strict=True):
        kinds[step.description.split()[0].rstrip(",")] += time / times.sum()
    return {
        "design": design,
        "dispatches": len(times),
        "ms": times.sum() / 1e3,
        "tflops": _operations(plan.source.graph) / times.sum() / 1e6,
        "most_time": ", ".join(f"{kind} {share:.0%}" for kind, share in kinds.most_common(4)),
    }


def main():
    # Each plan has a new process, so that it finds no schedule of another design in a cache.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for network in sys.argv[1:] or NETWORKS:
            rows = list(pool.map(measure, [network] * len(DESIGNS), DESIGNS))
            print(f"\n## {network}\n\n{markdown(rows)}", flush=True)


if __name__ == "__main__":
    main()
