"""Finds a cheap schedule among thousands while it estimates only a few dozen."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence

from glconv.schedule.scheduler import Cost
from glconv.schedule.tuning import Schedule

Settings = tuple[int, ...]
_DESCENTS = 2


def descend(
    ladders: Sequence[Sequence[int]],
    starts: Iterable[Settings],
    schedule_of: Callable[..., Schedule],
    cost_of: Callable[[Schedule], Cost | None],
) -> dict[Schedule, Cost]:
    """From the cheapest starts, move one setting by one rung at a time while that helps.

    Each setting has a ladder of its values. `schedule_of` takes a value from each, and `cost_of`
    gives None for a schedule that cannot be used. Returns all the usable schedules on the way.
    """
    costs: dict[Schedule, Cost | None] = {}

    def time(settings: Settings) -> float:
        if (schedule := schedule_of(*settings)) not in costs:
            costs[schedule] = cost_of(schedule)
        return cost.run if (cost := costs[schedule]) else math.inf

    for best in sorted(starts, key=time)[:_DESCENTS]:
        before, least = None, time(best)
        while best != before:
            before = best
            for at, ladder in enumerate(ladders):
                rung = ladder.index(best[at])
                for values in (ladder[rung + 1 :], ladder[:rung][::-1]):
                    for value in values:
                        if (new := time(other := (*best[:at], value, *best[at + 1 :]))) > least:
                            break
                        if new < least:
                            best, least = other, new
    return {schedule: cost for schedule, cost in costs.items() if cost}
