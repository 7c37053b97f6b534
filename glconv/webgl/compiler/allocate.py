"""Gives sheets their textures. Sheets whose lives do not overlap share one."""

from __future__ import annotations

import bisect
import hashlib
import weakref
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from glconv.arrays import Array
from glconv.limits import check_texture_bytes
from glconv.webgl.formats import Format
from glconv.webgl.kernels.builder import Draw, Sheet
from glconv.webgl.plan import Texture

# Plans for different input sizes then hold one copy of the weights.
_CONSTANTS: weakref.WeakValueDictionary[str, Texture] = weakref.WeakValueDictionary()

# A texture of its own costs a sheet little more than this much growth, and others can use it too.
_WORTH_GROWING = 0.7


@dataclass
class _Shared:
    """A texture that grows to fit the sheets that take turns in it."""

    size: tuple[int, int, int]
    format: Format
    lives: list[tuple[int, int]] = field(default_factory=list)
    sheets: list[int] = field(default_factory=list)

    def is_free(self, life: tuple[int, int]) -> bool:
        at = bisect.bisect(self.lives, life)
        return (at == 0 or self.lives[at - 1][1] < life[0]) and (
            at == len(self.lives) or life[1] < self.lives[at][0]
        )


def _volume(size: Sequence[int]) -> int:
    return size[0] * size[1] * size[2]


def _share(sheets: Sequence[Sheet], lives: dict[int, tuple[int, int]]) -> list[_Shared]:
    """Largest first, each sheet goes where it adds least."""
    shared: list[_Shared] = []
    for number in sorted(lives, key=lambda n: -_volume(sheets[n].layout.texture_size)):
        size, format = sheets[number].layout.texture_size, sheets[number].layout.format
        best, best_size, least = None, size, _volume(size) * _WORTH_GROWING
        for texture in shared:
            if (texture.format, texture.size[2] > 1) != (format, size[2] > 1):
                continue
            width, height, layers = map(max, texture.size, size)
            growth = width * height * layers - _volume(texture.size)
            if growth < least and texture.is_free(lives[number]):
                best, best_size, least = texture, (width, height, layers), growth
                if not growth:
                    break
        if best is None:
            shared.append(best := _Shared(size, format))
        best.size = best_size
        best.sheets.append(number)
        bisect.insort(best.lives, lives[number])
    return shared


def _constant(sheet: Sheet, packed: Array) -> Texture:
    digest = hashlib.sha256(str(packed.shape).encode())
    digest.update(packed.data)
    packed.flags.writeable = False
    texture = Texture(*sheet.layout.texture_size, sheet.layout.format, packed, digest.hexdigest())
    return _CONSTANTS.setdefault(digest.hexdigest(), texture)


def allocate(
    sheets: Sequence[Sheet], draws: Sequence[Draw], ports: Collection[int]
) -> tuple[list[Texture], dict[int, int]]:
    """The textures, and the one of each sheet in use. Those of `ports` fit exactly."""
    lives: dict[int, tuple[int, int]] = {}
    for time, draw in enumerate(draws):
        for number in (draw.target, *draw.template.samplers.values()):
            lives[number] = lives.get(number, (time,))[0], time
    own = sorted({*ports, *(number for number in lives if sheets[number].values is not None)})
    for number in own:
        lives.pop(number, None)

    textures: list[Texture] = []
    texture_of = {}
    for shared in _share(sheets, lives):
        texture_of.update(dict.fromkeys(shared.sheets, len(textures)))
        textures.append(Texture(*shared.size, shared.format))
    exact = {
        number: Texture(*sheets[number].layout.texture_size, sheets[number].layout.format)
        for number in own
    }
    check_texture_bytes(sum(t.nbytes for t in (*textures, *exact.values())), "the plan")

    packed: dict[int, Array] = {}
    places: dict[Texture, int] = {}
    for number, texture in exact.items():
        if (sheet := sheets[number]).values is not None:
            if (first := number - sheet.part) not in packed:
                packed = {first: sheet.layout.pack(sheet.values)}
            texture = _constant(sheet, packed[first][sheet.part])
        texture_of[number] = places.setdefault(texture, len(textures) + len(places))
    return [*textures, *places], texture_of
