"""Bounds decide which run-time checks are left out, so they must never be too tight."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from glconv.frontend.builders import integers
from glconv.graph import Graph, build
from glconv.graph.bounds import assume, bounds_of
from glconv.graph.build import apply
from glconv.reference import interpreter

STEPS = {
    **{
        name: lambda a, b, name=name: apply(name, a, b)
        for name in ("add", "subtract", "multiply", "maximum", "minimum", "if_negative", "less")
    },
    **{
        name: lambda a, b, name=name: apply(name, a) for name in ("abs", "negative", "relu", "sign")
    },
    **{
        name: lambda a, b, name=name: apply(name, a / (apply("abs", b) + 7))
        for name in ("floor", "ceil", "rint", "trunc")
    },
    "where": lambda a, b: apply("where", a, b, -9),
    "sum": lambda a, b: build.broadcast(build.reduce(a, [0], "sum"), a.shape),
    "product": lambda a, b: a @ build.transpose(b, (1, 0)),
    "padded": lambda a, b: build.gather(a, 0, [1, 5], 40),
    "column": lambda a, b: build.gather(build.concat([a, b], 1), 1, [2, 3]),
    "columns": lambda a, b: build.gather(build.concat([a, b], 1), 1, [1, 2]),
    "nested": lambda a, b: build.gather(build.concat([build.concat([a, b], 1), -a], 1), 1, [2, 4]),
}
ENDS = st.lists(st.integers(-50, 50), min_size=2, max_size=2).map(sorted)


@settings(max_examples=400)
@given(ENDS, ENDS, st.lists(st.sampled_from(sorted(STEPS)), min_size=1, max_size=4), st.data())
def test_every_value_lies_within_its_bounds(first, second, steps, data):
    ends = {"a": first, "b": second}
    inputs = [assume(build.placeholder(name, (2, 2)), *own) for name, own in ends.items()]
    values = list(inputs)
    for step in steps:
        values.append(STEPS[step](values[-1], data.draw(st.sampled_from(values))))
    feeds = {
        name: np.reshape(data.draw(st.lists(st.sampled_from(own), min_size=4, max_size=4)), (2, 2))
        for name, own in ends.items()
    }
    for value, array in interpreter.evaluate(Graph(inputs, {"y": values[-1]}), feeds):
        low, high = bounds_of(value)
        assert low <= array.min() and array.max() <= high


def test_a_product_may_round_up_to_the_next_whole_number():
    factor = np.float32(0.7)
    assert 10 * float(factor) < float(np.float32(10) * factor) == 7
    x = assume(build.placeholder("x", ()), 0, 10)
    assert bounds_of(apply("floor", x * float(factor))) == (0, 7)


def test_a_remainder_that_is_written_out_is_less_than_its_divisor():
    number, other = (assume(build.placeholder(name, (3,)), 0, 99) for name in "ab")
    row = integers.divide(number, build.constant(10.0))
    assert bounds_of(number - row * 10) == bounds_of(number - 10 * row) == (0, 9)
    assert bounds_of(number - row * 9) == (-81, 99)
    assert bounds_of(other - row * 10) == (-90, 99)
    signed = assume(build.placeholder("c", (3,)), -99, 99)
    assert bounds_of(signed - integers.divide(signed, build.constant(10.0)) * 10)[0] <= -9
