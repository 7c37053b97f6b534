"""Sequences and loops whose lengths are known while compiling, against onnxruntime."""

import numpy as np
import pytest

import glconv
from tests.onnx.models import assert_agrees, parse
from tests.support import normal

X = {"x": normal(3, 7)}
NUMBERS = {name: np.int64(n) for name, n in {"zero": 0, "one": 1, "three": 3, "last": -1}.items()}


def model_of(nodes, outputs="y", **constants):
    return parse(f"main (float[3,7] x) => ({outputs}) {{ {nodes} }}", **NUMBERS, **constants)


SEQUENCES = {
    "uneven parts": "s = SplitToSequence <axis = 1> (x, three)  y = SequenceAt(s, last)",
    "dropped axis": """s = SplitToSequence <keepdims = 0> (x)  t = SequenceErase(s, one)
        y = ConcatFromSequence <axis = -1, new_axis = 1> (t)""",
    "insertions": """e = SequenceEmpty()  n = Neg(x)  s = SequenceInsert(e, x)
        t = SequenceInsert(s, n, last)  y = ConcatFromSequence <axis = 1> (t)""",
    "constants give a shape": """s = SequenceConstruct(one, last, three)  t = SequenceErase(s, zero)
        shape = ConcatFromSequence <axis = 0, new_axis = 1> (t)  y = Reshape(x, shape)""",
    "whole numbers": """k = Cast <to = 7> (x)  s = SplitToSequence(k)  n = SequenceLength(s)
        a = SequenceAt(s, one)  y = Mul(a, n)""",
}


@pytest.mark.parametrize("name", SEQUENCES)
def test_a_sequence(name, target_device):
    assert_agrees(model_of(SEQUENCES[name]), X, target_device)


LOOPS = {
    "a condition on a carried number": """go = Less(zero, one)
        n, y = Loop("", go, zero, x) <body = b (int64 i, bool c, int64 k, float[3,7] v)
            => (bool d, int64 j, float[3,7] w) {
            j = Add(k, one)  d = Less(j, three)  w = Tanh(v) }>""",
    "no round": """y = Loop(zero, "", x) <body = b (int64 i, bool c, float[3,7] v)
        => (bool d, float[3,7] w) { d = Identity(c)  w = Tanh(v) }>""",
    "nested, with a list from each": """y = Loop(three, "") <body = b (int64 i, bool c)
        => (bool d, r) { d = Identity(c)  row = Gather(x, i)  count = Add(i, one)
            parts = Loop(count, "") <body = e (int64 j, bool f) => (bool g, part) {
                g = Identity(f)  part = Gather(row, j) }>
            r = ReduceSum <keepdims = 0> (parts) }>""",
    "a carried sequence": """e = SequenceEmpty()
        s = Loop(three, "", e) <body = b (int64 i, bool c, seq(float[7]) v)
            => (bool d, seq(float[7]) w) {
            d = Identity(c)  r = Gather(x, i)  w = SequenceInsert(v, r, zero) }>
        y = ConcatFromSequence <axis = 0> (s)""",
}


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop(name, target_device):
    assert_agrees(model_of(LOOPS[name]), X, target_device)


def test_a_loop_that_the_data_ends_is_refused():
    text = """go = Less(zero, one)  y = Loop(three, go, x) <body = b (int64 i, bool c, float[3,7] v)
        => (bool d, float[3,7] w) {
        w = Tanh(v)  m = ReduceMax <keepdims = 0> (w)  d = Cast <to = 9> (m) }>"""
    with pytest.raises(glconv.UnsupportedError, match="condition depends on the data"):
        glconv.compile(model_of(text))


def test_a_sequence_is_no_output_and_has_no_item_past_its_end():
    with pytest.raises(glconv.UnsupportedError, match="'s' is a sequence"):
        glconv.compile(model_of(SEQUENCES["uneven parts"]), outputs=["s"])
    with pytest.raises(glconv.ArgumentError, match="position 3 is outside a sequence of 3"):
        glconv.compile(model_of("s = SplitToSequence(x)  y = SequenceAt(s, three)"))
