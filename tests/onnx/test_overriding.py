"""A feed may replace an initializer that the file lists as an input too."""

import numpy as np
import pytest

import glconv
from glconv.onnx import backend
from tests.onnx.models import oracle, parse
from tests.support import assert_close, normal

TEXT = """main (float[1,3,5,6] x, float[2,3,3,3] w, int64[2] rows) => (y) {
    c = Conv(x, w, b)  y = Reshape(c, rows)
}"""
MODEL = parse(TEXT, w=normal(2, 3, 3, 3), b=normal(2), rows=[2, -1])
X = {"x": normal(1, 3, 5, 6)}


def test_each_run_uses_its_own_feed_or_else_the_initializer(device):
    model = glconv.compile(MODEL, device=device)
    assert [info.name for info in model.get_inputs()] == ["x"]
    assert [info.name for info in model.get_overridable_initializers()] == ["w", "rows"]
    first, second = ({"w": normal(2, 3, 3, 3, seed=seed)} for seed in (1, 2))
    for replaced in (first, {}, second, {"rows": np.array([4, -1])}):
        feeds = {**X, **replaced}
        (expected,) = oracle(MODEL, feeds)
        assert_close(model.run(None, feeds)[0], expected)
        assert_close(model(X["x"], **replaced), expected)
        assert_close(backend.Prepared(model).run(feeds)[0], expected)
    assert model.compare({**X, **first}).ok


def test_other_initializers_and_wrong_shapes_are_refused(device):
    model = glconv.compile(MODEL, device=device)
    with pytest.raises(glconv.ArgumentError, match=r"inputs are \['x'\]"):
        model.run(None, {**X, "b": normal(2)})
    with pytest.raises(glconv.ArgumentError, match="'w' must have shape"):
        model.run(None, {**X, "w": normal(2, 3, 1, 1)})
