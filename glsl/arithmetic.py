"""Exact arithmetic and comparisons on indices, written out as float code."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from itertools import groupby

from glsl.code import Code
from glsl.index import EXACT, ZERO, Index, InexactIndex, Variable
from glsl.link import number

Condition = bool | str
"""Known while generating, or the name of a bool in the shader."""

# Up to here, rounding cannot carry (n + 0.5) * (1 / d) across a whole number.
_SAFE_DIVIDEND = 2**21


class Arithmetic(Code):
    """Code that computes with `Index` values."""

    def __init__(self) -> None:
        super().__init__()
        self.is_general = False
        """Whether to do without shortcuts for particular sizes. A cheap pass is then a little
        slower, and more layers share its program."""
        self._variables: dict[str, Index] = {}
        self._quotients: dict[tuple[Index, int], tuple[Index, Index]] = {}

    def named_index(self, name: str, low: int, high: int) -> Index:
        """The index held by a float that the shader already has."""
        if name not in self._variables:
            variable = Variable(name, low, high, (self.depth(name), len(self._variables)))
            self._variables[name] = Index(0, ((variable, 1),))
        return self._variables[name]

    def index(self, stem: str, expression: str, low: int, high: int) -> Index:
        """The index that `expression` computes, which lies from `low` to `high`."""
        if low == high:
            return Index(low)
        return self.named_index(self.let("float", stem, expression), low, high)

    def sum(self, index: Index) -> str:
        """`index` as an expression, which needs brackets before it is multiplied."""
        if index.reach > EXACT and (index := self._from_lows(index)).reach > EXACT:
            raise InexactIndex(f"an index reaches {index.reach:,}")
        parts: list[str] = []
        for _, terms in groupby(index.terms, key=lambda term: term[0].rank[0]):
            if parts and not (len(parts) == 1 and parts[0].isidentifier()):
                parts = [self.let("float", "base", " + ".join(parts))]
            parts += [v.name if f == 1 else f"{v.name} * {number(f)}" for v, f in terms]
        return " + ".join([*parts, number(index.offset)])

    def _from_lows(self, index: Index) -> Index:
        """The same number, from variables that start at zero: large terms then need not cancel."""
        total = Index(index.offset)
        for variable, factor in index.terms:
            shifted = f"{variable.name} + {number(-variable.low)}"
            total += (
                self.index("local", shifted, 0, variable.high - variable.low) + variable.low
            ) * factor
        return total

    def name(self, index: Index, stem: str = "at", purpose: Hashable = None) -> str:
        """`index` as a single word."""
        if index.is_constant:
            return number(index.offset)
        if index.offset == 0 and len(index.terms) == 1 and index.terms[0][1] == 1:
            return index.terms[0][0].name
        return self.let("float", stem, self.sum(index), purpose=purpose)

    def divide(
        self, index: Index, divisor: int, stems: tuple[str, str] = ("whole", "rest")
    ) -> tuple[Index, Index]:
        """Floor quotient and remainder. Whatever is known while generating costs no code."""
        if divisor == 1:
            return index, ZERO
        if (index, divisor) not in self._quotients:
            self._quotients[index, divisor] = self._simplify_division(index, divisor, stems)
        return self._quotients[index, divisor]

    def _simplify_division(
        self, index: Index, divisor: int, stems: tuple[str, str]
    ) -> tuple[Index, Index]:
        multiples = tuple((v, f // divisor) for v, f in index.terms if f % divisor == 0)
        whole = Index(index.offset // divisor, multiples)
        rest = Index(index.offset % divisor, tuple((v, f) for v, f in index.terms if f % divisor))
        if (carry := rest.low // divisor) == rest.high // divisor:
            return whole + carry, rest - carry * divisor
        if (common := math.gcd(divisor, *(f for _, f in rest.terms))) > 1:
            reduced = Index(rest.offset // common, tuple((v, f // common) for v, f in rest.terms))
            quotient, remainder = self.divide(reduced, divisor // common, stems)
            return whole + quotient, remainder * common + rest.offset % common
        fits = (
            rest.magnitude + (rest.high - rest.low) + divisor <= EXACT
            or rest.reach + divisor <= EXACT
        )
        quotient, remainder = (self.divide_plainly if fits else self._divide_long)(
            rest, divisor, stems
        )
        return whole + quotient, remainder

    def divide_plainly(
        self, index: Index, divisor: int, stems: tuple[str, str], purpose: Hashable = None
    ) -> tuple[Index, Index]:
        """As `divide`, but the code has one form for all sizes, so that layers can share it."""
        if index.is_constant:
            return Index(index.offset // divisor), Index(index.offset % divisor)
        dividend, size, inverse = (
            self.name(index, "at", purpose),
            number(divisor),
            number(1 / divisor),
        )
        if index.magnitude <= _SAFE_DIVIDEND:
            floor = f"floor(({dividend} + 0.5) * {inverse})"
        elif divisor.bit_count() == 1:
            floor = f"floor({dividend} * {inverse})"
        else:
            guess = self.let("float", "guess", f"floor({dividend} * {inverse})")
            floor = f"{guess} + floor(({dividend} - {guess} * {size} + 0.5) * {inverse})"
        whole = self.let("float", stems[0], floor)
        rest = self.let("float", stems[1], f"{dividend} - {whole} * {size}")
        quotient = self.named_index(whole, index.low // divisor, index.high // divisor)
        return quotient, self.named_index(rest, 0, divisor - 1)

    def _divide_long(
        self, index: Index, divisor: int, stems: tuple[str, str]
    ) -> tuple[Index, Index]:
        """Long division, for a dividend that no float can hold: it is added up digit by digit."""
        if divisor > EXACT // 2:
            raise InexactIndex(f"an index is divided by {divisor:,}")
        base = 1 << max(1, (EXACT // (4 * divisor)).bit_length() - 1)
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
            position = position * extent + coordinate
        return position

    def unravel(
        self, position: Index, extents: Sequence[int], stems: Sequence[str] = ()
    ) -> list[Index]:
        """The inverse of `ravel`."""
        coordinates = []
        for axis in range(len(extents) - 1, 0, -1):
            stem = stems[axis] if stems else "rest"
            outer = stems[axis - 1] if stems and math.prod(extents[: axis - 1]) == 1 else "outer"
            position, coordinate = self.divide(position, extents[axis], (outer, stem))
            coordinates.append(coordinate)
        return [position, *reversed(coordinates)] if extents else []

    def within(self, index: Index, start: int | None, stop: int | None) -> Condition:
        """Whether `start <= index < stop`. None leaves a side open."""
        is_forced = self.is_general and not index.is_constant and None not in (start, stop)
        start = index.low if start is None else start
        stop = index.high + 1 if stop is None else stop
        if index.high < start or index.low >= stop:
            return False
        common = math.gcd(*(f for _, f in index.terms))
        tests = []
        for needed, sign, bound in (
            (index.low < start, ">=", start),
            (index.high >= stop, "<", stop),
        ):
            if needed or is_forced:
                side = self.name(Index(0, tuple((v, f // common) for v, f in index.terms)))
                tests.append(f"{side} {sign} {number(-((index.offset - bound) // common))}")
        purpose = index if is_forced else None
        return self.let("bool", "inside", " && ".join(tests), purpose=purpose) if tests else True

    def all(self, conditions: Iterable[Condition]) -> Condition:
        open_ones = list(dict.fromkeys(c for c in conditions if c is not True))
        if False in open_ones:
            return False
        if len(open_ones) < 2:
            return open_ones[0] if open_ones else True
        return self.let("bool", "inside", " && ".join(map(str, open_ones)))

    def select(self, condition: Condition, value: str, otherwise: str) -> str:
        """One of two vec4s. Unlike a product with zero, this keeps a NaN out."""
        if isinstance(condition, bool):
            return value if condition else otherwise
        return self.let("vec4", "kept", f"{condition} ? {value} : {otherwise}")

    def select_lanes(self, conditions: Sequence[Condition], value: str, otherwise: str) -> str:
        """`select` with a condition for each of the four lanes."""
        if len(set(conditions)) == 1:
            return self.select(conditions[0], value, otherwise)
        lanes = []
        for condition, lane in zip(conditions, "xyzw", strict=True):
            either = {True: f"{value}.{lane}", False: f"{otherwise}.{lane}"}
            undecided = f"{condition} ? {either[True]} : {either[False]}"
            lanes.append(either[condition] if isinstance(condition, bool) else undecided)
        return self.let("vec4", "kept", f"vec4({', '.join(lanes)})")
