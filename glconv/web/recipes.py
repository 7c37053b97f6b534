"""Tells a page how to make each constant from the weights as the model's file had them.

A recipe is a stored array, a look-up of codes in a table, or a sum of terms that loop over earlier
recipes. The last covers scaling, rearranging, padding and matrix products.
js/src/recipes.ts follows them, and docs/bundle.md describes them.
"""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from glconv.arrays import Array, Shape
from glconv.graph import Graph, Value, build, nodes
from glconv.graph.precision import upstream
from glconv.reference import interpreter
from glconv.target.digits import row_major_strides
from glconv.target.plan import Packed
from glconv.web.encodings import narrowest

# A mask of the values that are not zero must save this share of an array, and so many bytes.
_LEAST_SAVING, _FEWEST_SAVED = 0.2, 256


class _View(NamedTuple):
    """A tensor that lies in the flat result of a recipe."""

    recipe: int
    strides: Shape
    start: int = 0


class Recipes:
    """The recipes of a bundle. Equal ones get the same number, and so are stored once."""

    def __init__(self) -> None:
        self.entries: list[dict[str, Any]] = []
        self.contents: dict[int, bytes] = {}
        """The bytes of each stored array, by its number."""
        self._needs: list[frozenset[int]] = []
        self._numbers: dict[str, int] = {}

    def stored_arrays(self, recipe: int) -> frozenset[int]:
        """The numbers of the stored arrays that a recipe is made from."""
        return self._needs[recipe]

    def add(self, packed: Packed) -> int:
        """The number of a recipe that gives the contents of a constant's texture or buffer."""
        recipe = self._flat(self._view(packed.source), packed.source.shape)
        for size, loops, start in packed.layout.packing:
            extents, targets, sources = zip(*loops, strict=True)
            recipe = self._sum(size, [_term(extents, targets, start, _View(recipe, sources))])
        size = self.entries[recipe]["size"] // packed.layout.parts
        return self._flat(_View(recipe, (1,), packed.part * size), (size,))

    def _number(self, entry: dict[str, Any], sources: Iterable[int], key: str = "") -> int:
        key += json.dumps(entry)
        if key not in self._numbers:
            self._numbers[key] = number = len(self.entries)
            self.entries.append(entry)
            needs = frozenset(array for source in sources for array in self._needs[source])
            self._needs.append(needs or frozenset([number]))
        return self._numbers[key]

    def _stored(self, array: Array) -> int:
        values = np.asarray(array).ravel()
        kind, encoded = narrowest(values)
        is_kept = values != 0
        saved = np.count_nonzero(~is_kept) * encoded.nbytes / max(values.size, 1) - values.size / 8
        if saved > max(_LEAST_SAVING * encoded.nbytes, _FEWEST_SAVED):
            bits, kept = np.packbits(is_kept, bitorder="little"), values[is_kept]
            parts = {
                "mask": self._dense(bits.size, "uint8", bits),
                "values": self._dense(kept.size, *narrowest(kept)),
            }
            return self._number({"size": values.size, **parts}, parts.values())
        return self._dense(values.size, kind, encoded)

    def _dense(self, size: int, kind: str, encoded: Array) -> int:
        contents = encoded.tobytes()
        digest = hashlib.sha256(contents).hexdigest()
        number = self._number({"size": size, "type": kind}, (), digest)
        self.contents.setdefault(number, contents)
        return number

    def _sum(self, size: int, terms: list[dict[str, Any]]) -> int:
        first = terms[0]
        is_copy = len(terms) == len(first["of"]) == 1 and not any(first["starts"])
        is_whole = first["loops"] in ([], [[size, 1, 1]])
        if is_copy and is_whole and self.entries[first["of"][0]]["size"] == size:
            return int(first["of"][0])
        return self._number({"size": size, "terms": terms}, (n for t in terms for n in t["of"]))

    def _flat(self, view: _View, shape: Shape) -> int:
        """A recipe whose result is `view` in row-major order."""
        return self._sum(math.prod(shape), [_term(shape, row_major_strides(shape), 0, view)])

    def _view(self, value: Value) -> _View:
        own = row_major_strides(value.shape)
        match value.op:
            case nodes.Reshape():
                (source,) = value.inputs
                return _View(self._flat(self._view(source), source.shape), own)
            case nodes.Transpose(permutation):
                view = self._view(value.inputs[0])
                return view._replace(strides=tuple(view.strides[axis] for axis in permutation))
            case nodes.Map("copy"):
                return self._broadcast(value.inputs[0], value.shape)
            case nodes.Take() if value.ndim == 1 and _has_narrow_source(value):
                if _evaluated(value.inputs[1]).min(initial=0) >= 0:
                    table, codes = (self._flat(self._view(x), x.shape) for x in value.inputs)
                    entry = {"size": value.shape[0], "table": table, "codes": codes}
                    return _View(self._number(entry, (table, codes)), own)
        if terms := self._terms(value, own):
            return _View(self._sum(math.prod(value.shape), terms), own)
        return _View(self._stored(_evaluated(value)), own)

    def _broadcast(self, value: Value, shape: Shape) -> _View:
        view = self._view(value)
        strides = [x * (extent > 1) for x, extent in zip(view.strides, value.shape, strict=True)]
        return view._replace(strides=(*[0] * (len(shape) - value.ndim), *strides))

    def _terms(self, value: Value, own: Shape) -> list[dict[str, Any]]:
        """The terms that add up to `value`. There are none if it is better stored as it is."""
        shape = value.shape
        match value.op:
            case nodes.Map("add" | "subtract" | "multiply") if _has_narrow_source(value):
                return self._arithmetic(value.op.function, value.inputs[0], value.inputs[1], shape)
            case nodes.MatMul() if value.ndim == 2:
                a, b = map(self._view, value.inputs)
                factors = (
                    a._replace(strides=(a.strides[0], 0, a.strides[1])),
                    b._replace(strides=(0, b.strides[1], b.strides[0])),
                )
                return [_term((*shape, value.inputs[0].shape[1]), (*own, 0), 0, *factors)]
            case nodes.Concat(axis):
                starts = np.cumsum([0, *(x.shape[axis] for x in value.inputs)]) * own[axis]
                parts = zip(value.inputs, starts.tolist(), strict=False)
                return [_term(x.shape, own, start, self._view(x)) for x, start in parts]
            case nodes.Gather(axis, indices, 0):
                return self._slice(value.inputs[0], axis, indices, own)
        return []

    def _arithmetic(self, function: str, a: Value, b: Value, shape: Shape) -> list[dict[str, Any]]:
        def term(*factors: Value) -> dict[str, Any]:
            views = (self._broadcast(factor, shape) for factor in factors)
            return _term(shape, row_major_strides(shape), 0, *views)

        if function == "multiply":
            return [term(a, b)]
        if not _evaluated(b).any():
            return [term(a)]  # most zero points are zero
        return [term(a), term(b) if function == "add" else term(b, build.constant(-1))]

    def _slice(self, x: Value, axis: int, indices: Array, own: Shape) -> list[dict[str, Any]]:
        """The term of a gather that takes evenly spaced positions, perhaps between zeros."""
        places = np.flatnonzero((indices >= 0) & (indices < x.shape[axis]))
        steps = set(np.diff(indices[places]).tolist()) or {0}
        if not places.size or np.ptp(places) >= places.size or len(steps) > 1:
            return []
        recipe, strides, start = self._view(x)
        shape, stepped = list(x.shape), list(strides)
        shape[axis], stepped[axis] = places.size, strides[axis] * steps.pop()
        source = _View(recipe, tuple(stepped), start + int(indices[places[0]]) * strides[axis])
        return [_term(shape, own, int(places[0]) * own[axis], source)]


def _term(extents: Sequence[int], strides: Shape, start: int, *factors: _View) -> dict[str, Any]:
    """Adds the product of `factors` to the result, with as few loops as can describe it."""
    loops: list[list[int]] = []
    for extent, *steps in zip(extents, strides, *(x.strides for x in factors), strict=True):
        if loops and loops[-1][1:] == [extent * step for step in steps]:
            loops[-1] = [loops[-1][0] * extent, *steps]
        elif extent > 1:
            loops.append([extent, *steps])
    starts = [start, *(x.start for x in factors)]
    return {"of": [x.recipe for x in factors], "starts": starts, "loops": loops}


def _evaluated(value: Value) -> Array:
    *_, (_, array) = interpreter.evaluate(Graph([], {"": value}), {})
    return array


def stored_bytes(value: Value) -> int:
    """How much the arrays that an expression is made from take in a bundle, at most."""
    arrays = map(build.array_of, upstream([value], lambda _: True))
    return sum(narrowest(array)[1].nbytes for array in arrays if array is not None)


def _has_narrow_source(value: Value) -> bool:
    """Whether computing `value` in the page is a smaller download than its result."""
    return stored_bytes(value) < 4 * math.prod(value.shape)
