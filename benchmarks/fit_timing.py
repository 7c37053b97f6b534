"""Fits WebGPU's timing model to this machine's GPU: `python -m benchmarks.fit_timing --help`.

It runs networks with schedules drawn at random from those that the planner considers. Then it
searches for the constants that predict their dispatches' times, and that pick the fastest.
"""

import argparse
import dataclasses
import math
import random
from collections import defaultdict
from statistics import fmean, median
from unittest import mock

import numpy as np

import glconv
from benchmarks.dispatch_times import dispatch_times
from benchmarks.pages import networks
from benchmarks.peers import graphs
from glconv.schedule.scheduler import Scheduler
from glconv.webgpu import models
from glconv.webgpu.kernels import block_schedules, contraction_schedules
from glconv.webgpu.timing import microseconds

NETWORKS = [
    (graphs.mobilenetv2, (1, 3, 1344, 1344)),
    (graphs.resnet18, (1, 3, 1120, 1120)),
    (networks.unet, (1, 3, 512, 512)),
    (networks.efficientnet_b0, (16, 3, 224, 224)),
    (networks.convnext_tiny, (16, 3, 224, 224)),
    (networks.vit_small, (16, 3, 224, 224)),
]
"""Each is also timed on one image of 224x224."""
_KNOWN = ("cores", "megahertz", "step", "register_vectors")
_STAMP_MICROSECONDS = 2.6  # what the timestamps add to a dispatch on an H200


def _work(problem, schedule):
    if isinstance(problem, contraction_schedules.Problem):
        return contraction_schedules.work_of(problem, schedule)
    tiling = block_schedules.tiling_of(problem, schedule, models.GPU)
    return block_schedules.work_of(problem, schedule, tiling)


def samples(proto, shape, generator):
    """The job, the work and the time of each dispatch that the timing model schedules."""
    drawn, works, choose = {}, {}, Scheduler.choose

    def choose_at_random(scheduler, job, costs, can_use=None, **options):
        if can_use is None:
            return choose(scheduler, job, costs, **options)
        if job not in drawn or not can_use(drawn[job]):
            drawn[job] = min(costs, key=lambda s: costs[s].run * generator.lognormvariate(0, 0.3))
        works[f"{job}, {drawn[job]}"] = _work(can_use.args[0], drawn[job])
        return drawn[job]

    with mock.patch.object(Scheduler, "choose", choose_at_random):
        plan = glconv.compile(proto, device="webgpu").variant().plan
    feeds = {"x": np.random.default_rng(0).random(shape, np.float32)}
    for step, time in zip(plan.passes, dispatch_times(plan, feeds), strict=True):
        work = works.get(step.description)
        if work and work.workgroups == step.workgroups and time > _STAMP_MICROSECONDS:
            yield step.job, work, time - _STAMP_MICROSECONDS


def faults(chip, by_job):
    """As logarithms: the error of each prediction, and what each job's pick loses to its best."""
    errors, losses = [], []
    for found in by_job.values():
        pairs = [(microseconds(chip, work), time) for work, time in found]
        errors += [abs(math.log(predicted / time)) for predicted, time in pairs]
        losses.append(math.log(min(pairs)[1] / min(time for _, time in pairs)))
    return errors, losses


def fit(chip, by_job, generator, tries):
    """Change a few constants at a time, and keep each change that helps."""
    names = [field.name for field in dataclasses.fields(chip) if field.name not in _KNOWN]
    least = sum(map(fmean, faults(chip, by_job)))
    for _ in range(tries):
        spread, chosen = generator.choice([0.03, 0.1, 0.4]), generator.sample(names, 3)
        changes = {n: getattr(chip, n) * generator.lognormvariate(0, spread) for n in chosen}
        other = dataclasses.replace(chip, **changes)
        is_sound = other.overlap >= 1 and max(other.unevenness, other.tail) <= 1
        if is_sound and (fault := sum(map(fmean, faults(other, by_job)))) < least:
            chip, least = other, fault
    return chip


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fit_timing")
    parser.add_argument("--draws", type=int, default=20, help="plans for each network and size")
    parser.add_argument("--tries", type=int, default=3000, help="steps of the search")
    settings = parser.parse_args()
    generator, by_job = random.Random(0), defaultdict(list)
    for make, full in NETWORKS:
        for shape in full, graphs.PHOTO:
            proto = make(shape)
            for _ in range(settings.draws):
                for job, work, time in samples(proto, shape, generator):
                    by_job[job].append((work, time))
    for chip in models.H200, fit(models.H200, by_job, generator, settings.tries):
        errors, losses = faults(chip, by_job)
        print(f"{chip}\nmedian error {median(errors):.0%}; its picks lose {fmean(losses):.0%}\n")


if __name__ == "__main__":
    main()
