"""Picks schedules for a whole plan: fast ones, and few enough that layers share programs."""

from __future__ import annotations

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple

from glconv.arrays import Shape
from glconv.schedule.device_model import DeviceModel
from glconv.schedule.jobs import Job
from glconv.schedule.tuning import Schedule


class Cost(NamedTuple):
    run: float
    programs: float
    """The time to compile it, where an empty program takes 1. If it is infinite, the schedule is
    right but is used only where a tuning file asks for it."""


class _Request(NamedTuple):
    number: int
    job: Job
    costs: Mapping[Schedule, Cost]
    is_enclosed: bool
    upgrades: Mapping[Schedule, Cost]

    def program(self, schedule: Schedule) -> Hashable:
        """A key that is equal for schedules that probably give the same shader."""
        own_weights = self.number if schedule.literal else None
        is_split = schedule.split > 1
        return self.job.family, schedule.block, schedule.unroll, is_split, own_weights

    def upgrades_over(self, usual: Schedule | None, price: float) -> list[Schedule]:
        """The upgrades that save more than `price`, best first."""
        if usual is None or usual not in self.costs:
            return []
        most = self.costs[usual].run - price
        saving = (schedule for schedule, cost in self.upgrades.items() if cost.run < most)
        return sorted(saving, key=self.upgrades.__getitem__)

    def with_block(self, pixels: Shape) -> _Request:
        """The request with only the schedules that block its pixels so, if it has any."""
        if self.is_enclosed or not any(_pixels(s) == pixels for s in self.costs):
            return self
        kept = {s: cost for s, cost in self.costs.items() if _pixels(s) == pixels or s.literal}
        return self._replace(costs=kept)


class Scheduler:
    def __init__(self, model: DeviceModel, tuned: Mapping[str, Schedule] = {}) -> None:
        """`tuned` has schedules that overrule the model, by the names of jobs."""
        self._model = model
        self._tuned = tuned
        self._shared: dict[str, Schedule] = {}
        self._jobs: list[_Request] = []
        self.rankings: dict[Job, tuple[Schedule, ...]] = {}
        self.upgraded_sources: list[Shape] = []
        """The inputs of the jobs that a survey expects to take an upgrade."""

    def choose(
        self,
        job: Job,
        costs: Mapping[Schedule, Cost],
        can_use: Callable[[Schedule], bool] | None = None,
        is_enclosed: bool = False,
        upgrades: Mapping[Schedule, Cost] = {},
    ) -> Schedule:
        """A schedule for `job`, from among those that have `costs`.

        If those are only some of the right ones, `can_use` judges the schedules that are preferred.
        A job `is_enclosed` if passes of its own layer come before and after it, so that its block
        does not concern other layers. `upgrades` are schedules that need the input laid out for
        them. They stay out of the choice that jobs make together, and replace it where they gain.
        """
        can_use = can_use or {**costs, **upgrades}.__contains__
        offered = {s: cost for s, cost in costs.items() if math.isfinite(cost.programs)}
        self._jobs.append(request := _Request(len(self._jobs), job, offered, is_enclosed, upgrades))
        if job not in self.rankings:
            usual = self._shared.get(str(job))
            better = request.upgrades_over(usual, self._model.least_program_price)
            wanted = (self._tuned.get(str(job)), *better, usual)
            first = [schedule for schedule in wanted if schedule is not None and can_use(schedule)]
            price = self._model.program_price
            ranked = sorted(offered, key=lambda s: costs[s].run * (1 + price * costs[s].programs))
            self.rankings[job] = tuple(dict.fromkeys(first + ranked))
        # Equal jobs may be offered different schedules, as only known weights can be literals.
        return next(filter(can_use, self.rankings[job]))

    def after_survey(self) -> Scheduler:
        """A scheduler for the jobs seen so far, which chooses for all of them together."""
        planned = Scheduler(self._model, self._tuned)
        planned._shared = self._shared_choices()
        # Another layout changes programs, so an upgrade has to repay one.
        price = max(self._program_price(), self._model.least_upgrade_price)
        counts = Counter(request.job for request in self._jobs)
        for request in self._jobs:
            name, share = str(request.job), price / counts[request.job]
            repays = bool(request.upgrades_over(planned._shared.get(name), share))
            is_upgraded = self._tuned[name] in request.upgrades if name in self._tuned else repays
            if is_upgraded:
                planned.upgraded_sources.append(request.job.source)
        return planned

    def _program_price(self) -> float:
        total = sum(min(job.costs.values()).run for job in self._jobs)
        return max(self._model.program_price * total, self._model.least_program_price)

    def _shared_choices(self) -> dict[str, Schedule]:
        """For the jobs seen so far, the schedules that cost least to compile and run together."""
        jobs = self._jobs
        if not self._model.program_price:
            return {}
        fastest = [min(job.costs, key=job.costs.__getitem__) for job in jobs]
        price = self._program_price()
        # A shader also depends on the block of its input, so one block for all can be worth more.
        blocks = (_pixels(s) for job, s in zip(jobs, fastest, strict=True) if not job.is_enclosed)
        popular = [block for block in blocks if math.prod(block) > 1 and jobs[1:]]
        options = [
            jobs,
            *([j.with_block(b) for j in jobs] for b, _ in Counter(popular).most_common(3)),
        ]

        def bill(schedules: list[Schedule]) -> float:
            programs: dict[Hashable, float] = {}
            run, before = 0.0, None
            for job, schedule in zip(jobs, schedules, strict=True):
                cost, key = job.costs[schedule], job.program(schedule)
                programs[key, None if job.is_enclosed else before] = cost.programs
                run, before = run + cost.run, None if job.is_enclosed else _cell(schedule)
            return run + price * sum(programs.values())

        best = min((_share(option, price) for option in options), key=bill)
        return {str(job.job): schedule for job, schedule in zip(jobs, best, strict=True)}


def _pixels(schedule: Schedule) -> Shape:
    return schedule.block[-2:]


def _cell(schedule: Schedule) -> tuple[Shape, int]:
    """What the shader of the next layer depends on."""
    return _pixels(schedule), math.prod(schedule.block)


def _share(jobs: Sequence[_Request], price: float) -> list[Schedule]:
    """Start with a program for each job, and add the shared ones that save most, one by one."""
    bills, chosen = [], []
    users: dict[Hashable, dict[int, tuple[Cost, Schedule]]] = defaultdict(dict)
    for number, job in enumerate(jobs):
        alone = {s: cost.run + price * cost.programs for s, cost in job.costs.items()}
        chosen.append(min(alone, key=alone.__getitem__))
        bills.append(alone[chosen[-1]])
        for schedule, cost in sorted(job.costs.items(), key=lambda item: item[1], reverse=True):
            if cost.run <= bills[number]:
                users[job.program(schedule)][number] = cost, schedule

    def saving(program: Hashable) -> float:
        offers = users[program].items()
        gain = sum(max(0.0, bills[number] - cost.run) for number, (cost, _) in offers)
        return gain - price * max(cost.programs for _, (cost, _) in offers)

    # Savings only shrink, so one that is still the largest when worked out again is the best.
    queue = [(-saving(program), place, program) for place, program in enumerate(users)]
    heapq.heapify(queue)
    while queue and -queue[0][0] > price * 1e-6:
        stale, place, program = heapq.heappop(queue)
        if (fresh := -saving(program)) > stale:
            heapq.heappush(queue, (fresh, place, program))
            continue
        for number, (cost, schedule) in users[program].items():
            if cost.run < bills[number]:
                bills[number], chosen[number] = cost.run, schedule
    return chosen
