"""The device seam: what the engine needs from a driver. It knows nothing of operators."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from glconv.arrays import Array
from glconv.target.layout import Layout
from glconv.target.lock import DeviceLock
from glconv.target.plan import Plan
from glconv.target.pool import Lease, Pool

Leases = tuple[Lease[Any], ...]
"""The storage of each part of a tensor."""

Held = dict[int, Lease[Any]]
"""The storage of a running plan, by its place in `Plan.storage`."""

Observer = Callable[[int, Held], object]
"""It is called after each pass, with the number of the pass and the plan's storage."""

MAX_ITERATIONS = 65_535
"""Mesa's software drivers end a thread's loops after this many turns, with no error."""


class Executable(Protocol):
    """A plan with its programs compiled and its weights uploaded."""

    def run(self, inputs: Sequence[Leases], observer: Observer | None = None) -> list[Leases]:
        """Run on the storage of each input port, and return that of each output port."""
        ...


class Survey(Protocol):
    """Finds, on the device, the largest magnitude that some passes of one run have written."""

    def measure(self, number: int, held: Held) -> None:
        """Call it right after pass `number`, which must write half floats."""

    def peaks(self) -> dict[int, float]:
        """By the passes' numbers. A NaN counts as infinite."""
        ...


class Runtime(ABC):
    """A connection to a driver, which behaves as the device of one profile."""

    backend: str
    driver: dict[str, str | int]
    """The host driver's `renderer`, `version` and limits."""
    current: DeviceLock
    pool: Pool[Any, Any]
    passes = 0
    """How many passes of plans it has run."""

    @abstractmethod
    def load(self, plan: Plan) -> Executable:
        """Raises `LimitError` if the profile's real device would refuse the plan."""

    @abstractmethod
    def survey(self, plan: Plan) -> Survey: ...

    @abstractmethod
    def write(self, values: Array, layout: Layout) -> Leases:
        """Put `values` on the device in `layout`."""

    @abstractmethod
    def read(self, leases: Sequence[Lease[Any]], layout: Layout) -> Array:
        """The contents of a tensor's storage, in `layout.packed_shape`."""

    @abstractmethod
    def finish(self) -> None:
        """Wait until all passes are done."""

    @abstractmethod
    def count_programs(self) -> int:
        """Free the programs that nothing uses, and count the others."""

    @abstractmethod
    def release(self) -> None:
        """Free everything."""
