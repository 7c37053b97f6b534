"""What describing a plan for the page takes on any target."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar

from glconv.target.layout import Layout
from glconv.target.plan import Plan, Port, Storage
from glconv.target.profile import Profile
from glconv.web.positions import position_runs

Json = dict[str, Any]


class Tables:
    """The storage and the programs that all of one target's plans refer to by number."""

    def __init__(self) -> None:
        self.storage: list[Json] = []
        self.programs: dict[Hashable, int] = {}
        self.constants: dict[str | None, int] = {}
        """The number of each constant, by its digest."""

    def add(self, entry: Json) -> int:
        self.storage.append(entry)
        return len(self.storage) - 1

    def program(self, program: Hashable) -> int:
        return self.programs.setdefault(program, len(self.programs))


class Writer(ABC):
    """Describes one profile's plans, and notes what they really need of a device."""

    table_names: ClassVar[tuple[str, str]]
    """The manifest's keys for this target's storage and for its programs."""
    batch_work: ClassVar[int]
    """The work after which the page hands its passes to the driver. A phone's watchdog times each
    such batch, and not each pass."""

    def __init__(self, tables: Tables, profile: Profile, data_format: str | None) -> None:
        self.profile = profile
        self.constants: dict[int, Storage] = {}
        """The constants that this profile reads, by their numbers."""
        self._tables = tables
        self._data_format = data_format
        self._limits: dict[str, int] = defaultdict(int)
        # Only one size runs at a time, so the sizes share scratch storage of the same kind.
        self._scratch: dict[Hashable, list[int]] = defaultdict(list)
        self._scratch_in_use: Counter[Hashable] = Counter()

    @abstractmethod
    def needs(self) -> Json:
        """What a device must have to run the variants that were described."""

    def variant(self, plan: Plan) -> Json:
        """The plan's status, if it has one, is described as its last output."""
        self._scratch_in_use.clear()
        ids, passes = self._add(plan)
        return {
            **self._body(plan, ids, passes),
            "inputs": [self._input(port, [ids[n] for n in port.storage]) for port in plan.inputs],
            "outputs": [self._output(p, [ids[n] for n in p.storage]) for p in plan.written],
        }

    def _body(self, plan: Plan, ids: list[int], passes: list[Json]) -> Json:
        return {"passes": passes}

    @abstractmethod
    def _input(self, port: Port, storage: list[int], /) -> Json: ...

    @abstractmethod
    def _output(self, port: Port, storage: list[int], /) -> Json: ...

    @abstractmethod
    def _entry(self, storage: Any) -> Json:
        """The entry of a texture or a buffer in its table. This notes what it needs."""

    @abstractmethod
    def _pass(self, step: Any, plan: Any, ids: Sequence[int], /) -> Json:
        """A pass of one of this target's plans, whose storage has the numbers `ids`."""

    @abstractmethod
    def _work(self, step: Any, /) -> int:
        """How many vectors a pass reads in all."""

    def _add(
        self, plan: Plan, source: Sequence[int] = (), target: Sequence[int] = ()
    ) -> tuple[list[int], list[Json]]:
        """The numbers of a plan's storage, and its passes.

        `source` and `target` are storage to use for its inputs and for its first output.
        """
        fed = [number for port in plan.inputs for number in port.storage]
        given = dict(zip(fed, source, strict=True)) if source else {}
        given |= dict(zip(plan.outputs[0].storage, target, strict=True)) if target else {}
        ids = [given[n] if n in given else self._number(s) for n, s in enumerate(plan.storage)]
        passes, work = [], 0
        for step in plan.passes:
            passes.append(self._pass(step, plan, ids))
            if (work := work + self._work(step)) >= self.batch_work:
                passes[-1]["flush"], work = True, 0
        return ids, passes

    def _number(self, storage: Storage) -> int:
        """The number of a constant, or of scratch storage that this variant does not use yet."""
        entry, tables = self._entry(storage), self._tables
        if storage.data is not None:
            if storage.digest not in tables.constants:
                tables.constants[storage.digest] = tables.add(entry)
            self.constants[tables.constants[storage.digest]] = storage
            return tables.constants[storage.digest]
        kind = tuple(entry.values())
        if self._scratch_in_use[kind] == len(self._scratch[kind]):
            self._scratch[kind].append(tables.add(entry))
        self._scratch_in_use[kind] += 1
        return self._scratch[kind][self._scratch_in_use[kind] - 1]

    def _need(self, limit: str, least: int) -> None:
        self._limits[limit] = max(self._limits[limit], least)


def port_entry(port: Port) -> Json:
    return {"name": port.name, "shape": port.shape, "size": math.prod(port.shape)}


def packing_entry(layout: Layout) -> Json:
    return {"length": math.prod(layout.packed_shape), "runs": position_runs(layout)}


def json_number(value: float) -> float | str:
    """JSON has no infinities, but a Float32Array reads them from text."""
    if math.isfinite(value):
        return value
    return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
