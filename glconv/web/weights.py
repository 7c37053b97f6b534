"""Puts the arrays that a bundle's constants are made from into files."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from glconv.target.plan import Storage
from glconv.web.recipes import Recipes

# Files of about this size download side by side, and show progress.
_FILE_BYTES = 4 * 2**20


class Weights:
    """Is told which profile reads which constant, and then writes the files."""

    def __init__(self) -> None:
        self._recipes = Recipes()
        self._numbers: dict[str | None, int] = {}
        self._readers: dict[int, set[str]] = defaultdict(set)

    def add(self, constant: Storage, profile: str) -> int:
        """The number of the recipe that makes `constant`."""
        assert constant.origin is not None
        if constant.digest not in self._numbers:
            self._numbers[constant.digest] = self._recipes.add(constant.origin)
        for array in self._recipes.stored_arrays(self._numbers[constant.digest]):
            self._readers[array].add(profile)
        return self._numbers[constant.digest]

    def finish(self) -> tuple[dict[str, Any], dict[str, bytes], dict[str, list[int]]]:
        """The manifest's `weights` and `recipes`, the files, and the files of each profile."""
        listed: list[dict[str, Any]] = []
        files, by_profile = {}, defaultdict(list)
        for readers, arrays in self._groups():
            pieces, offset = [], 0
            for array in arrays:
                self._recipes.entries[array].update(file=len(listed), offset=offset)
                contents = self._recipes.contents[array]
                pieces.append(contents + bytes(-len(contents) % 4))  # typed arrays are aligned
                offset += len(pieces[-1])
            contents = b"".join(pieces)
            files[name := named_by_contents("weights", contents)] = contents
            for profile in readers:
                by_profile[profile].append(len(listed))
            listed.append({"name": name, "bytes": len(contents)})
        return {"weights": listed, "recipes": self._recipes.entries}, files, by_profile

    def _groups(self) -> Iterator[tuple[frozenset[str], list[int]]]:
        """Only arrays with the same readers share a file, so a device downloads what it reads."""
        by_readers = defaultdict(list)
        for array, readers in sorted(self._readers.items()):
            by_readers[frozenset(readers)].append(array)
        for profiles, arrays in by_readers.items():
            group, size = [], 0
            for array in arrays:
                group.append(array)
                size += len(self._recipes.contents[array])
                if size >= _FILE_BYTES or array == arrays[-1]:
                    yield profiles, group
                    group, size = [], 0


def named_by_contents(stem: str, contents: bytes) -> str:
    """A name under which no cache can serve the file of another export."""
    return f"{stem}-{hashlib.sha256(contents).hexdigest()[:12]}.bin"
