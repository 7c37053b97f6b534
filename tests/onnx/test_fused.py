"""Files that onnxruntime's optimiser has rewritten."""

import numpy as np
import onnx
import onnxruntime
import pytest

import glconv
from tests.onnx.models import assert_agrees, parse
from tests.support import normal

BLOCK = """main (float[1,3,8,6] x) => (y) {
    c = Conv<pads = [1,1,1,1]>(x, k, b)  h = HardSigmoid<alpha = 0.3>(c)
    s = Sigmoid(h)  swish = Mul(h, s)
    flat = Reshape(swish, tokens)  t = Transpose<perm = [0,2,1]>(flat)
    norm = LayerNormalization(t, b, shift)
    m = MatMul(norm, w)  biased = Add(m, b)
    over = Div(biased, root)  e = Erf(over)  e1 = Add(e, one)  p = Mul(biased, e1)  g = Mul(p, half)
    gt = Transpose<perm = [0,2,1]>(g)  scores = MatMul(gt, g)  damped = Mul(scores, small)
    rows = Reshape(damped, square)  dense = Gemm(rows, w, b)  y = LeakyRelu<alpha = 0.2>(dense)
}"""


def test_what_the_optimiser_saves_runs(gl_device, tmp_path):
    numbers = {"root": 2**0.5, "one": 1, "half": 0.5, "small": 0.02}
    constants = {name: np.float32(x) for name, x in numbers.items()}
    weights = {
        "k": normal(6, 3, 3, 3),
        "b": normal(6),
        "shift": normal(6, seed=1),
        "w": normal(6, 6),
    }
    model = parse(BLOCK, 13, tokens=[1, 6, 48], square=[6, 6], **weights, **constants)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "optimised.onnx")
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    optimised = onnx.load(options.optimized_model_filepath)
    written = {node.op_type for node in optimised.graph.node}
    assert written >= {"FusedConv", "QuickGelu", "LayerNormalization", "FusedMatMul", "FusedGemm"}
    assert_agrees(optimised, {"x": normal(1, 3, 8, 6)}, gl_device)


NODES = [
    "y = Gelu(x)",
    "y = BiasGelu(x, b)",
    "y = FastGelu(x, b)",
    'y = FusedGemm<transA = 1, activation = "HardSigmoid", activation_alpha = 0.1, '
    "activation_beta = 0.4>(w, w)",
    "y = FusedMatMul<transBatchA = 1, transBatchB = 1, transA = 1, alpha = 0.5>(x, z)",
    'y, "", "", total = SkipLayerNormalization<epsilon = 0.01>(x, z, b, c, c)',
    'y, "", "", total = SkipSimplifiedLayerNormalization<epsilon = 0.01>(x, z, b, c)',
    "y = Attention<num_heads = 2>(x, w, wb)",
    "y = Attention<num_heads = 3, unidirectional = 1, scale = 0.2>(x, w, wb, lengths)",
    'y = Attention<num_heads = 2, qkv_hidden_sizes = [4,4,10]>(x, w, wb, flags, "", bias)',
    "y = MultiHeadAttention<num_heads = 2>(x, z, x, wb, flags, bias)",
    "y = MultiHeadAttention<num_heads = 2>(x, heads, heads)",
]


@pytest.mark.parametrize("node", NODES)
def test_fused_operator(node, device):
    outputs = "y, total" if "total" in node else "y"
    body = node.replace(" = ", " = com.microsoft.", 1)
    model = parse(
        f"main (float[2,5,6] x, float[2,5,6] z, float[6,18] w) => ({outputs}) {{ {body} }}",
        b=normal(6),
        c=normal(6, seed=1),
        wb=normal(18),
        lengths=np.int32([5, 3]),
        flags=np.int32([[1, 1, 0, 1, 1], [1, 0, 0, 1, 0]]),
        bias=normal(1, 2, 5, 5),
        heads=normal(2, 2, 4, 3),
    )
    feeds = {"x": normal(2, 5, 6), "z": normal(2, 5, 6, seed=1), "w": normal(6, 18) / 2}
    assert_agrees(model, feeds, device)


def test_a_file_that_is_optimised_for_one_processor_is_explained():
    model = parse("main (float[1,8,4,4] x) => (y) { y = com.microsoft.nchwc.ReorderInput(x) }")
    with pytest.raises(glconv.onnx.UnsupportedError, match="ORT_ENABLE_EXTENDED"):
        glconv.compile(model)


def test_attention_hides_keys_on_every_profile(gl_device):
    text = """main (float[2,7,12] q, float[2,5,6] k, float[2,5,10] v, bool[7,5] mask) => (y) {
        y = Attention<q_num_heads = 4, kv_num_heads = 2, is_causal = 1>(q, k, v, mask)
    }"""
    mask = normal(7, 5) > -0.5
    mask[:, 0] = True
    feeds = {"q": normal(2, 7, 12), "k": normal(2, 5, 6), "v": normal(2, 5, 10), "mask": mask}
    assert_agrees(parse(text, 23), feeds, gl_device)
