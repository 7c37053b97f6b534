"""Where floats cannot stand in for a type, a run gives onnxruntime's value or raises."""

import numpy as np
import pytest

import glconv
from glconv.errors import ArgumentError, LimitError, UnsupportedError
from tests.onnx.models import assert_agrees, oracle, parse
from tests.support import normal

i16, i32, f32 = np.int16, np.int32, np.float32
MOST = 2**24 - 1

# Each has a graph, its constants, a feed that it computes, and one that it refuses, with the cause.
GUARDED = {
    "a product feeds a remainder": (
        "(int64[2] x) => (y) { t = Mul(x, a) y = Mod(t, b) }",
        {"a": 31337, "b": 1000},
        ([-7, 535], [1001, 50257]),
        (LimitError, "Mod node 'y': its input 't'.*16,777,215"),
    ),
    "a table of large numbers feeds a comparison": (
        "(int64[1] x) => (y) { t = Gather(a, x) y = Equal(t, b) }",
        {"a": [5, 20240103], "b": 20240104},
        ([0], [1]),
        (LimitError, "Equal node 'y'"),
    ),
    "a sum cancels": (
        "(int32[5] x) => (y) { t = ReduceSum(x) y = Cast<to = 1>(t) }",
        {},
        (i32([9, 1, -4, 0, 3]), i32([MOST, MOST, 1, -MOST, -MOST])),
        (LimitError, "ReduceSum node 't': a partial sum"),
    ),
    "a running sum cancels": (
        "(int32[4] x) => (y) { y = CumSum(x, axis) }",
        {"axis": 0},
        (i32([9, 1, -4, 3]), i32([-MOST, MOST, MOST - 1, -MOST])),
        (LimitError, "a partial sum"),
    ),
    "int32 overflows on its way into floats": (
        "(int32[1] x) => (y) { t = Mul(x, x) y = Cast<to = 1>(t) }",
        {},
        (i32([40000]), i32([50000])),
        (LimitError, "overflows int32"),
    ),
    "an unsigned difference is negative": (
        "(uint32[1] x) => (y) { y = Sub(x, a) }",
        {"a": np.uint32(5)},
        (np.uint32([6]), np.uint32([4])),
        (LimitError, "overflows uint32"),
    ),
    "a narrow product wraps": (
        "(int16[2] x) => (y) { y = Mul(x, x) }",
        {},
        (i16([300, -4001]), i16([30001, 1])),
        (LimitError, "Mul node 'y': its result"),
    ),
    "a float becomes a large index": (
        "(float[1] x) => (y) { t = Cast<to = 7>(x) u = Add(t, a) y = Mod(u, b) }",
        {"a": 1, "b": 2},
        (f32([6.5]), f32([2**24])),
        (LimitError, "Add node 'u'"),
    ),
    "a power has a fraction in its exponent": (
        "(int32[2] x) => (y) { y = Pow(x, e) }",
        {"e": f32(1.5)},
        (i32([4, 30]), i32([4, 40000])),
        (LimitError, "Pow node 'y'.*65,536"),
    ),
    "whole numbers are divided by zero": (
        "(int64[2] x) => (y) { y = Div(a, x) }",
        {"a": 7},
        ([-2, 3], [2, 0]),
        (ArgumentError, "Div node 'y': it divides by zero"),
    ),
    "a computed index leaves its axis": (
        "(int64[2] x) => (y) { a = Add(x, k) b = Gather(t, a) y = ArgMax<axis = 1>(b) }",
        {"k": 1, "t": f32([[0, 1], [1, 0]])},
        ([0, -3], [0, 1]),
        (ArgumentError, r"Gather node 'b': an index is outside axis 0 of shape \(2, 2\)"),
    ),
    "a coordinate leaves its axis but not the tensor": (
        "(int64[1,2] x) => (y) { y = GatherND(t, x) }",
        {"t": normal(3, 2)},
        ([[-1, 1]], [[0, 2]]),
        (ArgumentError, "outside axis 1"),
    ),
}


@pytest.mark.parametrize("profile", ["webgl2", "webgl1-mobile"])
@pytest.mark.parametrize("name", GUARDED)
def test_a_run_is_right_or_raises(name, profile, gl_devices):
    text, constants, (good, bad), (error, message) = GUARDED[name]
    feeds = {"x": np.asarray(good)}
    model = assert_agrees(parse("main " + text, **constants), feeds, gl_devices(profile))
    for feed in (np.asarray(bad), glconv.tensor(bad, device=model.device)):
        with pytest.raises(error, match=message):
            model(feed)
    assert model.compare(feeds).ok


RIGHT = {
    "Shrink": (
        "(int32[3] x) => (y) { t = Shrink<bias = 1.5, lambd = 1.5>(x) y = Add(t, t) }",
        {},
        i32([-5, 2, 5]),
    ),
    "MatMul": (
        "(int32[1,3] x) => (y) { y = MatMul(x, w) }",
        {"w": i32([[1, 2], [3, -4], [5, 6]])},
        i32([[1, 700, -1]]),
    ),
    "fmod": (
        "(float[4] x) => (y) { y = Mod<fmod = 1>(x, b) }",
        {"b": f32(0.1)},
        f32([1, 0.5, -2, 3e9]),
    ),
    "powers of zero": (
        "(float[2,1] x) => (y) { y = Pow(x, e) }",
        {"e": f32([-2, -1, 0, 0.3, 3])},
        f32([[0], [2]]),
    ),
    "half floats round": (
        "(float[4] x) => (y) { t = Cast<to = 10>(x) u = Cast<to = 1>(t) y = Sub(u, x) }",
        {},
        f32([2049, 2051, 1000.3, -70000]),
    ),
    "bfloat16 rounds": (
        "(float[3] x) => (y) { t = Cast<to = 16>(x) u = Cast<to = 1>(t) y = Sub(u, x) }",
        {},
        f32([257, 259, -1000.3]),
    ),
    "IsNaN": ("(float[3] x) => (y) { y = IsNaN(x) }", {}, f32([np.nan, np.inf, 0])),
    "a flat area of large numbers": (
        '(int32[1,1,2,2] x) => (y) { y = Resize<mode = "linear">(x, , s) }',
        {"s": f32([1, 1, 2, 2])},
        np.full((1, 1, 2, 2), 5_000_000, i32),
    ),
    "roots": (
        "(int32[3,2] x) => (y) { y = ReduceL2(x, axes) }",
        {"axes": [1]},
        i32([[3, 4], [2000, 1500], [2000, 1499]]),
    ),
    "limits of a type": (
        "(int64[2] x) => (y) { t = Min(x, most) y = Less(t, most) }",
        {"most": 2**63 - 1},
        np.array([-5, MOST]),
    ),
    "a large product in floats": (
        "(int64[2] x) => (y) { t = Mul(x, x) y = Cast<to = 1>(t) }",
        {},
        np.array([50257, -MOST]),
    ),
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_value_is_onnxruntimes(name, device):
    text, constants, x = RIGHT[name]
    assert_agrees(parse("main " + text, **constants), {"x": x}, device)


def test_a_constant_that_floats_round_is_no_addend():
    model = parse("main (int64[1] x) => (y) { y = Sub(x, a) }", a=2**24 + 1)
    with pytest.raises(LimitError, match="'a' has whole numbers past"):
        glconv.compile(model)


@pytest.mark.parametrize(
    "body",
    [
        "i = ArgMax<axis = 1>(x) r = Div(i, three) c = Mod(i, three) t = Gather(x, r) "
        "u = Gather<axis = 1>(x, c) y = Add(t, u)",
        "b = Cast<to = 2>(x) w = Cast<to = 7>(b) s = Mul(w, w) y = Add(s, w)",
        "c = Clip(x, low, high) i = Cast<to = 7>(c) y = Gather<axis = 1>(x, i)",
    ],
)
def test_bounds_spare_the_checks(body):
    model = parse(f"main (float[3,3] x) => (y) {{ {body} }}", three=3, low=f32(0), high=f32(2))
    assert glconv.compile(model).plan.status is None


@pytest.mark.parametrize(
    "options", ['"cubic", antialias = 1', '"linear", antialias = 1', '"linear"']
)
def test_bytes_are_resized_as_onnxruntime_rounds_them(options, device):
    text = f"main (uint8[1,1,8,9] x) => (y) {{ y = Resize<mode = {options}>(x, , scales) }}"
    model = parse(text, scales=f32([1, 1, 0.6, 1.5]))
    x = (normal(1, 1, 8, 9) > 0).astype(np.uint8) * 255
    actual, (expected,) = glconv.compile(model, device=device)(x), oracle(model, {"x": x})
    # A tie may fall either way.
    assert np.abs(actual - expected.astype(int)).max() <= 1 and (actual == expected).mean() > 0.9


def test_antialiased_signed_bytes_are_refused():
    text = 'main (int8[1,1,8,9] x) => (y) { y = Resize<mode = "linear", antialias = 1>(x, , s) }'
    with pytest.raises(UnsupportedError, match="int8"):
        glconv.compile(parse(text, s=f32([1, 1, 0.5, 0.5])))
