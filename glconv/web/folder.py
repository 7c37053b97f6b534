"""Writes a bundle's files into a folder: all of them or none, and over nothing of the user's."""

from __future__ import annotations

import contextlib
import hashlib
import json
import tempfile
from collections.abc import Mapping
from pathlib import Path

from glconv.errors import ArgumentError

MANIFEST = "model.json"


def digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Put `files` in the place of the bundle that `folder` holds, if it holds one."""
    missing: list[Path] = []
    try:
        missing = [path for path in (folder, *folder.parents) if not path.exists()]
        folder.mkdir(parents=True, exist_ok=True)
        ours = _earlier_export(folder)
        for name, contents in files.items():
            path = folder / name
            is_same = path.is_file() and name not in ours and path.read_bytes() == contents
            if path.exists() and name not in ours and not is_same:
                raise ArgumentError(
                    f"{path} is in the way, and is not as glconv wrote it: "
                    "move it, or export to another folder"
                )
        _replace(folder, files, ours | {name for name in files if (folder / name).exists()})
    except BaseException as error:
        for path in missing:
            with contextlib.suppress(OSError):
                path.rmdir()
        if isinstance(error, OSError):
            raise ArgumentError(f"cannot export to {folder}: {error}") from error
        raise


def _earlier_export(folder: Path) -> set[str]:
    """The files here that an export wrote, without the pages and scripts edited since."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        digests = dict(manifest["files"]) if "glconv" in manifest else None
    except (OSError, ValueError, LookupError, TypeError):
        return set()
    if digests is None:
        return set()
    listed = [path for path in folder.iterdir() if path.name in digests and path.is_file()]
    return {MANIFEST} | {
        path.name
        for path in listed
        if path.suffix == ".bin" or digest(path.read_bytes()) == digests[path.name]
    }


def _replace(folder: Path, files: Mapping[str, bytes], old: set[str]) -> None:
    with tempfile.TemporaryDirectory(dir=folder, prefix=".glconv-") as scratch:
        staging = Path(scratch)
        for name, contents in files.items():
            (staging / name).write_bytes(contents)
        moves = [(folder / name, staging / f"{name}.old") for name in sorted(old)]
        moves += [(staging / name, folder / name) for name in files]
        try:
            for source, target in moves:
                source.replace(target)
        except BaseException:
            for source, target in reversed(moves):
                if not source.exists() and target.exists():
                    target.replace(source)
            raise
