"""The float64 reference, against onnxruntime: everything else is judged by it."""

import numpy as np
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper

from glconv import reference
from tests.strategies import convolutions, geometries
from tests.support import assert_close, normal


def onnx_op(operator, *inputs, **attributes):
    feeds = {f"in{i}": x for i, x in enumerate(inputs)}
    infos = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in feeds.items()
    ]
    node = helper.make_node(operator, feeds, ["y"], **attributes)
    output = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    graph = helper.make_graph([node], "one", infos, [output])
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 20)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(None, feeds)[0]


def attributes(options):
    before, after = zip(*options["padding"], strict=True)
    named = {"strides": options["stride"], "dilations": options["dilation"], "pads": before + after}
    return named | ({"group": options["groups"]} if "groups" in options else {})


@pytest.mark.parametrize("rank", [1, 2, 3])
@settings(max_examples=40)
@given(data=st.data())
def test_convolution(rank, data):
    x, weight, options = data.draw(convolutions(rank))
    bias = normal(len(weight))
    ours = getattr(reference, f"conv{rank}d")(x, weight, bias, **options)
    assert ours.dtype == np.float64
    assert_close(onnx_op("Conv", x, weight, bias, **attributes(options)), ours, 1e-5)


@pytest.mark.parametrize(
    ("padding", "mode"), [("same", "SAME_UPPER"), ("same_lower", "SAME_LOWER")]
)
@pytest.mark.parametrize("stride", [1, 2, 3])
def test_same_padding(padding, mode, stride):
    x, weight = normal(1, 3, 8, 11), normal(2, 3, 4, 3)
    theirs = onnx_op("Conv", x, weight, auto_pad=mode, strides=[stride] * 2)
    assert_close(theirs, reference.conv2d(x, weight, padding=padding, stride=stride), 1e-5)


@settings(max_examples=40)
@given(convolutions())
def test_transposed_convolution(case):
    x, weight, options = case
    y = normal(*reference.conv2d(x, weight, **options).shape)
    extra = [stride - 1 for stride in options["stride"]]
    theirs = onnx_op("ConvTranspose", y, weight, output_padding=extra, **attributes(options))
    assert_close(
        theirs, reference.conv_transpose2d(y, weight, output_padding=extra, **options), 1e-5
    )


@settings(max_examples=30)
@given(geometries())
def test_col2im(geometry):
    image, kernel, options = geometry
    columns = normal(*reference.im2col(normal(2, 3, *image), kernel, **options).shape)
    theirs = onnx_op("Col2Im", columns, np.int64(image), np.int64(kernel), **attributes(options))
    assert_close(theirs, reference.col2im(columns, image, kernel, **options), 1e-5)


@pytest.mark.parametrize("ceil_mode", [False, True])
def test_pools(ceil_mode):
    x = normal(2, 3, 10, 13)
    ours = {"stride": (2, 3), "padding": 1, "ceil_mode": ceil_mode}
    theirs = {"kernel_shape": [3, 4], "strides": [2, 3], "pads": [1] * 4, "ceil_mode": ceil_mode}
    assert_close(onnx_op("MaxPool", x, **theirs), reference.max_pool2d(x, (3, 4), **ours), 0)
    for counted in (False, True):
        average = reference.avg_pool2d(x, (3, 4), count_include_pad=counted, **ours)
        assert_close(onnx_op("AveragePool", x, count_include_pad=counted, **theirs), average, 1e-6)


@pytest.mark.parametrize(
    ("name", "operator", "others"),
    [
        ("relu", "Relu", ()),
        ("relu6", "Clip", (0, 6)),
        ("leaky_relu", "LeakyRelu", ()),
        ("elu", "Elu", ()),
        ("sigmoid", "Sigmoid", ()),
        ("tanh", "Tanh", ()),
        ("hard_swish", "HardSwish", ()),
        ("gelu", "Gelu", ()),
        ("softmax", "Softmax", ()),
        ("log_softmax", "LogSoftmax", ()),
    ],
)
def test_activations(name, operator, others):
    x = 4 * normal(5, 33)
    theirs = onnx_op(operator, x, *(np.array(value, np.float32) for value in others))
    assert_close(theirs, getattr(reference, name)(x), 1e-6)


def test_silu_prelu_batch_norm_and_linear():
    x, slopes = normal(2, 3, 4, 5), normal(3)
    assert_close(x * onnx_op("Sigmoid", x), reference.silu(x), 1e-6)
    assert_close(onnx_op("PRelu", x, slopes.reshape(3, 1, 1)), reference.prelu(x, slopes), 1e-6)
    mean, var, scale, bias = (abs(normal(3, seed=seed)) for seed in range(4))
    theirs = onnx_op("BatchNormalization", x, scale, bias, mean, var)
    assert_close(theirs, reference.batch_norm(x, mean, var, scale, bias), 1e-6)
    rows, weight = normal(4, 7), normal(3, 7)
    assert_close(
        onnx_op("Gemm", rows, weight, bias, transB=1), reference.linear(rows, weight, bias)
    )


def test_formats_and_the_epilogue_mean_what_they_say():
    x, weight, bias, slopes = normal(2, 6, 5, 7), normal(4, 3, 2, 3), normal(4), normal(4, 4, 5)
    y = onnx_op("Conv", x, weight, bias, group=2)
    residual = normal(*y.shape)
    wanted = np.where(y + residual < 0, (y + residual) * slopes, y + residual)
    for filter_format, filters in {
        "OIHW": weight,
        "HWIO": weight.transpose(2, 3, 1, 0),
        "GOIHW": weight.reshape(2, 2, 3, 2, 3),
    }.items():
        ours = reference.conv2d(
            x.transpose(0, 2, 3, 1),
            filters,
            bias,
            groups=2,
            data_format="NHWC",
            filter_format=filter_format,
            add_to=residual.transpose(0, 2, 3, 1),
            activation="prelu",
            prelu_weight=slopes.transpose(1, 2, 0),
        )
        assert_close(ours.transpose(0, 3, 1, 2), wanted, 1e-6)


@settings(max_examples=30)
@given(convolutions())
def test_im2col_times_the_filter_is_the_convolution(case):
    x, weight, options = case
    groups, y = (
        options.pop("groups"),
        reference.conv2d(x, weight, **options, groups=len(x[0]) // len(weight[0])),
    )
    columns = reference.im2col(x, weight.shape[2:], **options).reshape(
        len(x), groups, weight[0].size, -1
    )
    assert_close((weight.reshape(groups, -1, weight[0].size) @ columns).reshape(y.shape), y, 1e-12)
