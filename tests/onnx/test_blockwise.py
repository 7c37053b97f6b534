"""Matrix products with weights of a few bits, against onnxruntime."""

import numpy as np
import pytest
from onnx import TensorProto, helper

import glconv
from tests.onnx.models import assert_agrees, parse
from tests.support import normal
from tests.web.test_web_export import weight_bytes


def packed(*shape):
    return np.random.default_rng(1).integers(0, 256, shape).astype(np.uint8)


def in_bits(depth, outputs, bits=4, zeros=None):
    blocks = -(-depth // 32)
    weights = {"b": packed(outputs, blocks, 4 * bits), "s": normal(outputs * blocks)}
    if zeros == "packed":
        weights["z"] = packed(outputs * -(-blocks * bits // 8))
    elif zeros:
        weights["z"] = normal(outputs * blocks) + 8
    text = f"""main (float[2,3,{depth}] x) => (y) {{
        y = com.microsoft.MatMulNBits <K = {depth}, N = {outputs}, bits = {bits}, block_size = 32>
            (x, b, s, {"z" if zeros else '""'}, "", bias) }}"""
    return parse(text, **weights, bias=normal(outputs))


def in_codes(depth, outputs, kind):
    text = f"""main (float[2,3,{depth}] x) => (y) {{ y = com.microsoft.MatMulBnb4
        <K = {depth}, N = {outputs}, block_size = 16, quant_type = {kind}> (x, b, s) }}"""
    size = depth * outputs
    return parse(text, b=packed(-(-size // 2)), s=abs(normal(-(-size // 16))))


@pytest.mark.parametrize(
    ("bits", "zeros"), [(4, None), (4, "packed"), (4, "floats"), (8, "packed"), (2, None)]
)
def test_weights_in_bits(bits, zeros, target_device):
    assert_agrees(in_bits(70, 7, bits, zeros), {"x": normal(2, 3, 70)}, target_device)


@pytest.mark.parametrize("kind", [0, 1])
def test_weights_in_codes(kind, target_device):
    assert_agrees(in_codes(35, 7, kind), {"x": normal(2, 3, 35)}, target_device)


def test_four_bit_weights_ship_in_four_bits(tmp_path):
    exported = glconv.compile(in_bits(128, 96, zeros="packed")).export(tmp_path)
    assert weight_bytes(exported) < 0.75 * 128 * 96


BYTES = packed(301, 259)
NIBBLES = (BYTES // 16).astype(helper.tensor_dtype_to_np_dtype(TensorProto.UINT4))
# Each has its nodes, their constants, and the share of float32's memory that it may take.
TABLES = {
    "bytes": (
        "t = Gather(q, i)  y = DequantizeLinear(t, s, z)",
        {"q": BYTES, "s": np.float32(0.1), "z": np.uint8(100)},
        0.37,
    ),
    "signed bytes, scaled by rows": (
        "t = DequantizeLinear <axis = 0> (q, s)  y = Gather(t, i)",
        {"q": BYTES.view("i1"), "s": normal(301)},
        0.37,
    ),
    "four bits in blocks, by columns": (
        "t = DequantizeLinear <axis = 1, block_size = 32> (q, s)  y = Gather <axis = 1> (t, i)",
        {"q": NIBBLES, "s": normal(301, 9)},
        0.24,  # a sixth, a scale for each 32 values, and the padding
    ),
}
ROWS = np.arange(14).reshape(2, 7) * 37 - 250


def table(name):
    nodes, constants, _ = TABLES[name]
    return parse(f"main (int64[2,7] i) => (y) {{ {nodes} }}", 21, **constants)


@pytest.mark.parametrize("name", TABLES)
def test_a_quantised_table_stays_packed_on_the_device(name, gl_device):
    plan = assert_agrees(table(name), {"i": ROWS}, gl_device).plan
    held = sum(piece.data.nbytes for piece in plan.storage if piece.data is not None)
    assert held < TABLES[name][2] * 4 * BYTES.size


def test_the_scales_of_blocks_ship_once(tmp_path):
    text = """main (float[2,301] x) => (y) {
        w = DequantizeLinear <axis = 0, block_size = 32> (q, s)  y = MatMul(x, w) }"""
    model = glconv.compile(parse(text, 21, q=NIBBLES, s=normal(10, 259)))
    assert weight_bytes(model.export(tmp_path)) < 0.7 * NIBBLES.size
