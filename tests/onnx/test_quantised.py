"""Models that onnxruntime's quantiser makes, beside the float networks that they come from."""

import numpy as np
import onnx
import pytest
from onnxruntime import quantization

import glconv
from tests.onnx.models import assert_agrees, oracle, parse
from tests.support import normal

NETWORK = """main (float[2,3,20,28] x) => (float[2,5,10,14] mask, float[2,7] logits) {
    stem = Conv<pads = [1,1,1,1]>(x, w_stem, b_stem)  active = Relu(stem)
    pooled = MaxPool<kernel_shape = [2,2], strides = [2,2]>(active)
    deep = Conv<pads = [1,1,1,1], group = 10>(pooled, w_deep)  six = Clip(deep, low, high)
    mixed = Conv(six, w_mix, b_stem)  sum = Add(mixed, pooled)
    gate = Sigmoid(sum)  swish = Mul(sum, gate)
    small = AveragePool<
        kernel_shape = [3,3], strides = [2,2], pads = [1,1,1,1], count_include_pad = 1>(swish)
    inner = Conv<pads = [1,1,1,1]>(small, w_inner)  leaky = LeakyRelu(inner)
    large = Resize(leaky, "", twice)  joined = Concat<axis = 1>(large, pooled)
    mask = Conv<pads = [1,1,1,1]>(joined, w_mask)
    mean = GlobalAveragePool(leaky)  flat = Flatten(mean)
    logits = Gemm<transB = 1>(flat, w_dense, b_dense)
}"""
WEIGHTS = {
    "w_stem": (10, 3, 3, 3),
    "w_deep": (10, 1, 3, 3),
    "w_mix": (10, 10, 1, 1),
    "w_inner": (6, 10, 3, 3),
    "w_mask": (5, 16, 3, 3),
    "w_dense": (7, 6),
}
X = {"x": normal(2, 3, 20, 28)}


class Samples(quantization.CalibrationDataReader):
    def __init__(self):
        self._left = iter({"x": normal(2, 3, 20, 28, seed=seed)} for seed in range(4))

    def get_next(self):
        return next(self._left, None)


def float_network():
    weights = {k: normal(*shape) / float(np.prod(shape[1:])) ** 0.5 for k, shape in WEIGHTS.items()}
    others = {"low": np.float32(0), "high": np.float32(6), "twice": np.float32([1, 1, 2, 2])}
    return parse(NETWORK, 17, b_stem=normal(10), b_dense=normal(7), **weights, **others)


@pytest.fixture(scope="module", params=["QDQ", "QDQ per channel", "QOperator", "dynamic"])
def quantised(request, tmp_path_factory):
    kind, path = request.param, tmp_path_factory.mktemp("quantised") / "net.onnx"
    types = quantization.QuantType
    if kind == "dynamic":
        quantization.quantize_dynamic(float_network(), path, weight_type=types.QUInt8)
    else:
        quantization.quantize_static(
            float_network(),
            path,
            Samples(),
            quant_format=quantization.QuantFormat[kind.split()[0]],
            per_channel=kind != "QDQ",
            activation_type=types.QInt8 if kind == "QDQ" else types.QUInt8,
            # Without this, onnxruntime's own products saturate on processors that lack VNNI.
            reduce_range=kind == "QOperator",
        )
    return kind, onnx.load(path)


def test_it_ends_as_near_the_float_network_as_onnxruntime_does(quantised, gl_device):
    _, model = quantised
    ours = glconv.compile(model, device=gl_device).run(None, X)
    for actual, theirs, truth in zip(
        ours, oracle(model, X), oracle(float_network(), X), strict=True
    ):
        allowed = np.linalg.norm(theirs - truth)
        assert np.linalg.norm(actual - truth) <= allowed * (1.1 if actual.size > 99 else 1.5)
        if not gl_device.profile.rounds_results:
            assert np.linalg.norm(actual - theirs) <= allowed / 2


def test_rounding_fuses_into_the_float_networks_layers(quantised):
    kind, model = quantised
    plan, twin = glconv.compile(model).plan, glconv.compile(float_network()).plan
    assert plan.status is None
    if kind == "dynamic":  # each layer must first find its input's range
        assert len(plan.layers) <= len(twin.layers) + 2 * len(WEIGHTS)
    else:  # only the input is rounded in a pass of its own
        assert len(plan.layers) == len(twin.layers) + 1


def test_requantising_on_the_same_steps_costs_nothing(device):
    model = parse(
        """main (float[1,3,4,6] x) => (y) {
        q = QuantizeLinear(x, s, z)  r = DequantizeLinear(q, s, z)
        m = MaxPool<kernel_shape = [2,2]>(r)  mq = QuantizeLinear(m, s, z)
        p = Pad(mq, pads, fill)  t = Transpose(p)  y = DequantizeLinear(t, s, z)
    }""",
        s=np.float32(0.02),
        z=np.uint8(77),
        fill=np.uint8(9),
        pads=[0, 0, 1, 0, 0, 0, 0, 2],
    )
    plan = assert_agrees(model, {"x": normal(1, 3, 4, 6)}, device).plan
    assert sum(layer.operations.count("rint") for layer in plan.layers) == 1


def test_integer_sums_are_exact_where_they_are_read_as_integers(device):
    generator = np.random.default_rng(0)
    model = parse(
        """main (uint8[1,64,12,12] x) => (y) { y = ConvInteger<pads = [1,1,1,1]>(x, w, z, z) }""",
        w=generator.integers(0, 256, (64, 64, 3, 3), np.uint8),
        z=np.uint8(100),
    )
    assert_agrees(model, {"x": generator.integers(0, 256, (1, 64, 12, 12), np.uint8)}, device)


NODES = [
    "y = QLinearSoftmax<axis = 1, opset = 13>(q, s, z, fine, none)",
    "y = QLinearSoftmax<axis = 2, opset = 11>(q, s, z, fine, none)",
    "y = QLinearWhere(flags, q, s, z, q, t, none, t, z)",
    "y = QLinearAveragePool<kernel_shape = [2,3], channels_last = 1>(q, s, z, t, z)",
    "y = QLinearConv<channels_last = 1>(q, s, z, k, fine, z, t, z)",
    "y = NhwcMaxPool<kernel_shape = [2,2]>(q)",
    "y = QGemm<alpha = 0.5>(rows, s, z, m, columns, zeros, bias)",
    "y = MatMulIntegerToFloat(rows, m, s, columns, z, zeros, shift)",
    "y = DynamicQuantizeMatMul(x, m, columns, zeros, shift)",
    'y = QAttention<num_heads = 2>(tokens, m, shift, s, fine, "", z, z)',
]


@pytest.mark.parametrize("node", NODES)
def test_runtime_operator(node, device):
    generator = np.random.default_rng(0)
    model = parse(
        f"""main (uint8[1,3,5,6] q, float[4,6] x) => (y) {{
        rows = Reshape(q, flat)  tokens = Reshape(q, grouped)
        {node.replace(" = ", " = com.microsoft.", 1)}
    }}""",
        **{"s": np.float32(0.013), "t": np.float32(0.031), "fine": np.float32(1 / 256)},
        **{"z": np.uint8(120), "none": np.uint8(0), "zeros": np.arange(110, 122, dtype=np.uint8)},
        **{"flat": [15, 6], "grouped": [3, 5, 6], "flags": normal(5, 6) > 0, "shift": normal(12)},
        k=generator.integers(0, 256, (7, 6, 2, 2), np.uint8),
        m=generator.integers(0, 256, (6, 12), np.uint8),
        columns=np.linspace(0.01, 0.02, 12, dtype=np.float32),
        bias=generator.integers(-9000, 9000, 12, np.int32),
    )
    feeds = {"q": generator.integers(0, 256, (1, 3, 5, 6), np.uint8), "x": normal(4, 6)}
    actual, (expected,) = glconv.compile(model, device=device)(feeds), oracle(model, feeds)
    assert actual.dtype == expected.dtype
    step = 1 if expected.dtype == np.uint8 else 1e-4 * np.abs(expected).max()
    assert np.abs(actual.astype(float) - expected).max() <= step


def test_a_fed_tie_rounds_as_on_a_cpu(target_device):
    """Pixels over 255 lie on or next to the ties of a scale of 2/255."""
    text = "main (float[256] x) => (y) { y = QuantizeLinear(x, scale) }"
    x = np.arange(256, dtype="f4") / np.float32(255)
    y = glconv.compile(parse(text, scale=np.float32(2 / 255)), device=target_device)(x)
    np.testing.assert_array_equal(y, np.rint(x / np.float32(2 / 255)))
