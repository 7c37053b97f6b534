"""A pool that lends out a device's storage. Python's reference counts say when a piece is free."""

from __future__ import annotations

import weakref
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Hashable
from typing import Any, Generic, Protocol, TypeVar

from glconv.errors import DeviceError

_MAX_SPARE_BYTES = 192 * 2**20
_MAX_SPARES = 96


class Storage(Protocol):
    """A texture or a buffer. Two with equal specs can stand in for each other."""

    @property
    def spec(self) -> Hashable: ...

    @property
    def nbytes(self) -> int: ...


SpecT = TypeVar("SpecT", bound=Hashable)
StorageT = TypeVar("StorageT", bound=Storage)


class Lease(Generic[StorageT]):
    """The use of a piece of storage, which goes back to its pool with the last reference."""

    __slots__ = ("__weakref__", "storage")

    def __init__(self, storage: StorageT) -> None:
        self.storage = storage


class _Loan(weakref.ref[Any]):
    """A weak reference to a lease, which remembers the storage after the lease has gone."""

    __slots__ = ("storage",)
    storage: Any


class Pool(ABC, Generic[SpecT, StorageT]):
    """All the storage of one device. Its methods need the device's lock.

    Ctrl-C may cut a method short anywhere. So `_loans` alone says what exists and what is in use,
    and it changes in single steps. The rest is derived from it, and rebuilt after an exception.
    """

    def __init__(self) -> None:
        self.nbytes = 0
        self._loans: dict[StorageT, _Loan | None] = {}
        self._returned: deque[_Loan] = deque()
        self._spare: dict[Hashable, list[StorageT]] = {}
        self._spare_count = self._spare_bytes = 0
        self._is_unfinished = False
        self._shared: weakref.WeakValueDictionary[str, Lease[StorageT]]
        self._shared = weakref.WeakValueDictionary()

    @abstractmethod
    def _allocate(self, spec: SpecT) -> StorageT:
        """Make new storage, or raise `DeviceError`."""

    @abstractmethod
    def _free(self, storage: StorageT) -> None: ...

    @property
    def count(self) -> int:
        return len(self._loans)

    def lease(self, spec: SpecT) -> Lease[StorageT]:
        """Lend storage whose contents are arbitrary."""
        self._begin()
        storage = self._take(spec) if spec in self._spare else self._create(spec)
        lease = Lease(storage)
        # The callback runs on any thread. It is written in C, so it cannot be interrupted.
        loan = _Loan(lease, self._returned.append)
        loan.storage = storage
        self._loans[storage] = loan
        self._is_unfinished = False
        return lease

    def shared(
        self, digest: str | None, spec: SpecT, fill: Callable[[StorageT], object]
    ) -> Lease[StorageT]:
        """Lend storage that `fill` has written. All who ask with one digest get the same."""
        if (lease := self._shared.get(digest or "")) is None:
            lease = self.lease(spec)
            fill(lease.storage)
            if digest:
                self._shared[digest] = lease
        return lease

    def trim(self, keep_spares: bool = True) -> None:
        """Free the spares that are too many, starting with those unused for longest."""
        self._begin()
        most, most_bytes = (_MAX_SPARES, _MAX_SPARE_BYTES) if keep_spares else (0, 0)
        while self._spare_count > most or self._spare_bytes > most_bytes:
            storage = self._take(next(iter(self._spare)))
            del self._loans[storage]
            self.nbytes -= storage.nbytes
            self._free(storage)
        self._is_unfinished = False

    def free_all(self) -> None:
        """Free even what is lent out, as the device is closing."""
        for storage in self._loans:
            self._free(storage)

    def _begin(self) -> None:
        """Repair what an exception left half done, and take back what was returned."""
        if self._is_unfinished:
            self._rebuild()
        self._is_unfinished = True
        while self._returned:
            loan = self._returned.popleft()
            if (storage := getattr(loan, "storage", None)) and self._loans.get(storage) is loan:
                self._add_spare(storage)

    def _rebuild(self) -> None:
        self._spare, self._spare_count, self._spare_bytes = {}, 0, 0
        self.nbytes = sum(storage.nbytes for storage in self._loans)
        for storage, loan in list(self._loans.items()):
            if loan is None or loan() is None:
                self._add_spare(storage)

    def _add_spare(self, storage: StorageT) -> None:
        self._loans[storage] = None
        alike = self._spare.pop(storage.spec, [])
        alike.append(storage)
        self._spare[storage.spec] = alike
        self._spare_count += 1
        self._spare_bytes += storage.nbytes

    def _take(self, spec: Hashable) -> StorageT:
        storage = self._spare[spec].pop()
        if not self._spare[spec]:
            del self._spare[spec]
        self._spare_count -= 1
        self._spare_bytes -= storage.nbytes
        return storage

    def _create(self, spec: SpecT) -> StorageT:
        try:
            storage = self._allocate(spec)
        except DeviceError:
            self.trim(keep_spares=False)
            raise
        self._loans[storage] = None
        self.nbytes += storage.nbytes
        return storage
