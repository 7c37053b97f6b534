"""Gives pieces their storage. Pieces whose lives do not overlap share theirs."""

from __future__ import annotations

import bisect
import dataclasses
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from glconv.arrays import Array
from glconv.graph import Value, nodes
from glconv.graph.origins import origin_of
from glconv.limits import check_storage_bytes
from glconv.lowering.builder import Launch, Piece
from glconv.target.layout import Layout
from glconv.target.plan import Layer, Packed, Port, Storage

S = TypeVar("S", bound=Storage)
_Life = tuple[int, int]
"""The first and the last pass that use a piece."""

# Storage of its own costs a piece little more than this much growth, and others can use it too.
_WORTH_GROWING = 0.7


@dataclass
class _Shared(Generic[S]):
    """Storage that grows to fit the pieces that take turns in it."""

    storage: S
    lives: list[_Life] = field(default_factory=list)
    pieces: list[int] = field(default_factory=list)

    def is_free(self, life: _Life) -> bool:
        at = bisect.bisect(self.lives, life)
        return (at == 0 or self.lives[at - 1][1] < life[0]) and (
            at == len(self.lives) or life[1] < self.lives[at][0]
        )


def _share(needs: dict[int, S], lives: dict[int, _Life]) -> list[_Shared[S]]:
    """Large pieces go first. Among those of nearly one size, the order of time may fit better."""
    largest = max((needs[number].nbytes for number in lives), default=0)

    def by_size_and_time(number: int) -> tuple[int, _Life]:
        return round(math.log2(largest / needs[number].nbytes)), lives[number]

    orders = sorted(lives, key=lambda n: -needs[n].nbytes), sorted(lives, key=by_size_and_time)
    options = (_share_in_order(needs, lives, order) for order in orders)
    return min(options, key=lambda shared: sum(x.storage.nbytes for x in shared))


def _share_in_order(
    needs: dict[int, S], lives: dict[int, _Life], order: list[int]
) -> list[_Shared[S]]:
    """Each piece goes where it adds least."""
    shared: list[_Shared[S]] = []
    for number in order:
        need = needs[number]
        best, best_storage, least = None, need, need.nbytes * _WORTH_GROWING
        for candidate in shared:
            if candidate.is_free(lives[number]) and (grown := candidate.storage.grown_for(need)):
                if (growth := grown.nbytes - candidate.storage.nbytes) < least:
                    best, best_storage, least = candidate, grown, growth
                if not growth:
                    break
        if best is None:
            shared.append(best := _Shared(need))
        best.storage = best_storage
        best.pieces.append(number)
        bisect.insort(best.lives, lives[number])
    return shared


def _array_of(constant: Value) -> Array:
    assert isinstance(constant.op, nodes.Constant)
    return constant.op.array


class Allocation(Generic[S]):
    """The storage of a plan, and where in it each piece that is in use lies."""

    def __init__(
        self,
        pieces: Sequence[Piece],
        launches: Sequence[Launch],
        ports: Collection[Port],
        storage_for: Callable[[Layout], S],
    ) -> None:
        """The pieces of `ports` get storage of their own, which fits exactly."""
        lives: dict[int, _Life] = {}
        for time, launch in enumerate(launches):
            for number in (launch.target, *launch.inputs):
                lives[number] = lives.get(number, (time,))[0], time
        constants = (number for number in lives if pieces[number].constant is not None)
        own = sorted({*(number for port in ports for number in port.storage), *constants})
        needs = {number: storage_for(pieces[number].layout) for number in {*lives, *own}}
        for number in own:
            lives.pop(number, None)

        self.storage: list[S] = []
        self.place_of: dict[int, int] = {}
        for shared in _share(needs, lives):
            self.place_of.update(dict.fromkeys(shared.pieces, len(self.storage)))
            self.storage.append(shared.storage)
        everything = (*self.storage, *(needs[number] for number in own))
        check_storage_bytes(sum(storage.nbytes for storage in everything), "the plan")

        packed: dict[int, Array] = {}
        places: dict[object, int] = {}
        for number in own:
            storage, piece = needs[number], pieces[number]
            if piece.constant is not None and isinstance(piece.constant.op, nodes.Table):
                table = Packed(piece.constant, piece.layout, piece.part)
                storage = dataclasses.replace(storage, table=table)
            elif piece.constant is not None:
                if (first := number - piece.part) not in packed:
                    packed = {first: piece.layout.pack(_array_of(piece.constant))}
                origin = Packed(origin_of(piece.constant), piece.layout, piece.part)
                storage = storage.holding(packed[first][piece.part], origin)
            key = storage.digest or storage
            if key not in places:
                places[key] = len(self.storage)
                self.storage.append(storage)
            self.place_of[number] = places[key]

    def ports(self, ports: Iterable[Port]) -> tuple[Port, ...]:
        """The same ports, which name storage instead of pieces."""
        return tuple(
            dataclasses.replace(port, storage=tuple(self.place_of[n] for n in port.storage))
            for port in ports
        )

    def layers(self, layers: Iterable[Layer], starts: Sequence[int]) -> tuple[Layer, ...]:
        """The same for layers. `starts` has the first pass of each launch, and then their count."""
        return tuple(
            dataclasses.replace(
                layer,
                passes=range(starts[layer.passes.start], starts[layer.passes.stop]),
                result=self.ports([layer.result])[0],
            )
            for layer in layers
        )
