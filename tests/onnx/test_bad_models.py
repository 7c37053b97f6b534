import io
import pickle
import zipfile

import numpy as np
import onnx
import pytest
from onnx import helper

import glconv
from glconv.errors import ArgumentError, ArgumentTypeError, LimitError
from glconv.limits import MAX_NODES
from glconv.onnx import ModelError, UnsupportedError
from tests.onnx.models import parse
from tests.support import normal


def convolution():
    text = "main (float[N,3,H,W] x) => (y) { y = Conv(x, w) }"
    return parse(text, w=normal(16, 3, 3, 3))


def checkpoint():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps({}))
    return data.getvalue()


FILES = {
    "is empty": b"",
    "truncated": convolution().SerializeToString()[:900],
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    "zip archive, such as a PyTorch checkpoint": checkpoint(),
    "pickle, such as a PyTorch checkpoint": pickle.dumps({}, 2),
    "HTML": b"<!DOCTYPE html><title>404</title>",
}


@pytest.mark.parametrize("cause", FILES)
def test_a_file_that_is_no_model_is_named(cause, tmp_path):
    (path := tmp_path / "net.onnx").write_bytes(FILES[cause])
    with pytest.raises(ModelError, match=f"net.onnx.*{cause}"):
        glconv.compile(path)


def test_a_file_cut_anywhere_is_refused():
    data = convolution().SerializeToString()
    for size in range(1, len(data)):
        with pytest.raises(ModelError):
            glconv.compile(data[:size])


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"No such file.*absent\.onnx"):
        glconv.compile(tmp_path / "absent.onnx")


def test_external_weights_that_cannot_be_read_are_named(tmp_path):
    path, weights = tmp_path / "net.onnx", tmp_path / "net.data"
    onnx.save(convolution(), path, save_as_external_data=True, location=weights.name)
    with pytest.raises(ModelError, match=r"'net\.data'.*by its path"):
        glconv.compile(path.read_bytes())
    weights.write_bytes(weights.read_bytes()[:100])
    with pytest.raises(ModelError, match=r"'net\.data'.*truncated"):
        glconv.compile(path)
    weights.unlink()
    with pytest.raises(ModelError, match=r"'net\.data' is missing"):
        glconv.compile(path)


def test_external_weights_outside_the_folder_are_not_read(tmp_path):
    (folder := tmp_path / "model").mkdir()
    onnx.save(convolution(), folder / "net.onnx", save_as_external_data=True, location="net.data")
    (folder / "net.data").symlink_to((folder / "net.data").rename(tmp_path / "private"))
    with pytest.raises(ModelError, match=r"cannot read tensor 'w'.*'net\.data'"):
        glconv.compile(folder / "net.onnx")


def test_one_error_lists_all_unsupported_nodes():
    model = parse("""main (float[1,4,4,4] x) => (a, b, c, i, r, n) {
        [first] a = Det(x)  [second] b = Det(x)  c = com.example.Magic(x)
        p, i = MaxPool<kernel_shape = [2,2]>(x)  unused = Acos(x)
        m = ReduceMax(x)  s = Cast<to = 7>(m)  r = Reshape(x, s)  n = RandomNormal<shape = [2]>()
    }""")
    with pytest.raises(UnsupportedError) as raised:
        glconv.compile(model)
    title, *lines = (line.strip() for line in str(raised.value).splitlines())
    assert "6 of the model's nodes" in title
    assert "'first'" in lines[0] and "'second'" in lines[0] and lines[0].startswith("Det (2)")
    assert lines[1:] == [
        "MaxPool with its Indices output (1): 'p'",
        "RandomNormal (1): 'n'",
        "Reshape with a shape that depends on the data (1): 'r'",
        "com.example.Magic (1): 'c'",
        "To compile the part before them, cut the model with --outputs or outputs=['s']",
    ]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = Add(x, nowhere)", "'nowhere', which nothing in the model gives"),
        ("a = Neg(y) y = Add(x, a)", "cycle"),
        ("y = Add(x, three)", r"Add node 'y'.*\(2, 4\) and \(3,\) do not broadcast"),
        ("y = Conv(x, three)", "Conv node 'y'.*kernel"),
        ("y = Softmax<axis = 5>(x)", "Softmax node 'y'.*no axis"),
        ("y = Gather(x, sizes)", "index 5 is outside"),
        ("y = Reshape(x, sizes)", r"cannot reshape \(2, 4\) to \(5, 5\)"),
        ("y = DepthToSpace<blocksize = 2>(x)", r"DepthToSpace node 'y' is not valid.*\(2, 4\)"),
    ],
)
def test_a_faulty_node_is_named(body, message):
    model = parse(f"main (float[2,4] x) => (y) {{ {body} }}", three=normal(3), sizes=[5, 5])
    with pytest.raises(glconv.Error, match=message):
        glconv.compile(model)


@pytest.mark.parametrize(
    ("feed", "error", "message"),
    [
        ({"image": normal(1, 3, 8, 8)}, ArgumentError, r"\['x'\].*\['image'\]"),
        ({"x": normal(1, 8, 8, 3)}, ArgumentError, r"\(N, 3, H, W\), not \(1, 8, 8, 3\)"),
        ({"x": normal(1, 3, 2, 2)}, ArgumentError, "Conv node 'y'.*larger than the padded input"),
        ({"x": np.full((1, 3, 8, 8), "a")}, ArgumentTypeError, "real numbers"),
    ],
)
def test_a_wrong_feed_is_named(feed, error, message):
    with pytest.raises(error, match=message):
        glconv.compile(convolution()).run(None, feed)


def test_whole_numbers_are_never_rounded(device):
    small = glconv.compile(parse("main (uint8[1] x) => (y) { y = Add(x, x) }"), device=device)
    with pytest.raises(ArgumentTypeError, match="takes uint8, not float64"):
        small([0.5])
    with pytest.raises(ArgumentTypeError, match=r"takes uint8.* 300"):
        small([300])
    large = glconv.compile(parse("main (int64[1] x) => (y) { y = Mul(x, x) }"), device=device)
    with pytest.raises(LimitError, match=r"input 'x'.*16,777,215"):
        large([2**24 + 1])
    with pytest.raises(LimitError, match=r"output 'y'.*16,777,215"):
        large([4097])


def test_named_sizes_must_agree():
    model = glconv.compile(parse("main (float[N,2] a, float[N,2] b) => (y) { y = Add(a, b) }"))
    with pytest.raises(ArgumentError, match="'N' is 1 in input 'a', but 3 in input 'b'"):
        model(normal(1, 2), normal(3, 2))


@pytest.mark.parametrize(
    "body",
    [
        "y = Expand(x, huge)",
        "y = Tile(x, huge)",
        "p = Concat<axis = 0>(huge, huge) y = Pad(x, p)",
        'y = Resize(x, "", "", huge)',
        "y = ConstantOfShape(huge)",
        "n = ReduceMax<keepdims = 0>(huge) y = Range(one, n, one)",
    ],
)
def test_a_huge_tensor_is_refused_before_it_is_made(body):
    model = parse(f"main (float[1,1] x) => (y) {{ {body} }}", huge=[2**40] * 2, one=1)
    with pytest.raises(LimitError, match="too large"):
        glconv.compile(model)


def test_too_many_nodes_are_refused_before_any_is_read():
    model = convolution()
    model.graph.node.extend([onnx.NodeProto()] * MAX_NODES)
    with pytest.raises(LimitError, match="more than 50,000 nodes"):
        glconv.onnx.load(model)


def test_functions_that_stand_for_too_many_nodes_are_refused_before_inlining():
    model = parse("main (float[1] x) => (y) { y = local.F40(x) }")
    model.opset_import.append(helper.make_opsetid("local", 1))
    for depth in range(41):
        inner = {"op_type": f"F{depth - 1}", "domain": "local"} if depth else {"op_type": "Neg"}
        nodes = [helper.make_node(inputs=[a], outputs=[b], **inner) for a, b in ("xt", "ty")]
        function = helper.make_function("local", f"F{depth}", "x", "y", nodes, model.opset_import)
        model.functions.append(function)
    with pytest.raises(LimitError, match="more than 50,000 nodes"):
        glconv.compile(model)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(float[2] x, float[2] x) => (y) { y = Neg(x) }", "2 inputs named 'x'"),
        ("(float[2] x) => (y, y) { y = Neg(x) }", "2 outputs named 'y'"),
        ("(float[2] x) => (y) { y = Neg(x) y = Abs(x) }", "2 tensors named 'y'"),
        ("(float[2] x) => (y) { x = Neg(y) y = Abs(x) }", "2 tensors named 'x'"),
        ("(float[2] x) => (y) <float w = {1}> { w = Neg(x) y = Abs(w) }", "2 tensors named 'w'"),
        ("(float[2] x) => (y) <float w = {1}, float w = {2}> { y = Add(x, w) }", "2 initializers"),
        ("(float[2] x) => (y) { y = Elu<alpha = 1.0, alpha = 2.0>(x) }", "2 attributes of Elu"),
        ('(float[2] x) => (y) { y = Elu<alpha = "big">(x) }', "'alpha'.*FLOAT, but is STRING"),
        ("(float[2] x) => (y) { y = Softmax<axis = 0.5>(x) }", "'axis'.*INT, but is FLOAT"),
        ("(float[2] x) => (y) { y = Transpose<perm = 0>(x) }", "'perm'.*INTS, but is INT"),
        ('(float[2] x) => (y) { y = Constant<value = "one">() }', "'value'.*TENSOR, but is STRING"),
        ("(float[2] x) => (y) { y = Elu<slope = 2.0>(x) }", r"'slope', but may have \['alpha'\]"),
        ("(float[2] x) => (y) { y = com.microsoft.QuickGelu<alpha = 2>(x) }", "FLOAT, but is INT"),
        ("(float[2] x) => (y) { y = Neg(x, x) }", "Neg node 'y' is not valid"),
        ("(float[2] x) => (y, z) { y, z = Neg(x) }", "Neg node 'y' is not valid"),
    ],
)
def test_a_malformed_graph_is_named(text, message):
    with pytest.raises(ModelError, match=message):
        glconv.compile(parse("main " + text))


def with_latin_text(text):
    return parse(text).SerializeToString().replace(b"QQ", b"\xe9\xff")


@pytest.mark.parametrize("operator", ["QQ", "QQ.Neg", "com.microsoft.QQ"])
def test_an_operator_name_that_is_not_utf8_is_shown(operator):
    with pytest.raises(UnsupportedError, match=r"\\xe9\\xff"):
        glconv.compile(with_latin_text(f"main (float[2] x) => (y) {{ y = {operator}(x) }}"))


def test_tensor_names_need_not_be_utf8(device):
    data = with_latin_text("""main (float[nQQ] xQQ) => (yQQ) <float wQQ = {2}> {
        [nodeQQ] tQQ = Mul(xQQ, wQQ)  yQQ = Neg(tQQ)
    }""")
    model = glconv.compile(data, device=device)
    assert model.run([r"y\xe9\xff"], {r"x\xe9\xff": np.float32([1, 2])})[0].tolist() == [-2, -4]
