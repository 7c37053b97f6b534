"""Builds something, such as a graph, for all the sizes in some ranges.

The builder runs on `Dim`s. What it *requires* of them, such as an even height, leaves other sizes
out. What it *decides* on them, such as a branch on large images, splits the ranges into cases, and
it runs again for each. So every size is accounted for, and none is sampled.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from glconv.errors import LimitError, UnsupportedError
from glconv.sizes import dims
from glconv.sizes.dims import Dim, Judge, Symbol, compute, is_counted, symbols_of, terms_of
from glconv.sizes.formulas import Given, evaluation, substitution

T = TypeVar("T")
Values = NDArray[np.int64]

MAX_CASES = 16
"""Each case is a plan of its own."""
_MOST_BUILDS = 256
# A condition on several sizes is tried on a grid of this many points, to find sizes for its sides.
_GRID_POINTS = 2**16


@dataclass(frozen=True)
class Region:
    """A set of sizes."""

    values: Mapping[str, Values]
    """The values that each free size can have, in order."""
    ties: Mapping[str, Any] = field(default_factory=dict)
    """The other sizes, each as a function of the free ones."""
    conditions: tuple[Dim, ...] = ()
    """Functions of several free sizes, none of which may be zero."""
    causes: Mapping[str, str] = field(default_factory=dict)
    """For each size that has lost values, what took the last ones away."""

    def holds(self, given: Given) -> bool:
        """Whether it has these values of the free sizes."""
        is_in_range = all(given.get(name) in own for name, own in self.values.items())
        return is_in_range and all(map(substitution(given), self.conditions))

    def grid(self, names: list[str]) -> dict[str, Values]:
        """Points that are spread over the values of some sizes, and meet the conditions."""
        names = sorted({*names, *(s.name for x in self.conditions for s in x.symbols)})
        count = max(int(_GRID_POINTS ** (1 / max(len(names), 1))), 2)
        spread = [
            own[np.linspace(0, own.size - 1, min(count, own.size)).round().astype(int)]
            for own in map(self.values.__getitem__, names)
        ]
        points = dict(zip(names, (x.ravel() for x in np.meshgrid(*spread)), strict=True))
        kept = np.all([x != 0 for x in map(evaluation(points), self.conditions)], axis=0)
        return {name: x[kept] if self.conditions else x for name, x in points.items()}


@dataclass(frozen=True)
class Case(Generic[T]):
    """What the builder gave for one region."""

    region: Region
    sizes: Mapping[str, Any]
    """Every size by its name: a symbol, a function of those, or a number if only one is left."""
    result: T


class _Study(Judge):
    """Follows one run of the builder, and narrows its region as that asks."""

    def __init__(self, region: Region, example: Given | None) -> None:
        self.region, self._example = region, example
        self.others: list[Region] = []
        """The other sides of the decisions that were made."""
        self.has_narrowed = False
        free = {
            name: Symbol(name, values) if values.size > 1 else int(values[0])
            for name, values in region.values.items()
        }
        self.sizes = {**free, **{name: substitution(free)(x) for name, x in region.ties.items()}}
        self.region = replace(region, conditions=())
        self._conditions = list(map(substitution(free), region.conditions))

    def is_possible(self) -> bool:
        """Whether any size meets the region's conditions, some of which may now be on one size."""
        return all(map(dims.holds, self._conditions))

    def _current(self, size: Any) -> Any:
        """`size` without the sizes that were tied to others during this run."""
        if not any(symbol.name in self.region.ties for symbol in symbols_of(size)):
            return size
        return substitution({name: self._free(x) for name, x in self.region.ties.items()})(size)

    def _free(self, size: Any) -> Any:
        return substitution({n: x for n, x in self.sizes.items() if n in self.region.values})(size)

    def _sides(self, condition: Any) -> tuple[Region | None, Region | None]:
        """The parts of the region in which `condition` is false, and true. None is an empty one."""
        region = self.region
        if not isinstance(condition := dims.truth(self._current(condition)), Dim):
            return (None, region) if condition else (region, None)
        names = [symbol.name for symbol in condition.symbols]
        if len(names) == 1:
            values = region.values[names[0]]
            is_true = evaluation({names[0]: values})(condition) != 0
            return self._with(names[0], values[~is_true]), self._with(names[0], values[is_true])
        opposite: Any = 1 - condition
        if condition in region.conditions or opposite in region.conditions:
            return (None, region) if condition in region.conditions else (region, None)
        seen = evaluation(region.grid(names))(condition) != 0
        if self._example is not None:
            seen = np.append(seen, substitution(self._example)(condition) != 0)
        # Even where the grid shows one side alone, each run checks that it is on that side.
        no, yes = (
            replace(region, conditions=(*region.conditions, x)) for x in (opposite, condition)
        )
        return None if seen.all() else no, yes if seen.any() else None

    def _with(self, name: str, values: Values) -> Region | None:
        region = self.region
        if values.size in (0, region.values[name].size):
            return region if values.size else None
        return replace(
            region,
            values={**region.values, name: values},
            causes={**region.causes, name: dims.place()},
        )

    def _enter(self, region: Region) -> None:
        self.has_narrowed |= region.values is not self.region.values
        self.region = region

    def assume(self, condition: Dim) -> bool:
        region = self._sides(condition)[True]
        if region is None or (self._example and not substitution(self._example)(condition)):
            return False
        self._enter(region)
        return True

    def decide(self, condition: Dim) -> bool:
        if is_counted(condition):
            raise dims.cannot_fix(condition)
        sides = self._sides(condition)
        if self._example:
            answer = bool(substitution(self._example)(condition))
        else:
            answer = sides[True] is not None
            self.others += [other] if answer and (other := sides[False]) else []
        self._enter(sides[answer] or self.region)
        return answer

    def fix(self, size: Dim) -> int:
        if is_counted(size):
            raise dims.cannot_fix(size)
        if self._example:
            values = [substitution(self._example)(size)]
        elif isinstance(current := self._current(size), Dim):
            names = [symbol.name for symbol in current.symbols]
            points = self.region.grid(names) if names[1:] else self.region.values
            values = np.unique(evaluation(points)(current))[::-1].astype(int).tolist()
        else:
            values = [current]
        if len(values) > MAX_CASES:
            raise dims.cannot_fix(size)
        return int(next(value for value in values if compute("equal", size, value)))

    def equate(self, a: Any, b: Any) -> bool:
        a, b = self._current(a), self._current(b)
        if self._example and substitution(self._example)(a - b):
            return False
        free = [x for x in (a, b) if isinstance(x, Symbol)]
        for symbol in sorted(free, key=lambda x: -x.serial):  # an earlier input's size stays free
            other = b if symbol is a else a
            if isinstance(other, Dim) and symbol not in other.symbols:
                return self._tie(symbol.name, other)
        return self._keep_proportions(a, b) or dims.holds(compute("equal", a, b))

    def _tie(self, name: str, size: Dim) -> bool:
        """From now on, the size of this name is `size`, which must therefore be in its range."""
        values = self.region.values[name]
        if len(size.symbols) == 1:
            other = next(iter(size.symbols)).name
            own = self.region.values[other]
            region = self._with(other, own[np.isin(evaluation({other: own})(size), values)])
            if region is None:
                return False
            self.region = region
        elif not (dims.holds(size >= values[0]) and dims.holds(size <= values[-1])):
            return False
        region, replaced = self.region, substitution({name: size})
        ties = {other: self._free(replaced(x)) for other, x in region.ties.items()}
        conditions = [self._free(replaced(x)) for x in region.conditions]
        free = {other: own for other, own in region.values.items() if other != name}
        self._enter(Region(free, {**ties, name: size}, (), region.causes))
        return all(map(dims.holds, conditions))

    def _keep_proportions(self, a: Any, b: Any) -> bool:
        """Equates two products, as a reshape does, by a condition on each of their sizes alone.

        `h * w == (h // 2 * 2) * (w // 2 * 2)` then asks for an even `h` and an even `w`.
        """
        if len(symbols_of(a) | symbols_of(b)) < 2 or {len(terms_of(x)) for x in (a, b)} != {1}:
            return False
        ((left, m),), ((right, n),) = terms_of(a).items(), terms_of(b).items()
        if any(x.table is None for x in left + right):
            return False
        conditions = []
        for symbol in symbols_of(a) | symbols_of(b):
            f, g = (math.prod(x for x in side if symbol in x.symbols) for side in (left, right))
            at = evaluation({symbol.name: self.region.values[symbol.name]})
            pairs = np.stack(np.broadcast_arrays(at(f), at(g)), 1).astype(np.int64)
            lowest = pairs // np.maximum(np.gcd(pairs[:, :1], pairs[:, 1:]), 1)
            ratios, counts = np.unique(lowest, axis=0, return_counts=True)
            p, q = ratios[counts.argmax()].tolist()
            if counts.max() == 1:
                return False
            m, n = m * p, n * q
            conditions.append(compute("equal", f * q, g * p))
        return m == n and all(map(dims.holds, conditions))


def explore(
    ranges: Mapping[str, range], build: Callable[[Given], T], example: Given | None = None
) -> list[Case[T]]:
    """Calls `build` with the sizes by their names, until each size has a case or is left out.

    Sizes for which it raises are left out, unless all are, or the fault is glconv's own. With an
    `example` of the sizes, only the case that has those is built.
    """
    pending = [Region({name: np.array(values) for name, values in ranges.items()})]
    cases: list[Case[T]] = []
    failures: list[Exception] = []
    for _ in range(_MOST_BUILDS):
        study = _Study(pending.pop(), example)
        try:
            with dims.judged_by(study):
                results = [build(study.sizes)] if study.is_possible() else []
        except Exception as error:
            if isinstance(error, UnsupportedError | LimitError) and not study.has_narrowed:
                raise
            results = []
            failures += [] if study.has_narrowed else [error]
        pending += study.others
        if study.has_narrowed:  # it runs again, so that sizes which are now equal are one `Dim`
            pending.append(study.region)
        else:
            cases += [Case(study.region, study.sizes, result) for result in results]
        if len(cases) > MAX_CASES:
            break
        if not pending:
            if cases:
                return cases
            raise failures[0]
    causes = ", ".join(sorted(set(study.region.causes.values()))) or dims.place()
    raise UnsupportedError(
        f"the graph takes more than {MAX_CASES} forms over these sizes, as decided in {causes}: "
        "narrow the ranges, or fix a size"
    )


def format_values(values: Values) -> str:
    """A size's values as the command line writes them, with their remainders if need be."""
    period, text = period_of(values), f"{values[0]}..{values[-1]}"
    remainders = np.unique(values % period).tolist()
    if values.size < 3:
        return " or ".join(map(str, values))
    if len(remainders) == 1:
        return text if period == 1 else f"{text}:{period}"
    if len(remainders) > 16:
        return f"some of {text}"
    return f"{text} where that leaves {' or '.join(map(str, remainders))} when divided by {period}"


def period_of(values: Values) -> int:
    """The shortest distance with which a size's values repeat, from the first to the last."""
    gaps = np.diff(values)
    counts = (n for n in range(1, gaps.size + 1) if np.array_equal(gaps[n:], gaps[:-n]))
    return int(gaps[: next(counts, 0)].sum()) or 1
