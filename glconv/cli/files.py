"""Reads and writes NumPy's files. An output appears whole or not at all."""

from __future__ import annotations

import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from glconv.arrays import Array
from glconv.errors import ArgumentError

ARRAY_SUFFIXES = (".npy", ".npz")


def split_name(text: str, names: Collection[str]) -> tuple[str | None, Path]:
    """Split `NAME=FILE`, or a bare `FILE`. The name and the file may contain equals signs too."""
    name = max((name for name in names if text.startswith(f"{name}=")), key=len, default=None)
    return name, Path(text if name is None else text.removeprefix(f"{name}=")).expanduser()


def read_arrays(path: Path) -> dict[str, Array]:
    """The arrays of an .npz by name. That of an .npy is "arr_0", as `numpy.savez` would call it."""
    try:
        loaded = np.load(path, mmap_mode="r")
        if isinstance(loaded, np.ndarray):
            return {"arr_0": np.asarray(loaded)}
        with loaded:
            return dict(loaded)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        is_pickle = "pickle" in str(error) or "Python objects" in str(error)
        cause = "it holds Python objects, or is no NumPy file" if is_pickle else error
        raise ArgumentError(f"cannot read arrays from {path}: {cause}") from error


def write_npz(file: BinaryIO, arrays: Mapping[str, Array]) -> None:
    # numpy.savez takes names as keywords, so it cannot save an output called "file".
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


def check_output(path: Path, suffixes: Collection[str], sources: Iterable[Path]) -> None:
    """Refuse, before any work is done, a file that cannot or must not be written."""
    if os.path.exists(path) and any(os.path.exists(s) and path.samefile(s) for s in sources):
        raise ArgumentError(f"{path} is an input of this command: write to another file")
    if path.suffix.lower() not in suffixes:
        raise ArgumentError(f"{path} must end in {' or '.join(suffixes)}")
    if os.path.isdir(path):
        raise ArgumentError(f"cannot write {path}: it is a folder")
    if not os.path.isdir(path.parent):
        raise ArgumentError(f"cannot write {path}: there is no folder {path.parent}")


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block has ended without an error."""
    target = Path(os.path.realpath(path))
    try:
        with tempfile.TemporaryDirectory(prefix=".glconv-", dir=target.parent) as scratch:
            partial = Path(scratch, target.name)
            with partial.open("wb") as file:
                yield file
            if target.exists():
                shutil.copymode(target, partial)
            partial.replace(target)
    except OSError as error:
        raise ArgumentError(f"cannot write {path}: {error.strerror or error}") from error
