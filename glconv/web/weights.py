"""Stores constants: in half floats where that is asked for and safe, and in files."""

from __future__ import annotations

import dataclasses
import hashlib
from collections.abc import Iterable, Iterator

import numpy as np

from glconv.target.plan import Plan, Storage
from glconv.webgl.formats import FLOAT16, LARGEST_HALF, SMALLEST_HALF
from glconv.webgl.plan import Texture

_FILE_BYTES = 4 * 2**20
# Flushing subnormals then costs no more than rounding the largest value does.
_LEAST_PEAK = SMALLEST_HALF * 2**11


def with_half_weights(plan: Plan) -> Plan:
    """`plan` with its constants in half floats, but for those that this would ruin."""
    return dataclasses.replace(plan, storage=tuple(map(_halved, plan.storage)))


def _halved(texture: Storage) -> Storage:
    if texture.data is None or not isinstance(texture, Texture):
        return texture
    data, sizes = texture.data, np.abs(texture.data)
    if not sizes.max() <= LARGEST_HALF:
        return texture
    halves = data.astype(FLOAT16.dtype)
    # Many phones flush subnormals, so they go here, where the error is measured.
    tiny = sizes < SMALLEST_HALF
    halves[tiny] = 0
    is_wiped = (
        sizes.max() < _LEAST_PEAK and np.square(data[tiny]).sum() > 1e-6 * np.square(data).sum()
    )
    may_be_indices = np.array_equal(data, np.rint(data)) and not np.array_equal(data, halves)
    if is_wiped or may_be_indices:
        return texture
    return dataclasses.replace(texture, format=FLOAT16, data=halves, digest=f"{texture.digest}/2")


def in_files(constants: Iterable[Texture]) -> Iterator[list[Texture]]:
    """Groups of a few MiB, which download side by side and show progress."""
    group: list[Texture] = []
    size = 0
    for texture in constants:
        group.append(texture)
        size += texture.nbytes
        if size >= _FILE_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def named_by_contents(stem: str, contents: bytes) -> str:
    """A name under which no cache can serve the file of another export."""
    return f"{stem}-{hashlib.sha256(contents).hexdigest()[:12]}.bin"
