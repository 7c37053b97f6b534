"""A cache that forgets what was used longest ago."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class LruCache(Generic[T]):
    def __init__(self, size: int) -> None:
        self._size = size
        # The oldest is first. Ctrl-C in a key's `__hash__` could leave an OrderedDict inconsistent.
        self._items: dict[Hashable, T] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            if key in self._items:
                item = self._items[key] = self._items.pop(key)
                return item
        item = make()  # outside the lock, as it may be slow and may take others
        with self._lock:
            item = self._items.setdefault(key, item)
            while len(self._items) > self._size:
                del self._items[next(iter(self._items))]
        return item

    def clear(self) -> None:
        with self._lock:
            self._items.clear()

    def __len__(self) -> int:
        return len(self._items)
