"""Models as exporters write them."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import glconv
from glconv.onnx import table
from tests.onnx.models import assert_agrees, oracle, parse
from tests.support import assert_close, normal

X = {"x": normal(1, 3, 6, 7)}


def convolution(inputs="float[N,3,H,W] x"):
    text = f"main ({inputs}) => (y) {{ c = Conv(x, w) y = Relu(c) }}"
    return parse(text, w=normal(16, 3, 3, 3))


@pytest.mark.parametrize("kind", [str, Path, Path.read_bytes, onnx.load])
def test_every_kind_of_source(kind, tmp_path, device):
    onnx.save(convolution(), path := tmp_path / "réseau 1.onnx")
    assert_close(glconv.compile(kind(path), device=device)(X), *oracle(convolution(), X))


def test_external_weights(tmp_path, device):
    onnx.save(convolution(), path := tmp_path / "net.onnx", save_as_external_data=True)
    assert path.stat().st_size < 1000
    assert_close(glconv.compile(path, device=device)(X), *oracle(convolution(), X))


def test_external_weights_linked_from_a_download_cache(tmp_path, device):
    (blobs := tmp_path / "blobs").mkdir()
    onnx.save(convolution(), tmp_path / "net.onnx", save_as_external_data=True, location="net.data")
    for number, name in enumerate(["net.onnx", "net.data"]):
        (tmp_path / name).symlink_to((tmp_path / name).rename(blobs / str(number)))
    assert_close(glconv.compile(tmp_path / "net.onnx", device=device)(X), *oracle(convolution(), X))


def test_weights_that_are_listed_as_inputs(device):
    model = assert_agrees(convolution("float[1,3,6,7] x, float[16,3,3,3] w"), X, device)
    assert [info.name for info in model.get_inputs()] == ["x"]


def test_float16_throughout(device):
    text = "main (float16[1,3,6,7] x) => (float16[1,4,4,5] y) { y = Conv(x, w) }"
    model = parse(text, w=normal(4, 3, 3, 3).astype(np.float16))
    assert_agrees(model, {"x": X["x"].astype(np.float16)}, device)


@pytest.mark.parametrize("kind", [TensorProto.FLOAT16, TensorProto.BFLOAT16])
def test_narrow_weights_behind_a_cast(kind, device):
    text = "main (float[1,3,6,7] x) => (y) { w = Cast<to = 1>(narrow) y = Conv(x, w) }"
    narrow = normal(4, 3, 3, 3).astype(helper.tensor_dtype_to_np_dtype(kind))
    assert_agrees(parse(text, narrow=narrow), X, device)


def test_nodes_out_of_order_and_a_local_function(device):
    model = parse("""main (float[1,3,6,7] x) => (y) { t = local.Twice(x) y = Tanh(t) }
        <domain: "local", opset_import: ["": 19]> Twice (a) => (b) { b = Add(a, a) }""")
    model.opset_import.append(helper.make_opsetid("local", 1))
    assert_agrees(model, X, device)
    model = convolution()
    model.graph.node.reverse()
    assert_agrees(model, X, device)


@pytest.mark.parametrize("size", [{"dim_param": "n"}, {"dim_param": "?"}, {"dim_value": -1}, {}])
def test_open_sizes_come_from_the_feed(size, device):
    model = convolution()
    for axis in (0, 2, 3):
        dimension = model.graph.input[0].type.tensor_type.shape.dim[axis]
        dimension.CopyFrom(onnx.TensorShapeProto.Dimension(**size))
    compiled = glconv.compile(model, device=device)
    for x in (normal(2, 3, 5, 9), normal(0, 3, 4, 4)):
        assert_close(compiled(x), *oracle(convolution(), {"x": x}))


def test_new_sizes_share_the_weights_and_old_plans_are_dropped():
    weight = normal(256, 256, 3, 3)
    source = parse("main (float[1,256,H,3] x) => (y) { y = Conv(x, w) }", w=weight)
    with glconv.Device() as device:
        model = glconv.compile(source, device=device)
        model(normal(1, 256, 40, 3))
        first = model.plan
        for height in range(41, 52):
            model(normal(1, 256, height, 3))
        assert weight.nbytes <= device.stats().texture_bytes < 2 * weight.nbytes
        latest = model.plan
        assert model.plain_variant_for({"x": normal(1, 256, 51, 3)}).plan is latest
        assert model.plain_variant_for({"x": normal(1, 256, 40, 3)}).plan is not first


def test_a_condition_on_the_shape_picks_a_branch(device):
    model = parse(
        """main (float[N,3] x) => (y) {
            n = Shape<end = 1>(x)  single = Equal(n, one)
            y = If(single) <
                then_branch = a () => (float[3] r) { s = Squeeze(x, zero) r = Neg(s) },
                else_branch = b () => (float[N,3] r) { s = Abs(x) r = Sqrt(s) }
            >
        }""",
        one=[1],
        zero=[0],
    )
    for batch in (1, 2):
        assert_agrees(model, {"x": normal(batch, 3)}, device)


def test_only_inputs_that_shape_the_graph_are_static(device):
    model = parse(
        """main (uint8[1,3,4,4] image, int64[2] size) => (y) {
            x = Cast<to = 1>(image)  s = Shape<end = 2>(x)  sizes = Concat<axis = 0>(s, size)
            y = Resize<mode = "linear">(x, "", "", sizes)
        }"""
    )
    image = np.arange(48, dtype=np.uint8).reshape(1, 3, 4, 4) * 5
    for size in ([3, 9], [8, 8]):
        compiled = assert_agrees(model, {"image": image, "size": np.array(size)}, device)
    assert [info.is_static for info in compiled.get_inputs()] == [False, True]


def test_a_look_up_in_weights_runs_in_shaders(gl_device):
    model = parse("main (int64[4] i) => (y) { y = Gather(table, i) }", table=normal(5000, 3))
    compiled = assert_agrees(model, {"i": np.array([4999, 0, -2, 2049])}, gl_device)
    assert compiled.plan.passes and not compiled.get_inputs()[0].is_static
    with pytest.raises(glconv.Error, match="input 'i' has the index 5000"):
        compiled([0, 1, 2, 5000])


def test_whole_numbers_stay_exact(gl_device):
    model = parse(
        """main (float[2,5000] x, int32[6] i) => (best, next, q, m, wrapped, large) {
            best = ArgMax<axis = 1>(x)  next = Add(best, one)
            q = Div(i, seven)  m = Mod(i, seven)  wrapped = Cast<to = 2>(i)
            s = Shape(x)  large = Add(s, huge)
        }""",
        one=1,
        seven=np.int32(-7),
        huge=2**60 + 1,
    )
    x = normal(2, 5000)
    x[0, 4097] = x[1, 2049] = 9
    i = np.array([0, 7, -7, 700_001, -6, 16_777_208], np.int32)
    assert_agrees(model, {"x": x, "i": i}, gl_device)


def test_whole_powers_are_exact(gl_device):
    model = parse("main (int32[6] x, int32[6] n) => (y) { y = Pow(x, n) }")
    feeds = {"x": np.int32([27, -4001, 3, -1, 0, 2]), "n": np.int32([5, 2, 15, 101, 0, -1])}
    assert_agrees(model, feeds, gl_device)


def test_exponentials_are_summed_without_being_stored(gl_device):
    text = (
        "main (float[1,3,6,7] x) => (y) { c = Conv(x, w) e = Exp(c) s = ReduceSum(e) y = Log(s) }"
    )
    assert_agrees(parse(text, w=normal(8, 3, 3, 3)), X, gl_device)


def test_a_resize_that_changes_no_size_is_a_copy(device):
    text = 'main (float[1,3,6,7] x) => (y) { y = Resize<mode = "linear">(x, "", scales) }'
    assert_agrees(parse(text, scales=np.float32([1, 1, 1.1, 1.1])), X, device)


OLDER = {
    "clip": (9, "y = Clip<min = -0.5>(x)"),
    "pad": (9, 'y = Pad<pads = [0,0,1,2,0,0,2,0], mode = "reflect">(x)'),
    "slice": (9, "y = Slice<starts = [1], ends = [-1], axes = [3]>(x)"),
    "split": (11, "a, y = Split<split = [2,5], axis = 3>(x)"),
    "reduce": (11, "m = ReduceSum<axes = [1]>(x) y = Squeeze<axes = [1]>(m)"),
    "upsample": (7, 'y = Upsample<scales = [1.0,1.0,2.0,1.5], mode = "linear">(x)'),
    "resize": (10, "s = Constant<value = float[4] {1,1,0.7,1.5}>() y = Resize(x, s)"),
    "dropout": (7, "y, mask = Dropout(x)"),
}


@pytest.mark.parametrize(("opset", "body"), OLDER.values(), ids=OLDER)
def test_older_opsets(opset, body, device):
    assert_agrees(parse(f"main (float[1,3,6,7] x) => (y) {{ {body} }}", opset), X, device)


@pytest.mark.parametrize(("layer", "gates"), [("LSTM", 4), ("GRU", 3)])
def test_recurrent_layers_run_both_ways(layer, gates, gl_device):
    model = parse(
        f"""main (float[3,2,5] x) => (y, h) {{
            y, h = {layer}<hidden_size = 6, direction = "bidirectional">(x, w, r, b, "", start)
        }}""",
        w=normal(2, gates * 6, 5) / 2,
        r=normal(2, gates * 6, 6) / 2,
        b=normal(2, gates * 12),
        start=normal(2, 2, 6),
    )
    assert_agrees(model, {"x": normal(3, 2, 5)}, gl_device)


@pytest.mark.parametrize(("layer", "gates", "most"), [("LSTM", 4, "2,631"), ("GRU", 3, "2,083")])
def test_a_sequence_that_is_too_long_is_refused_by_its_length(layer, gates, most):
    model = parse(
        f"main (float[1000000,1,5] x) => (y) {{ y = {layer}<hidden_size = 6>(x, w, r) }}",
        w=normal(1, gates * 6, 5),
        r=normal(1, gates * 6, 6),
    )
    with pytest.raises(glconv.LimitError, match=f"1,000,000 steps is too long.* at most {most} "):
        glconv.compile(model)


def test_names_never_reach_a_shader(device):
    names = {
        "x": "x\n#error */ pwned",
        "w": "gl_FragCoord pwned",
        "c": "⟨@pwned⟩",
        "y": "};pwned{0}",
    }
    model = convolution()
    for item in (*model.graph.input, *model.graph.output, *model.graph.initializer):
        item.name = names[item.name]
    for node in model.graph.node:
        node.name = f"{node.op_type} pwned\\"
        for tensors in (node.input, node.output):
            tensors[:] = [names[name] for name in tensors]
    plan = assert_agrees(model, {names["x"]: X["x"]}, device).plan
    assert [layer.name for layer in plan.layers] == [names["y"]]
    assert not any("pwned" in step.source for step in plan.passes)


def test_the_operator_table_is_current():
    path = Path(__file__).parents[2] / "docs" / "operators.md"
    assert path.read_text() == table.markdown(), "python -m glconv.onnx.table > docs/operators.md"
