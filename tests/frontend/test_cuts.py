import ast

import numpy as np
import pytest

import glconv
from glconv.errors import ArgumentError, ArgumentTypeError, UnsupportedError
from tests.onnx.models import parse
from tests.support import normal


def detector():
    return parse("""main (float[2,3] x, float[1] threshold) => (kept, scores) {
        hidden = Relu(x)  scores = Neg(hidden)  boxes = Abs(x)  size = Shape(x)
        found = com.example.Suppress(scores, threshold, size)  kept = Mul(found, boxes)
    }""")


def test_a_cut_gives_the_named_tensors_and_drops_the_inputs_that_they_do_not_need(device):
    model, x = glconv.compile(detector(), outputs=["size", "hidden"], device=device), normal(2, 3)
    assert [info.name for info in model.get_inputs()] == ["x"]
    assert [(y.name, y.dtype) for y in model.get_outputs()] == [
        ("size", "int64"),
        ("hidden", "float32"),
    ]
    size, hidden = model(x)
    assert size.tolist() == [2, 3]
    np.testing.assert_allclose(hidden, np.maximum(x, 0), atol=2e-3)


def test_the_suggested_cut_compiles():
    with pytest.raises(UnsupportedError) as raised:
        glconv.compile(detector())
    cut = ast.literal_eval(str(raised.value).partition("outputs=")[2])
    assert cut == ["scores", "boxes"]
    assert [y.name for y in glconv.compile(detector(), outputs=cut).get_outputs()] == cut


@pytest.mark.parametrize(
    ("outputs", "error", "message"),
    [
        (["hiden"], ArgumentError, r"'hiden', which is no tensor.*\['hidden'"),
        ("hidden", ArgumentTypeError, "a list of"),
        ([], ArgumentError, "at least one"),
        (["boxes", "boxes"], ArgumentError, "each once"),
    ],
)
def test_a_wrong_cut_is_named(outputs, error, message):
    with pytest.raises(error, match=message):
        glconv.compile(detector(), outputs=outputs)


def test_a_function_cannot_be_cut():
    with pytest.raises(ArgumentError, match="cuts a model file"):
        glconv.compile(glconv.relu, outputs=["output"])
