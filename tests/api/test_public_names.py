"""Released names stay. To add one, add it here."""

import inspect

import glconv

OPS = [
    "abs",
    "adaptive_avg_pool2d",
    "add",
    "affine_grid",
    "amax",
    "amin",
    "argmax",
    "atan2",
    "avg_pool2d",
    "batch_norm",
    "clamp",
    "col2im",
    "concat",
    "conv1d",
    "conv2d",
    "conv2d_grad_filter",
    "conv2d_grad_input",
    "conv3d",
    "conv_transpose2d",
    "cos",
    "depthwise_conv2d",
    "divide",
    "elu",
    "equal",
    "exp",
    "flatten",
    "floor",
    "gather",
    "gelu",
    "greater",
    "greater_equal",
    "grid_sample",
    "hard_swish",
    "im2col",
    "index_select",
    "interpolate",
    "leaky_relu",
    "less",
    "less_equal",
    "linear",
    "log",
    "log_softmax",
    "logical_and",
    "logical_not",
    "logical_or",
    "matmul",
    "max_pool2d",
    "maximum",
    "mean",
    "minimum",
    "multiply",
    "nms",
    "pad",
    "pow",
    "prelu",
    "relu",
    "relu6",
    "reshape",
    "roi_align",
    "sigmoid",
    "silu",
    "sin",
    "softmax",
    "sqrt",
    "squeeze",
    "stack",
    "subtract",
    "sum",
    "tanh",
    "topk",
    "transpose",
    "unsqueeze",
    "where",
]
OTHERS = [
    "ArgumentError",
    "ArgumentTypeError",
    "Device",
    "DeviceError",
    "Error",
    "Layout",
    "LimitError",
    "MissingExtraError",
    "ModelError",
    "UnsupportedError",
    "WEBGPU",
    "WebGpuProfile",
    "Model",
    "PROFILES",
    "Plan",
    "PrecisionError",
    "Profile",
    "Report",
    "ShaderError",
    "Tensor",
    "Tuning",
    "compile",
    "kernel",
    "reference",
    "tensor",
    "testing",
]
MEMBERS = {
    glconv.Model: "compare device export get_inputs get_outputs plan run to",
    glconv.Tensor: "device layout numpy reshape shape texels transpose",
    glconv.Device: "close finish renderer stats",
    glconv.Report: "first_divergence max_error ok",
    glconv.Layout: "locate pack unpack",
    glconv.Profile: "derive load",
    glconv.Tuning: "load save",
    glconv.testing: "Implementation assert_matches_reference compare conv_grid validate_shaders",
}


def test_the_names():
    assert sorted(glconv.__all__) == sorted(OPS + OTHERS)
    assert {*glconv.PROFILES} >= {"webgl2", "webgl1", "webgl2-mobile", "webgl1-mobile"}
    assert "webgl2-mobile-f32" in glconv.PROFILES
    for owner, names in MEMBERS.items():
        assert [name for name in names.split() if not hasattr(owner, name)] == []


def test_every_op_takes_a_device_and_has_a_twin():
    assert sorted(glconv.ops.OPS) == OPS
    for name in OPS:
        *parameters, last = inspect.signature(getattr(glconv, name)).parameters
        assert last == "device"
        assert parameters == list(inspect.signature(getattr(glconv.reference, name)).parameters)
        assert getattr(glconv, name).__doc__


def test_the_arguments_of_a_convolution():
    parameters = inspect.signature(glconv.conv2d).parameters.values()
    positional = [p.name for p in parameters if p.kind is not p.KEYWORD_ONLY]
    assert positional == ["x", "weight", "bias", "stride", "padding", "dilation", "groups"]
    options = "stride padding dilation groups data_format filter_format add_to activation"
    assert {*options.split(), "prelu_weight", "algorithm", "chunk"} < {p.name for p in parameters}


def test_every_error_is_a_glconv_error():
    errors = [getattr(glconv, name) for name in OTHERS if name.endswith("Error")]
    assert all(issubclass(error, glconv.Error) for error in errors)
