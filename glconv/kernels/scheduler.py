"""Picks schedules for a whole plan: fast ones, and few enough that layers share programs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from glconv.tuning import Schedule

# A program takes a tenth of a second to compile. One less is worth this share of every run.
_PROGRAM_PRICE = 0.012
_LEAST_PRICE = 500_000  # in a tiny plan, which mostly waits for Python and the driver


class Cost(NamedTuple):
    run: float
    programs: float
    """The time to compile it, where an empty program takes 1."""


class _Job(NamedTuple):
    name: str
    family: Hashable
    costs: Mapping[Schedule, Cost]

    def program(self, schedule: Schedule) -> Hashable:
        """The same for schedules that probably give the same shader."""
        own_weights = id(self) if schedule.literal else None
        return self.family, schedule.block, schedule.unroll, schedule.split > 1, own_weights


class Scheduler:
    def __init__(self, *preferences: Mapping[str, Schedule]) -> None:
        """A job takes the last of its preferred schedules that it can run."""
        self._preferences = preferences[::-1]
        self._jobs: list[_Job] = []
        self.rankings: dict[str, tuple[Schedule, ...]] = {}

    def choose(self, job: str, family: Hashable, costs: Mapping[Schedule, Cost]) -> Schedule:
        """A schedule for `job`. Jobs of one `family` differ only in their sizes."""
        self._jobs.append(_Job(job, family, costs))
        wanted = [preference.get(job) for preference in self._preferences]
        ranked = sorted(
            costs, key=lambda s: costs[s].run * (1 + _PROGRAM_PRICE * costs[s].programs)
        )
        ranked.sort(key=lambda s: wanted.index(s) if s in wanted else len(wanted))
        self.rankings.setdefault(job, tuple(ranked))
        return ranked[0]

    def shared_choices(self) -> dict[str, Schedule]:
        """For the jobs seen so far, the schedules that cost least to compile and run together."""
        fastest = sum(min(job.costs.values()).run for job in self._jobs)
        price = max(_PROGRAM_PRICE * fastest, _LEAST_PRICE)
        # What each job pays at present. At first it has a program of its own.
        bills, chosen = [], {}
        users: dict[Hashable, dict[int, tuple[Cost, Schedule]]] = defaultdict(dict)
        for number, job in enumerate(self._jobs):
            alone = {s: cost.run + price * cost.programs for s, cost in job.costs.items()}
            chosen[job.name] = min(alone, key=alone.__getitem__)
            bills.append(alone[chosen[job.name]])
            for schedule, cost in sorted(job.costs.items(), key=lambda item: item[1], reverse=True):
                if cost.run <= bills[number]:
                    users[job.program(schedule)][number] = cost, schedule

        def saving(program: Hashable) -> float:
            offers = users[program].items()
            gain = sum(max(0.0, bills[number] - cost.run) for number, (cost, _) in offers)
            return gain - price * max(cost.programs for _, (cost, _) in offers)

        while users and saving(best := max(users, key=saving)) > price * 1e-6:
            for number, (cost, schedule) in users.pop(best).items():
                if cost.run < bills[number]:
                    bills[number], chosen[self._jobs[number].name] = cost.run, schedule
        return chosen
