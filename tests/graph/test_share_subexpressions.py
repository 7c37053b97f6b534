import pytest

import glconv
from glconv.graph import Graph, build
from glconv.graph.rewrites.share_subexpressions import share_subexpressions
from tests.support import normal

X, WEIGHT = normal(2, 5, 6, 7), normal(5, 5, 3, 3)
LAST_DIFFERS = WEIGHT.copy()
LAST_DIFFERS.flat[-1] += 1


def block(x, weight=WEIGHT, **options):
    return glconv.conv2d(x, weight, activation="relu", **options)


@pytest.mark.parametrize(
    ("function", "layers"),
    [
        (lambda x: [block(block(x)), block(block(x))], 2),
        (lambda x: [glconv.sum(x * 2, 1), glconv.sum(x * 2, 1)], 1),
        (lambda x: [block(x), block(x, LAST_DIFFERS), block(x, dilation=2)], 3),
        (lambda x: [x * 0.0, x * -0.0], 2),
        (lambda x: [block(x), glconv.conv2d(x, WEIGHT, activation="tanh")], 2),
        (lambda x: glconv.softmax(x, 1), 3),
        (lambda x: [glconv.softmax(x, 1), glconv.log_softmax(x, 1)], 5),
    ],
)
def test_equal_work_is_done_once_and_no_layer_is_added(device, function, layers):
    model = glconv.compile(function, device=device)
    assert model.compare(X).ok
    assert len(model.plan.layers) == layers


def test_a_narrow_value_never_stands_in_for_a_wide_one():
    x, y = build.placeholder("x", [3]), build.placeholder("y", [3])
    graph = Graph([x, y], {"a": x + 1, "b": x + 1, "c": x + 1, "d": y + 1}).name_values()
    outputs = share_subexpressions(graph, wide={"b"}).outputs
    assert [value.name for value in outputs.values()] == ["a", "b", "a", "d"]
