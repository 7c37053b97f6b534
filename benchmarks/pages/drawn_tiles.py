"""First layers whose tiles are drawn from a seed, to try a GPU's compiler on many shaders.

These fill a thread's registers, which is where NVIDIA's compiler has gone wrong. No software
driver shows such a fault, so run this workload after any change to `webgpu/kernels/tiles.py`.
"""

import itertools
import random

import glconv
from benchmarks.peers.graphs import Builder
from glconv.schedule.tuning import Schedule

_WINDOWS = ((3, 1), (3, 2), (5, 1), (5, 2), (7, 2))
_WORKGROUPS = ((8, 32), (16, 16), (8, 8), (5, 32), (8, 16), (12, 16))


def network():
    b, means = Builder(), []
    for (kernel, stride), outputs in itertools.product(_WINDOWS, range(24, 121, 8)):
        y = b.conv("x", 3, outputs, kernel, stride, act="Relu")
        means.append(b.op("GlobalAveragePool", y))
    b.op("Concat", *means, axis=1)
    return b.model((2, 3, 96, 80))


def tuning(seed):
    rng, schedules = random.Random(seed), {}
    for job in glconv.compile(network(), device="webgpu").plan.schedules:
        block, step = (1, 1, rng.randint(1, 2), 1, 8), rng.choice([2, 2, 3])
        workgroup = rng.choice(_WORKGROUPS)
        schedules[job] = Schedule(block, (1, 1, step), workgroup=workgroup, tiled=True)
    return glconv.Tuning(schedules, gpu=True)
