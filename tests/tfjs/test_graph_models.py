import json

import numpy as np
import pytest

import glconv
from glconv.errors import ArgumentError, UnsupportedError
from tests.frontend.engines import assert_same, in_float64, on_device
from tests.support import assert_close, normal
from tests.tfjs import engine
from tests.tfjs.models import Builder, node

PLAIN = {"padding": "VALID", "strides": [1, 1, 1, 1], "dilations": [1, 1, 1, 1]}


def assert_agrees(path, feeds, device):
    __tracebackhide__ = True
    assert_same(on_device(path, feeds, device), engine.run(path, feeds), device.profile.tolerance)


@pytest.mark.parametrize("stored", [None, "float16", "uint8", "uint16"])
def test_a_network_with_sharded_and_quantised_weights(stored, tmp_path, gl_device):
    m = Builder()
    x = m.input(normal(2, 9, 7, 3), shape=[-1, -1, -1, 3])
    operands = [x, *(m.constant(normal(*shape), stored) for shape in [(3, 3, 3, 5), (5,)])]
    y = m.op("_FusedConv2D", operands, fused_ops=["BiasAdd", "Relu"], num_args=1, **PLAIN)
    size = m.op("StridedSlice", [m.op("Shape", [x]), [1], [3], [1]])
    y = m.op("ResizeBilinear", [y, size], half_pixel_centers=True)
    m.op("ConcatV2", [x, m.op("GatherV2", [y, m.constant([4, 0, 3], stored and "uint8"), 3]), 3])
    assert_agrees(m.save(tmp_path, shard_bytes=50), m.feeds, gl_device)


def named_model(folder):
    """Its signature has an order of its own, and gives `Neg` the name of another node."""
    m = Builder()
    a, b = m.input(normal(2, 3), "a"), m.input(normal(3), "serving_b")
    hidden = m.op("Sub", [a, b], "scores")
    m.op("Neg", [hidden], "Neg")
    m.op("Abs", [hidden], "Identity")
    signature = {
        "inputs": {"b": {"name": "serving_b:0"}, "a:0": {"name": "a:0"}},
        "outputs": {"Identity:0": {"name": "Identity:0"}, "scores": {"name": "Neg:0"}},
    }
    return m.save(folder, signature), {"a": normal(2, 3), "b": normal(3)}


def test_the_signature_gives_the_names_and_their_order(tmp_path, device):
    path, feeds = named_model(tmp_path)
    assert_agrees(path, feeds, device)
    assert in_float64(path, feeds)[:2] == (["b", "a"], ["Identity", "scores"])
    older = json.loads(path.read_text())
    older["userDefinedMetadata"] = {"signature": older.pop("signature")}
    path.write_text(json.dumps(older))
    assert_agrees(path, feeds, device)


def test_a_cut_takes_the_names_of_nodes_and_of_the_signature(tmp_path, device):
    path, feeds = named_model(tmp_path)
    model = glconv.compile(path, outputs=["Neg:0", "scores", "Neg"], device=device)
    for y in model.run(None, feeds):
        assert_close(y, feeds["b"] - feeds["a"])
    with pytest.raises(ArgumentError, match=r"'Ned'.*\['Neg'"):
        glconv.compile(path, outputs=["Ned"])


def test_a_convolution_between_blocks_becomes_a_dilated_one(tmp_path, gl_device):
    m = Builder()
    x = m.op("SpaceToBatchND", [m.input(normal(2, 7, 8, 3)), [2, 3], [[2, 3], [3, 4]]])
    x = m.op("DepthwiseConv2dNative", [x, normal(3, 3, 3, 2)], **PLAIN)
    m.op("BatchToSpaceND", [x, [2, 3], [[0, 1], [0, 1]]])
    assert_agrees(path := m.save(tmp_path), m.feeds, gl_device)
    graph = glconv.compile(path).variant().graph
    assert [v.op.window.dilation for v in graph.values if v.op.label == "conv"] == [(2, 3)]


@pytest.mark.parametrize(("ratio", "width"), [(1.0, 4), (0.5, 4), (0.5, 2)])
def test_sizes_and_static_inputs_settle_nested_switches(ratio, width, tmp_path, device):
    m = Builder()
    x = m.input(normal(2, width), shape=[2, -1])
    is_whole = m.op("Equal", [m.input(ratio, "ratio"), 1.0])
    m.nodes[1]["attr"]["shape"] = {"shape": {"unknownRank": True}}
    outer = m.op("Switch", [x, m.op("Identity", [is_whole])])
    inner = m.op("Switch", [outer, m.op("Greater", [m.op("Size", [outer]), 6])])
    # This fits only the size for which its branch is taken. The other branch is a constant.
    large = m.op("Add", [f"{inner}:1", normal(4)])
    small = m.op("Identity", [normal(3), "^" + m.op("Identity", [inner])])
    m.op("Merge", [m.op("Merge", [large, small]), m.op("Neg", [f"{outer}:1"])])
    assert_agrees(m.save(tmp_path), m.feeds, device)


def function(name, nodes, results):
    arguments = {
        "inputArg": [{"name": "x", "type": "DT_FLOAT"}],
        "outputArg": [{"name": key, "type": "DT_FLOAT"} for key in results],
    }
    return {"signature": {"name": name, **arguments}, "nodeDef": nodes, "ret": results}


@pytest.mark.parametrize("condition", [True, False])
def test_a_static_input_picks_a_function(condition, tmp_path, device):
    m = Builder()
    two = m.constant(2)
    top = [m.nodes.pop(), node("TopKV2", "top", ["x", f"{two}:output:0"], sorted=True)]
    top.append(node("Cast", "where", ["top:indices:0"], DstT="DT_FLOAT"))
    rows = [node("Unpack", "rows", ["x"]), node("Neg", "second", ["rows:output:1"])]
    m.functions = [
        function("top", top, {"a": "where:y:0", "b": "top:values:0"}),
        function("rows", rows, {"a": "second:y:0", "b": "rows:output:0"}),
    ]
    branches = {"then_branch": {"func": {"name": "top"}}, "else_branch": {"func": {"name": "rows"}}}
    y = m.op("StatelessIf", [m.input(condition), m.input(normal(2, 5))], **branches)
    m.op("Sub", [y, f"{y}:1"])
    (actual,), x = on_device(m.save(tmp_path), m.feeds, device).arrays, normal(2, 5)
    # TensorFlow.js takes `top:indices:0` for the values, so it is no oracle here.
    best = np.argsort(-x)[:, :2]
    assert_close(actual, best - np.take_along_axis(x, best, 1) if condition else -x[1] - x[0])


def test_data_in_an_input_of_open_rank_never_shapes_the_graph(tmp_path):
    m = Builder()
    x = m.input(np.ones((8, 8), "f4"))
    m.nodes[0]["attr"]["shape"] = {"shape": {"unknownRank": True}}
    m.op("Fill", [m.op("Cast", [m.op("Sum", [x, [0]])], DstT="DT_INT32"), 1.0])
    with pytest.raises(UnsupportedError, match=r"shape the graph.*not data of shape \(8, 8\)"):
        glconv.compile(m.save(tmp_path)).run(None, m.feeds)
