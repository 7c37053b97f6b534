"""Sums of products of unknowns, with whole coefficients. `dims` says what the unknowns are."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from glconv.sizes.dims import Dim

Product = tuple["Dim", ...]
"""Its factors are in the order in which they were made. The empty product is 1."""
Polynomial = Mapping[Product, int]
"""The coefficient of each product. None is zero."""


def product_of(factors: Iterable[Dim]) -> Product:
    return tuple(sorted(factors, key=lambda factor: factor.serial))


def total(terms: Iterable[tuple[Product, int]]) -> Polynomial:
    sums: Counter[Product] = Counter()
    for product, coefficient in terms:
        sums[product] += coefficient
    return {product: coefficient for product, coefficient in sums.items() if coefficient}


def plus(a: Polynomial, b: Polynomial) -> Polynomial:
    return total([*a.items(), *b.items()])


def times(a: Polynomial, b: Polynomial) -> Polynomial:
    return total((product_of(p + q), m * n) for p, m in a.items() for q, n in b.items())
