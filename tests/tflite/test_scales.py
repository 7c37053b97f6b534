"""What LiteRT makes of scales and zero points that it does not take at their word."""

import numpy as np
import pytest

import glconv
from tests.support import assert_close, normal
from tests.tflite import engine
from tests.tflite.models import ACTIVATIONS, Builder, conv_options, options, pool_options

SIGNED = np.random.default_rng(0).integers(-127, 128, (1, 4, 6, 4)).astype("i1")
BYTES = SIGNED.view("u1")


def both(m, y, device):
    model = m.finish(y)
    expected = engine.run(model, m.feeds, plain=True)[2]
    actual = glconv.compile(model, device=device).run(None, m.feeds)
    assert [x.dtype for x in actual] == [x.dtype for x in expected]
    return np.float64(actual), np.float64(expected)


@pytest.mark.parametrize("name", ["CONV_2D", "FULLY_CONNECTED"])
def test_uint8_weights_beside_floats_are_signed(name, device):
    m, is_conv = Builder(), name == "CONV_2D"
    weights = m.constant(BYTES.reshape((4, 2, 3, 4) if is_conv else (4, 24)), (0.01, 0))
    table = conv_options() if is_conv else options("FullyConnected")
    y = m.op(name, [m.input(normal(1, 4, 6, 4)), weights, normal(4)], table)
    assert_close(*both(m, y, device), 0.02)  # LiteRT rounds the activations too


def product_into_int32(left_zero=0, right_zero=0, result_zero=0):
    m, table = Builder(), options("BatchMatMul", adjY=True)
    operands = [m.input(SIGNED[0], (0.5, left_zero)), m.constant(SIGNED[0], (0.25, right_zero))]
    return m, m.op("BATCH_MATMUL", operands, table, "i4", steps=(0.3, result_zero))


def test_a_product_into_int32_takes_the_whole_numbers_as_they_are(device):
    np.testing.assert_array_equal(*both(*product_into_int32(), device))


@pytest.mark.parametrize("zero_point", ["left_zero", "right_zero", "result_zero"])
def test_a_product_into_int32_refuses_a_zero_point_as_litert_does(zero_point):
    m, y = product_into_int32(**{zero_point: 3})
    model = m.finish(y)
    with pytest.raises(RuntimeError, match="zero points"):
        engine.run(model, m.feeds, plain=True)
    with pytest.raises(glconv.UnsupportedError, match="BATCH_MATMUL into int32 with a zero point"):
        glconv.compile(model)


def test_requantising_obeys_the_scale_of_int32(device):
    m = Builder()
    x = m.input(SIGNED.astype("i2") * 64, (0.5, 0))
    wide = m.op("QUANTIZE", [x], dtype="i4", steps=(0.125, 0))
    narrow = m.op("QUANTIZE", [wide], dtype="i1", steps=(64.0, 3))
    actual, expected = both(m, [wide, narrow], device)
    np.testing.assert_allclose(actual, expected, atol=1)


RELU6 = {"fusedActivationFunction": ACTIVATIONS.RELU6}
MOVES = {
    "AVERAGE_POOL_2D": ([], pool_options((2, 2), (2, 2))),
    "MAX_POOL_2D": ([], pool_options((1, 2), (1, 2), **RELU6)),
    "DEPTH_TO_SPACE": ([], options("DepthToSpace", blockSize=2)),
    "GATHER": ([[2, 0]], options("Gather", axis=1)),
    "PAD": ([[[0, 0], [1, 1], [0, 2], [0, 0]]], None),
    "RESHAPE": ([[8, 12]], None),
    "RESIZE_BILINEAR": ([[7, 9]], options("ResizeBilinear")),
    "SLICE": ([[0, 1, 1, 0], [1, 2, 3, 4]], None),
    "TRANSPOSE": ([[3, 0, 1, 2]], None),
}


@pytest.mark.parametrize("name", MOVES)
def test_an_operator_that_never_rescales(name, device):
    m, (others, table) = Builder(), MOVES[name]
    y = m.op(name, [m.input(BYTES, (0.5, 3)), *others], table, "u1", steps=(0.04, 10))
    np.testing.assert_allclose(*both(m, y, device), atol=1)
