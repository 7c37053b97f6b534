"""Copies the passes of a layer for later ones that differ from it only in the data that they read.

Most layers of a deep network repeat an earlier one, and writing shaders is most of planning.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple

from glconv.graph import Value, nodes
from glconv.graph.fingerprints import digest
from glconv.lowering.builder import REPACK, Builder, Launch, Piece
from glconv.lowering.operands import Operand, Parts, Stored
from glconv.lowering.uploads import Constant

Source = Stored | Constant
"""What a layer reads, in the end: an earlier layer's result, or a constant."""


class _Original(NamedTuple):
    known_pieces: list[int]
    """Those that its sources had before it began."""
    new_pieces: list[tuple[Piece, int | None]]
    """Those that it made, each with the position of its source if it holds a constant."""
    first_new_piece: int
    launches: list[Launch]
    result: Stored


def _pieces_of(sources: list[Source]) -> list[int]:
    return [piece for x in sources if (stored := x.resolve()) for piece in stored.parts.ids]


class Repeats:
    def __init__(self, operands: Mapping[Value, Operand], results: Mapping[Value, Stored]) -> None:
        """Both mappings grow as a graph is lowered. `results` has what its layers have stored."""
        self._operands = operands
        self._results = results
        self._originals: dict[Hashable, _Original] = {}

    def compute(
        self, output: Value, kernel: Callable[[Builder], Stored], builder: Builder
    ) -> Stored:
        """What `kernel` gives for the layer that ends in `output`."""
        if builder.is_dry_run or (found := self._describe(output)) is None:
            return kernel(builder)
        description, sources = found
        key = description, builder.is_wide
        if key in self._originals:
            return _repeat(builder, self._originals[key], sources)
        known, pieces, launches = _pieces_of(sources), len(builder.pieces), len(builder.launches)
        result = kernel(builder)
        places: dict[Value | None, int] = {
            x.value: place for place, x in enumerate(sources) if isinstance(x, Constant)
        }
        new = [(piece, places.get(piece.constant)) for piece in builder.pieces[pieces:]]
        original = _Original(known, new, pieces, builder.launches[launches:], result)
        if _is_repeatable(builder, original, sources):
            self._originals[key] = original
        return result

    def _describe(self, output: Value) -> tuple[Hashable, list[Source]] | None:
        """All that the layer's shaders can depend on, and its sources. None if it reads a feed."""
        numbers: dict[Value, int] = {}
        facts: list[object] = []
        sources: list[Source] = []

        def add(value: Value) -> int:
            if value not in numbers:
                source = self._results.get(value) or self._operands.get(value)
                if isinstance(source, Constant) or value in self._results:
                    assert isinstance(source, Source)
                    sources.append(source)
                    facts.append((value.shape, _facts_of(source)))
                else:
                    inputs = tuple(map(add, value.inputs))
                    settings = digest(*vars(value.op).values()), nodes.sizes_in(value.op)
                    facts.append((value.shape, type(value.op), settings, inputs))
                numbers[value] = len(numbers)
            return numbers[value]

        add(output)
        has_feed = any(isinstance(value.op, nodes.Input) for value in numbers)
        return None if has_feed else (tuple(facts), sources)


def _facts_of(source: Source) -> object:
    """A single number is written into the shader. Of other values, only the layout matters."""
    if isinstance(source, Constant) and source.array.size == 1:
        return repr(source.array.item()), source.stored and source.stored.layout
    fits_in_halves = isinstance(source, Constant) and source.fits_in_halves
    return type(source), (stored := source.resolve()) and stored.layout, fits_in_halves


def _is_repeatable(builder: Builder, original: _Original, sources: list[Source]) -> bool:
    """Whether the passes read the sources as they are, and leave nothing for other layers.

    Literal weights, Winograd's filters, tables of indices and repacked copies all fail this.
    """
    read = {piece for launch in original.launches for piece in launch.inputs}
    earlier = {piece for piece in read if piece < original.first_new_piece}
    stored = {builder.pieces[piece].constant for piece in read}
    return (
        earlier <= set(original.known_pieces)
        and all(place is not None for x, place in original.new_pieces if x.constant is not None)
        and all(x.value in stored for x in sources if isinstance(x, Constant) and x.array.size != 1)
        and not any(launch.description.startswith(REPACK) for launch in original.launches)
    )


def _repeat(builder: Builder, original: _Original, sources: list[Source]) -> Stored:
    moved: dict[Hashable, int] = dict(zip(original.known_pieces, _pieces_of(sources), strict=True))
    for number, (piece, place) in enumerate(original.new_pieces, original.first_new_piece):
        if piece.part == 0:
            make = builder.allocate if place is None else sources[place].place
            made = make(piece.layout)
            assert made is not None
            moved.update(enumerate(made.parts.ids, number))
    for launch in original.launches:
        resources = {name: moved.get(key, key) for name, key in launch.template.resources.items()}
        template = dataclasses.replace(launch.template, resources=resources)
        builder.add(
            dataclasses.replace(
                launch, layer=builder.layer, template=template, target=moved[launch.target]
            )
        )
    result = original.result
    return Stored(result.layout, Parts(tuple(moved[piece] for piece in result.parts.ids)))
