"""Evaluates `Dim`s, puts other sizes into them, and writes them as data for a page."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glconv.sizes.dims import FUNCTIONS, POSITION, Dim, Symbol, compute, symbols_of
from glconv.sizes.extents import size_of

_TEXTS = {np.inf: "Infinity", -np.inf: "-Infinity"}

Given = Mapping[str, Any]
"""A value for some of the open sizes, by their names."""


def parts_of(sizes: Iterable[Any]) -> list[Dim]:
    """The `Dim`s among `sizes` and all that they are computed from, each after its arguments."""
    found: dict[int, Dim] = {}
    pending = list(sizes)
    while pending:
        if isinstance(size := pending.pop(), Dim) and size.serial not in found:
            found[size.serial] = size
            pending += size.arguments
    return [found[serial] for serial in sorted(found)]


class Replay:
    """Computes `Dim`s again, from other symbols or with other arithmetic. Each is done once."""

    def __init__(self, symbol: Callable[[Symbol], Any], function: Callable[..., Any]) -> None:
        """`function` takes a name of `FUNCTIONS`, and the arguments."""
        self._symbol, self._function = symbol, function
        self._done: dict[int, Any] = {}

    def __call__(self, size: Any) -> Any:
        if not isinstance(size, Dim):
            return size
        if size.serial not in self._done:
            for part in parts_of([size]):
                if part.serial not in self._done:
                    self._done[part.serial] = (
                        self._symbol(part)
                        if isinstance(part, Symbol)
                        else self._function(part.function, *map(self, part.arguments))
                    )
        return self._done[size.serial]

    def shape(self, sizes: Iterable[Any]) -> tuple[Any, ...]:
        return tuple(map(self, sizes))


def substitution(given: Given) -> Replay:
    """Gives what a size is when the symbols of these names are numbers or other `Dim`s."""

    def value_of(symbol: Symbol) -> Any:
        return given.get(symbol.name, symbol) if symbol.source is None else symbol

    return Replay(value_of, compute)


def evaluation(given: Given) -> Replay:
    """Gives what a size is for arrays of values of all its symbols, in float64."""

    def function(name: str, *arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            result = FUNCTIONS[name](*(np.asarray(x, np.float64) for x in arguments))
        return np.asarray(result, np.float64)

    return Replay(lambda symbol: np.asarray(given[symbol.name], np.float64), function)


def at_position(formula: Any, position: Any) -> Any:
    """A formula of `POSITION` at one position, which may be a `Dim`."""
    return substitution({POSITION.name: position})(formula)


def tabulated(formula: Any, length: int, given: Given | None = None) -> NDArray[np.float64]:
    """A formula of `POSITION` at the first `length` positions."""
    values = evaluation({**(given or {}), POSITION.name: np.arange(length)})(formula)
    return np.broadcast_to(np.asarray(values, np.float64), (length,))


def follows_sizes(formula: Any) -> bool:
    """Whether a formula depends on more than the position."""
    return bool(symbols_of(formula) - {POSITION})


class Formulas:
    """The list of formulas in a bundle. docs/bundle.md has its form."""

    def __init__(self) -> None:
        self.entries: list[list[Any]] = []
        self._replay = Replay(lambda symbol: self._add("size", symbol.name), self._add)

    def _add(self, *entry: Any) -> dict[str, int]:
        numbers = (float(x) if isinstance(x, np.floating) else x for x in entry)
        self.entries.append([_TEXTS.get(x, x) if isinstance(x, float) else x for x in numbers])
        return {"$": len(self.entries) - 1}

    def encoded(self, data: Any) -> Any:
        """Data for JSON, with a reference to the list in the place of each open size."""
        if isinstance(data, Mapping):
            return {key: self.encoded(item) for key, item in data.items()}
        if isinstance(data, list | tuple):
            return [self.encoded(item) for item in data]
        return self._replay(size_of(data))
