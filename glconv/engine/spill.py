"""Keeps arrays in a temporary file, as all the layers of a large run would not fit in memory."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO

import numpy as np

from glconv.arrays import Array
from glconv.errors import LimitError

_IN_MEMORY = 2**20

Unpack = Callable[[Array], Array]


class Spill(Mapping[str, Array]):
    """Arrays by name. Small ones stay in memory, and a large one is read anew at each look-up."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._entries: dict[str, Array | tuple[int, Unpack]] = {}

    def keep(self, name: str, array: Array, unpack: Unpack = np.asarray) -> None:
        """A look-up gives `unpack(array)`, which for a large array is not made until then."""
        if array.nbytes <= _IN_MEMORY:
            self._entries[name] = unpack(array)
            return
        try:
            self._entries[name] = self._file.seek(0, 2), unpack
            np.save(self._file, array)
        except OSError as error:
            raise LimitError(
                f"the layers to compare do not fit in {tempfile.gettempdir()} ({error}): "
                "set TMPDIR to a folder with more room"
            ) from error

    def __getitem__(self, name: str) -> Array:
        if not isinstance(entry := self._entries[name], tuple):
            return entry
        start, unpack = entry
        self._file.seek(start)
        return unpack(np.load(self._file))

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


@contextmanager
def spill() -> Iterator[Spill]:
    """An empty `Spill`, whose file is gone when the block ends."""
    with tempfile.TemporaryFile() as file:
        yield Spill(file)
