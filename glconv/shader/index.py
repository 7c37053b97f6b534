"""Whole numbers as affine forms with known bounds.

An `Index` stays symbolic until it is written out, so offsets fold, and its bounds show which checks
and divisions are needless.
"""

from __future__ import annotations

from dataclasses import dataclass

from glconv.shader.expressions import Expr

EXACT = 2**24
"""Floats hold every whole number up to this."""


class InexactIndex(ArithmeticError):
    """An index would pass the range in which the shader counts exactly."""


@dataclass(frozen=True, eq=False)
class Variable:
    """A name in the shader that holds a whole number from `low` to `high`."""

    name: Expr
    low: int
    high: int
    rank: tuple[int, int]
    """Its depth in loops, then its age. Sums are written in this order, so their start hoists."""


Terms = tuple[tuple[Variable, int], ...]


class Index:
    """`offset` plus a sum of variables times whole factors."""

    __slots__ = ("_hash", "high", "low", "offset", "terms")

    def __init__(self, offset: int = 0, terms: Terms = ()) -> None:
        self.offset = offset
        self.terms = terms
        self.low = self.high = offset
        for variable, factor in terms:
            self.low += factor * (variable.low if factor > 0 else variable.high)
            self.high += factor * (variable.high if factor > 0 else variable.low)
        self._hash = hash((offset, terms))

    @property
    def is_constant(self) -> bool:
        return not self.terms

    @property
    def magnitude(self) -> int:
        return max(-self.low, self.high)

    @property
    def reach(self) -> int:
        """A bound on every partial sum."""
        return abs(self.offset) + sum(abs(f) * max(-v.low, v.high) for v, f in self.terms)

    def __add__(self, other: Index | int) -> Index:
        if isinstance(other, int):
            return Index(self.offset + other, self.terms) if other else self
        if not other.terms:
            return self + other.offset
        if not self.terms:
            return other + self.offset
        if self.terms[-1][0].rank < other.terms[0][0].rank:
            return Index(self.offset + other.offset, self.terms + other.terms)
        factors = dict(self.terms)
        for variable, factor in other.terms:
            factors[variable] = factors.get(variable, 0) + factor
        terms = sorted((term for term in factors.items() if term[1]), key=lambda t: t[0].rank)
        return Index(self.offset + other.offset, tuple(terms))

    def __mul__(self, factor: int) -> Index:
        if factor == 1 or self is ZERO:
            return self
        terms = tuple((variable, own * factor) for variable, own in self.terms) if factor else ()
        return Index(self.offset * factor, terms)

    def __sub__(self, other: Index | int) -> Index:
        return self + other * -1

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Index) and (self.offset, self.terms) == (other.offset, other.terms)

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        return " + ".join([*(f"{f} {v.name}" for v, f in self.terms), str(self.offset)])


ZERO = Index()
