"""Exact arithmetic and comparisons on indices. What their bounds settle costs no code."""

from __future__ import annotations

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from itertools import groupby
from typing import ClassVar

from glconv.shader.code import Code
from glconv.shader.expressions import (
    FALSE,
    TRUE,
    Expr,
    Name,
    Type,
    cast,
    shortcut,
    total_of,
    whole_number,
)
from glconv.shader.index import ZERO, Index, InexactIndex, Variable
from glconv.sizes import Dim, greatest, high_of, low_of
from glconv.sizes.dims import common_factor
from glconv.sizes.extents import (
    has_open,
    size_of,
)

Condition = bool | Expr
"""A truth that is either known while compiling or a bool in the shader."""

Stems = tuple[str, str]


def _settled(test: Expr, always_holds: bool, never_holds: bool) -> Expr:
    return shortcut(shortcut(test, FALSE, never_holds), TRUE, always_holds)


class Indexing(Code, ABC):
    """Code that computes with `Index` values. A target says how its shaders divide them."""

    largest_index: ClassVar[int]
    """The target's shaders count exactly up to this."""

    keeps_form: ClassVar[bool] = False
    """Whether what the sizes at hand make needless is left to `link`, as a `shortcut`. More layers
    then share a program, and some of them do a little needless work."""

    def __init__(self) -> None:
        super().__init__()
        self._variables: dict[Expr, Index] = {}

    @abstractmethod
    def _quotient(self, dividend: Expr, bounds: Index, divisor: int) -> Expr:
        """`dividend`, which lies within `bounds`, over `divisor` and rounded down.

        The divisor is positive, and may be a `Dim`.
        """

    def named_index(self, name: Expr, low: int, high: int) -> Index:
        """The index held by a name that the shader already has."""
        if name not in self._variables:
            assert isinstance(name, Name)
            variable = Variable(name, low, high, (name.depth, len(self._variables)))
            self._variables[name] = Index(0, ((variable, 1),))
        return self._variables[name]

    def index(self, stem: str, value: Expr, low: int, high: int) -> Index:
        """The index that `value` computes, which is a whole number from `low` to `high`."""
        if low == high:
            return Index(low)
        return self.named_index(self.let(stem, cast(Type.INDEX, value)), low, high)

    def size(self, extent: int) -> Index:
        """What a number, an `Extent` or a `Dim` is in a run."""
        if not isinstance(size := size_of(extent), Dim):
            return Index(size)
        factor, rest = common_factor(size)
        return self.index("size", whole_number(rest), rest.low, rest.high) * factor

    def times(self, index: Index, extent: int) -> Index:
        """`index` times the size of an extent. Each term is multiplied apart, so that it hoists."""
        if not isinstance(size := size_of(extent), Dim):
            return index * int(size)
        common, rest = common_factor(size)
        total = self.size(rest) * index.offset
        for variable, factor in index.terms:
            ends = [a * b for a in (variable.low, variable.high) for b in (rest.low, rest.high)]
            scaled = variable.name * whole_number(rest)
            total += self.index("scaled", scaled, min(ends), max(ends)) * factor
        return total * common

    def sum(self, index: Index) -> Expr:
        """`index` as an expression."""
        limit = self.largest_index
        if index.reach > limit and (index := self._from_lows(index)).reach > limit:
            raise InexactIndex(f"an index reaches {index.reach:,}")
        parts: list[Expr] = []
        for _, terms in groupby(index.terms, key=lambda term: term[0].rank[0]):
            if parts:
                parts = [self.let("base", total_of(parts))]
            parts += [
                v.name if f == 1 and not self.keeps_form else v.name * whole_number(f)
                for v, f in terms
            ]
        return total_of([*parts, whole_number(index.offset)])

    def _from_lows(self, index: Index) -> Index:
        """The same number, from variables that start at zero: large terms then need not cancel."""
        total = Index(index.offset)
        for variable, factor in index.terms:
            shifted = variable.name + whole_number(-variable.low)
            local = self.index("local", shifted, 0, variable.high - variable.low)
            total += (local + variable.low) * factor
        return total

    def name(self, index: Index, stem: str = "at", purpose: Hashable = None) -> Expr:
        """`index` as a single name or number."""
        if index.is_constant:
            return whole_number(index.offset)
        if index.offset == 0 and len(index.terms) == 1 and index.terms[0][1] == 1:
            return index.terms[0][0].name
        if (name := self.memo.get(key := ("name", index, purpose))) is None:
            name = self.memo[key] = self.let(stem, self.sum(index), purpose=purpose)
        return name

    def as_float(self, index: Index) -> Expr:
        return cast(Type.FLOAT, self.name(index))

    def divide(
        self, index: Index, divisor: int, stems: Stems = ("whole", "rest"), in_form: bool = False
    ) -> tuple[Index, Index]:
        """The quotient, rounded down, and the remainder.

        With `in_form`, small sizes give the same code as large ones.
        """
        if divisor == 1:
            return index, ZERO
        if (found := self.memo.get(key := ("divide", index, divisor, in_form))) is None:
            found = self.memo[key] = self._simplify_division(index, divisor, stems, in_form)
        return found

    def _varies_with_size(self, index: Index) -> bool:
        """Whether it depends on more than loops, whose bounds come from the kernel."""
        return self.keeps_form and bool(index.terms) and index.terms[0][0].rank[0] == 0

    def _simplify_division(
        self, index: Index, divisor: int, stems: Stems, in_form: bool
    ) -> tuple[Index, Index]:
        multiples = tuple((v, f // divisor) for v, f in index.terms if f % divisor == 0)
        whole = Index(index.offset // divisor, multiples)
        rest = Index(index.offset % divisor, tuple((v, f) for v, f in index.terms if f % divisor))
        if (carry := rest.low // divisor) == rest.high // divisor:
            if in_form and self._varies_with_size(rest):
                quotient, remainder = self.divide_plainly(rest, divisor, stems)
                return whole + quotient, remainder
            return whole + carry, rest - carry * divisor
        if (common := math.gcd(divisor, *(f for _, f in rest.terms))) > 1:
            reduced = Index(rest.offset // common, tuple((v, f // common) for v, f in rest.terms))
            quotient, remainder = self.divide(reduced, divisor // common, stems)
            return whole + quotient, remainder * common + rest.offset % common
        largest = min(rest.magnitude + rest.high - rest.low, rest.reach) + divisor
        divide = self.divide_plainly if largest <= self.largest_index else self._divide_long
        quotient, remainder = divide(rest, divisor, stems)
        return whole + quotient, remainder

    def divide_plainly(
        self, index: Index, divisor: int, stems: Stems, purpose: Hashable = None
    ) -> tuple[Index, Index]:
        """As `divide`, but the code has one form for all sizes, so that layers can share it."""
        if index.is_constant:
            return Index(index.offset // divisor), Index(index.offset % divisor)
        if (found := self.memo.get(key := ("plainly", index, divisor, purpose))) is None:
            dividend = self.name(index, "at", purpose)
            value = self._quotient(dividend, index, divisor)
            low, high, rests = index.low // divisor, index.high // divisor, (0, divisor - 1)
            if self.keeps_form:
                value = shortcut(value, whole_number(low), low == high)
            if low == high:
                rests = index.low % divisor, index.high % divisor
            whole = self.let(stems[0], value)
            rest = self.let(stems[1], dividend - whole * whole_number(divisor))
            found = self.named_index(whole, low, high), self.named_index(rest, *rests)
            self.memo[key] = found
        return found

    def divide_open(
        self, index: Index, extent: int, stems: Stems, past: int = 0
    ) -> tuple[Index, Index]:
        """As `divide`, by the size of an `Extent`.

        The quotient gets the bounds that it has in the whole room, but reaches at least `past`.
        True bounds would be far wider, and serve only positions that lie outside the tensor.
        """
        divisor, dividend = greatest(size_of(extent), 1), self.name(index)
        whole = self.let(stems[0], self._quotient(dividend, index, divisor), purpose=(extent, past))
        rest = self.let(stems[1], dividend - whole * whole_number(divisor))
        low, high = min(index.low // extent, 0), max(index.high // extent, past)
        return self.named_index(whole, low, high), self.named_index(rest, 0, extent - 1)

    def _divide_long(self, index: Index, divisor: int, stems: Stems) -> tuple[Index, Index]:
        """Long division, for a dividend too large to hold: it is added up digit by digit."""
        if divisor > self.largest_index // 2:
            raise InexactIndex(f"an index is divided by {divisor:,}")
        base = 1 << max(1, (self.largest_index // (4 * divisor)).bit_length() - 1)
        quotient, rest = ZERO, Index(index.offset)
        for variable, factor in index.terms:
            remaining = Index(0, ((variable, 1),))
            while remaining != ZERO:
                if max(-remaining.low, remaining.high) < base:
                    remaining, digit = ZERO, remaining
                else:
                    remaining, digit = self.divide_plainly(remaining, base, ("upper", "digit"))
                carry, rest = self.divide_plainly(rest + digit * (factor % divisor), divisor, stems)
                quotient += digit * (factor // divisor) + carry
                factor *= base
        return quotient, rest

    def ravel(self, coordinates: Iterable[Index], extents: Iterable[int]) -> Index:
        """The position of `coordinates` in a row-major box."""
        position = ZERO
        for coordinate, extent in zip(coordinates, extents, strict=True):
            position = self.times(position, extent) + coordinate
        return position

    def unravel(
        self,
        position: Index,
        extents: Sequence[int],
        stems: Sequence[str] = (),
        is_inside: bool = False,
    ) -> list[Index]:
        """The inverse of `ravel`. With `is_inside`, no check relies on the first coordinate."""
        coordinates = []
        for axis in range(len(extents) - 1, 0, -1):
            stem = stems[axis] if stems else "rest"
            outer = stems[axis - 1] if stems and math.prod(extents[: axis - 1]) == 1 else "outer"
            if has_open([extent := extents[axis]]):
                # A position inside the room may be past the size, and checks must still see that.
                past = 0 if is_inside else math.prod(extents[:axis])
                position, coordinate = self.divide_open(position, extent, (outer, stem), past)
            else:
                position, coordinate = self.divide(position, extent, (outer, stem))
            coordinates.append(coordinate)
        return [position, *reversed(coordinates)] if extents else []

    def within(self, index: Index, start: int | None, stop: int | None) -> Condition:
        """Whether `start <= index < stop`. Either may be an open size, or None for no limit."""
        start, stop = size_of(start), size_of(stop)
        if isinstance(start, Dim):
            return self.within(index - self.size(start), 0, None if stop is None else stop - start)
        if start is not None and stop is not None and self._varies_with_size(index):
            return self._within_in_form(index, start, stop)
        if isinstance(stop, Dim):
            if stop.low <= index.high and index.low < stop.high:
                before = self.let("inside", self.name(index) < whole_number(stop))
                return self.all([self.within(index, start, None), before])
            stop = int(stop.high)
        start = index.low if start is None else start
        stop = index.high + 1 if stop is None else stop
        if index.high < start or index.low >= stop:
            return False
        checks_start, checks_stop = index.low < start, index.high >= stop
        if not (checks_start or checks_stop):
            return True
        # The offset and any common factor move to the bounds, so that neighbours share one sum.
        common = math.gcd(*(f for _, f in index.terms))
        side = self.name(Index(0, tuple((v, f // common) for v, f in index.terms)))
        first, end = (whole_number(-((index.offset - bound) // common)) for bound in (start, stop))
        if checks_start and checks_stop:
            test = (side >= first) & (side < end)
        else:
            test = side >= first if checks_start else side < end
        return self.let("inside", test)

    def _within_in_form(self, index: Index, start: int, stop: int) -> Expr:
        if (found := self.memo.get(key := ("within", index, start, stop))) is None:
            side = self.let("at", self.sum(index))
            after = _settled(side >= whole_number(start), index.low >= start, index.high < start)
            is_short, is_past = index.high < low_of(stop), index.low >= high_of(stop)
            before = _settled(side < whole_number(stop), is_short, is_past)
            found = self.memo[key] = self.let("inside", after & before)
        return found

    def all(self, conditions: Iterable[Condition]) -> Condition:
        distinct = dict.fromkeys(conditions)
        if False in distinct:
            return False
        tests = [condition for condition in distinct if isinstance(condition, Expr)]
        return self.let("inside", functools.reduce(Expr.__and__, tests)) if tests else True
