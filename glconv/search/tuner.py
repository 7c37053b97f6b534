"""Measures the schedules that the cost model ranks next, and keeps those that are faster.

A schedule is kept if it saves 10% of its layers' time in two separate measurements, and the set is
kept if the whole model gains 2%.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from glconv.engine.runner import Runner
from glconv.ops.arguments import integer
from glconv.schedule.jobs import Job
from glconv.schedule.tuning import Schedule, Tuning
from glconv.search.timing import Stopwatch, runs_for
from glconv.target.plan import Plan

# Smaller gains than these are within the noise of a busy machine.
_CLEAR_FOR_A_JOB = 0.9
_CLEAR_FOR_THE_MODEL = 0.98
_SECONDS_A_CANDIDATE = 0.3


@dataclass(frozen=True)
class Change:
    job: Job
    before: Schedule
    after: Schedule
    ratio: float
    """The new time of the job's layers, as a fraction of the old."""


@dataclass(frozen=True)
class Tuned:
    tuning: Tuning
    """It names every job's schedule, as the cost model's choice for one depends on the others."""
    changes: tuple[Change, ...]
    """Empty if the whole model was not clearly faster with them."""
    before: float
    after: float
    """These two are the seconds that the passes of one run take."""


def layers_by_job(plan: Plan) -> dict[Job, list[int]]:
    """The positions in `plan.layers` of the layers that do each job."""
    found: dict[Job, list[int]] = {}
    for position, layer in enumerate(plan.layers):
        for job in {plan.passes[number].job for number in layer.passes}:
            if job:
                found.setdefault(job, []).append(position)
    return found


def _ratios(trial: Stopwatch, base: Stopwatch, runs: int) -> dict[Job, float]:
    """Each job's time in `trial` over that in `base`. They take turns, so that drift cancels."""
    turns = [(trial.by_layer(), base.by_layer()) for _ in range(runs)]
    new, old = (np.array(times) for times in zip(*turns, strict=True))
    new_layers, old_layers = layers_by_job(trial.plan), layers_by_job(base.plan)
    return {
        job: float(np.median(new[:, new_layers[job]].sum(1) / old[:, layers].sum(1)))
        for job, layers in old_layers.items()
        if job in new_layers
    }


def tune(
    model: Runner,
    *inputs: Any,
    candidates: int = 8,
    on_progress: Callable[[int, int], object] = lambda done, total: None,
) -> Tuned:
    """Try up to `candidates` other schedules for each job of `model`, on its device.

    `on_progress` is called before each round, with the rounds done and their total.
    """
    candidates = integer("candidates", candidates, least=1)
    feeds = model.feeds(inputs)
    base = Stopwatch(model, feeds)
    ranked = base.plan.schedules
    in_use = {job: options[0] for job, options in ranked.items()}

    def tuning(schedules: Mapping[Job, Schedule]) -> Tuning:
        renderer = model.device.renderer
        named = {str(job): schedule for job, schedule in {**in_use, **schedules}.items()}
        return Tuning({**model.tuning.schedules, **named}, renderer, model.tuning.gpu).on_driver(
            renderer
        )

    def stopwatch(schedules: Mapping[Job, Schedule]) -> Stopwatch:
        return Stopwatch(model.to(model.device, tuning=tuning(schedules)), feeds)

    seconds = base.whole()
    runs = runs_for(seconds, _SECONDS_A_CANDIDATE)
    rounds = min(candidates + 1, max(map(len, ranked.values()), default=1))
    best: dict[Job, Change] = {}
    for rank in range(1, rounds):
        on_progress(rank - 1, rounds)
        tried = {job: options[rank] for job, options in ranked.items() if rank < len(options)}
        for job, ratio in _ratios(stopwatch(tried), base, runs).items():
            if job in tried and ratio < (best[job].ratio if job in best else _CLEAR_FOR_A_JOB):
                best[job] = Change(job, in_use[job], tried[job], ratio)

    # The best of many is flattered by luck, and a block also changes how the next layer reads.
    on_progress(rounds - 1, rounds)
    final, runs = base, 2 * runs_for(seconds)
    if best:
        again = _ratios(stopwatch({job: c.after for job, c in best.items()}), base, runs // 2)
        best = {
            job: Change(job, change.before, change.after, again[job])
            for job, change in best.items()
            if again.get(job, 1) < _CLEAR_FOR_A_JOB
        }
    winners = {job: change.after for job, change in best.items()}
    if winners:
        final = stopwatch(winners)
    before, after = np.median([(base.whole(), final.whole()) for _ in range(runs)], 0).tolist()
    if winners and after < _CLEAR_FOR_THE_MODEL * before:
        return Tuned(tuning(winners), tuple(best.values()), before, after)
    return Tuned(tuning({}), (), before, before)
