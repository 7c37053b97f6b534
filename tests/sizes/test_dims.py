"""A `Dim` gives what Python gives at each size, and exploring leaves out no size that works."""

import itertools
import math
import operator

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glconv.errors import ArgumentError, UnsupportedError
from glconv.sizes import agree, greatest, high_of, holds, least, low_of
from glconv.sizes.cases import explore
from glconv.sizes.dims import Symbol, users_code
from glconv.sizes.formulas import substitution

RANGES = {"h": range(1, 12), "w": range(2, 20, 3)}
POINTS = [dict(zip(RANGES, x, strict=True)) for x in itertools.product(*RANGES.values())]
FUNCTIONS = [
    operator.add,
    operator.sub,
    operator.mul,
    least,
    greatest,
    lambda a, b: a // (abs(b) + 1),
    lambda a, b: a % (abs(b) + 1),
    lambda a, b: math.floor(a * 0.52) + round(b / 2),
]
TREES = st.recursive(
    st.sampled_from(["h", "w", -3, 2, 4]),
    lambda trees: st.tuples(st.sampled_from(FUNCTIONS), trees, trees),
    max_leaves=7,
)


def value_of(tree, sizes):
    if isinstance(tree, tuple):
        return tree[0](*(value_of(branch, sizes) for branch in tree[1:]))
    return sizes.get(tree, tree)


@settings(max_examples=150)
@given(TREES)
def test_arithmetic_agrees_with_pythons(tree):
    size = value_of(tree, {name: Symbol(name, values) for name, values in RANGES.items()})
    for point in POINTS[::3]:
        assert low_of(size) <= substitution(point)(size) == value_of(tree, point) <= high_of(size)


def test_equal_sizes_are_one_object():
    h, w = (Symbol(name, values) for name, values in RANGES.items())
    assert (h + 1) // 2 is -(-h // 2)
    assert (h * w * 6) // (2 * w) is 3 * h
    assert (h * w + 3 * h * w) // 4 is w * h


def branching(sizes):
    h, w = sizes["h"], sizes["w"]
    if not holds(h > 2):
        raise ArgumentError("too low")
    with users_code(True):
        return 2 * w if min(h, w) > 6 else h + w if h % 2 == 0 else h


def test_every_size_that_works_has_one_case():
    cases = explore(RANGES, branching)
    for point in POINTS:
        found = [substitution(point)(x.result) for x in cases if x.region.holds(point)]
        assert found == ([branching(point)] if point["h"] > 2 else [])


def test_sizes_that_must_agree_are_tied():
    (case,) = explore(RANGES, lambda sizes: agree([sizes["w"]], [2 * sizes["h"]]))
    assert case.sizes["w"] is 2 * case.sizes["h"]
    assert case.region.values["h"].tolist() == [1, 4, 7]


def test_a_size_of_many_values_cannot_be_a_number():
    with pytest.raises(UnsupportedError, match="open size: fix that with shapes="):
        explore({"n": range(1, 100)}, lambda sizes: int(sizes["n"]))
