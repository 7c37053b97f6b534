"""Operators that sample, loop or unpack take open sizes too. Fixed sizes are the oracle."""

import numpy as np
import pytest

import glconv
from tests.onnx.models import parse
from tests.onnx.test_blockwise import TABLES
from tests.support import assert_close, normal
from tests.tfjs import engine
from tests.tfjs.models import Builder
from tests.tfjs.test_layers_models import functional

SIDE, BATCH = range(5, 40), range(1, 30)


def assert_as_fixed(source, shapes, feeds, device):
    ranged = glconv.compile(source, shapes=shapes, device=device)
    assert_close(ranged(*feeds), glconv.compile(source, device=device)(*feeds))


@pytest.mark.parametrize("ratio", [-1, 2])
def test_roi_align(ratio, target_device):
    def crop(x, boxes):
        return glconv.roi_align(x, [boxes], (3, 4), sampling_ratio=ratio)

    feeds = normal(1, 3, 9, 14), np.float32([[1, 2, 16, 8], [0, 3, 5, 11]])
    assert_as_fixed(crop, [(1, 3, SIDE, SIDE), (BATCH, 4)], feeds, target_device)


def test_a_deformable_convolution(device):
    text = """main (float[1,2,H,W] x) => (y) {
        moves = Conv <strides = [2, 1]> (x, v)  y = DeformConv <strides = [2, 1]> (x, w, moves) }"""
    model = parse(text, v=normal(12, 2, 2, 3), w=normal(5, 2, 2, 3))
    assert_as_fixed(model, [(1, 2, SIDE, SIDE)], [normal(1, 2, 9, 14)], device)


def test_crop_and_resize(tmp_path, device):
    m = Builder()
    x = m.input(normal(1, 9, 14, 3), shape=(1, -1, -1, 3))
    m.op("CropAndResize", [x, [[0.0, 0.2, 1, 1.1]], [0], [3, 4]])
    assert_as_fixed(m.save(tmp_path), [(1, SIDE, SIDE, 3)], m.feeds.values(), device)


def test_a_recurrent_layer_on_any_batch(tmp_path, device):
    source = functional([(4, 3)], "L.lstm({units: 2, returnSequences: true}).apply(x[0])")
    path = engine.build_layers_model(tmp_path, source)
    assert_as_fixed(path, [(BATCH, 4, 3)], [normal(3, 4, 3)], device)


def test_a_loop_and_a_sequence(device):
    text = """main (float[N,6] x) => (y) {
        s = SplitToSequence <axis = 1> (x, three)  a = SequenceAt(s, one)
        y = Loop(three, "", a) <body = b (int64 i, bool c, v) => (bool d, w) {
            d = Identity(c)  w = Tanh(v) }> }"""
    model = parse(text, one=np.int64(1), three=np.int64(3))
    assert_as_fixed(model, [(BATCH, 6)], [normal(4, 6)], device)


def test_a_packed_table(device):
    nodes, constants, _ = TABLES["bytes"]
    model = parse(f"main (int64[N] i) => (y) {{ {nodes} }}", **constants)
    assert_as_fixed(model, [(BATCH,)], [np.arange(7) * 40], device)
