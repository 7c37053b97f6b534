"""Each operator of graph models on its own, against TensorFlow.js."""

import numpy as np
import pytest

from glconv.frontend.tensorflow import OPERATORS
from tests.frontend.engines import assert_same, in_float64, on_device
from tests.support import normal
from tests.tfjs import engine
from tests.tfjs.models import Builder
from tests.tflite.models import Fed
from tests.tflite.test_operators import (
    DIVISORS,
    IMAGE,
    OTHER_TRUTHS,
    PADS,
    POSITIVE,
    ROW,
    TRUTHS,
    WHOLE,
    X,
)

SINES = Fed(np.sin(X.array))
SPECIAL = Fed(np.array([0, -1, np.inf, -np.inf, np.nan], "f4"))
VOLUME = Fed(normal(1, 4, 5, 6, 3))
SAME = {"padding": "SAME", "strides": [1, 2, 3, 1], "dilations": [1, 1, 1, 1]}
VALID = {"padding": "VALID", "strides": [1, 1, 1, 1], "dilations": [1, 2, 3, 1]}
CROPS = Fed([[0.0, 0, 1, 1], [0.8, -0.2, 0.1, 0.7], [0.3, 0.4, 1.3, 0.6]])
OUTSIDE = {"extrapolation_value": -3.0}
WARPS = [[0.9, 0.15, -2.71, -0.1, 1.1, 0.63, 0.004, -0.01], [2, 0, -11.5, 0, -1, 2.5, 0, 0]]
SAME_3D = {"padding": "SAME", "strides": [1, 2, 1, 2, 1], "data_format": "NDHWC"}


def case(name, *inputs, outputs=1, **attributes):
    return pytest.param(name, inputs, outputs, attributes, id=name)


def each(names, *inputs, **attributes):
    return [case(name, *inputs, **attributes) for name in names.split()]


def fused(name, x, weights, channels, activation, **attributes):
    operands = [normal(channels), normal(channels, seed=1)][: 1 + (activation == "Prelu")]
    steps = {"fused_ops": ["BiasAdd", activation], "num_args": len(operands)}
    return case(name, x, weights, *operands, **steps, **attributes)


CASES = [
    *each("Abs Atan Ceil Cos Cosh Elu Erf Exp Expm1 Floor LogSoftmax Neg Reciprocal Relu Relu6", X),
    *each("Round Selu Sigmoid Sign Sin Sinh Softmax Softplus Square Tanh", X),
    *each("Identity OnesLike Rank Shape Size Snapshot StopGradient ZerosLike", X),
    *each("Acos Asin Tan", SINES),
    *each("Log Log1p Rsqrt Sqrt", POSITIVE),
    *each("IsFinite IsInf IsNan", SPECIAL),
    *each("Add AddV2 Atan2 BiasAdd Div FloorMod Maximum Minimum Mul Prelu RealDiv", X, ROW),
    *each("SquaredDifference Sub", X, ROW),
    *each("Div DivNoNan FloorDiv FloorMod Mod Mul RealDiv", WHOLE, DIVISORS),
    *each("Equal Greater GreaterEqual Less LessEqual NotEqual", WHOLE, DIVISORS),
    *each("LogicalAnd LogicalOr", TRUTHS, OTHER_TRUTHS),
    *each("Select SelectV2", TRUTHS, X, POSITIVE),
    case("LogicalNot", TRUTHS),
    case("Mul", WHOLE, 0.5),
    case("Mod", X, ROW),
    case("AddN", X, POSITIVE, X),
    case("DivNoNan", X, Fed([1.0, 0.0, -2.0, 0.0, 3.0])),
    case("Pow", POSITIVE, ROW),
    case("ClipByValue", X, -1.0, 2.0),
    case("LeakyRelu", X, alpha=0.3),
    case("Cast", X, DstT="DT_INT64"),
    case("IdentityN", X, WHOLE, outputs=2),
    case("EnsureShape", X, [2, 3, 5]),
    case("Conv2D", IMAGE, normal(3, 2, 3, 5), **SAME),
    case("Conv2D", IMAGE, normal(3, 2, 3, 5), **VALID),
    case(
        "Conv2D",
        IMAGE,
        normal(3, 2, 3, 5),
        **SAME | {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 2, 1, 0, 3, 0, 0]},
    ),
    case("Conv3D", VOLUME, normal(2, 3, 2, 3, 5), dilations=[1] * 5, **SAME_3D),
    *each("DepthwiseConv2d DepthwiseConv2dNative", IMAGE, normal(2, 3, 3, 2), **VALID),
    *(
        fused("_FusedConv2D", IMAGE, normal(3, 2, 3, 5), 5, step, leakyrelu_alpha=0.1, **SAME)
        for step in ("Elu", "LeakyRelu", "Prelu", "Relu6", "Sigmoid")
    ),
    fused("FusedDepthwiseConv2dNative", IMAGE, normal(3, 3, 3, 1), 3, "Prelu", **VALID),
    fused("_FusedMatMul", Fed(normal(2, 5)), normal(3, 5), 3, "Relu", transpose_b=True),
    case("Conv2DBackpropInput", [2, 13, 27, 5], normal(3, 4, 5, 3), IMAGE, **SAME),
    *each("AvgPool MaxPool", IMAGE, ksize=[1, 3, 2, 1], **SAME),
    *each("AvgPool3D MaxPool3D", VOLUME, ksize=[1, 3, 2, 2, 1], **SAME_3D),
    case("MatMul", Fed(normal(5, 2)), normal(5, 3), transpose_a=True),
    *each("BatchMatMul BatchMatMulV2", X, POSITIVE, adj_y=True),
    case("Einsum", X, POSITIVE, equation="bik,bjk->ijb"),
    *each(
        "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3",
        IMAGE,
        *(normal(3, seed=seed) for seed in range(3)),
        np.abs(normal(3)),
        epsilon=0.01,
    ),
    case("LRN", IMAGE, depth_radius=1, alpha=0.3),
    *each("Max Mean Min Prod Sum", X, [0, -1], keep_dims=True),
    *each("All Any", TRUTHS, [1]),
    case("EuclideanNorm", X, [1]),
    *each("ArgMax ArgMin", X, 1, output_type="DT_INT64"),
    case("Cumsum", X, 1, exclusive=False, reverse=True),
    case("TopKV2", X, 2, sorted=True, outputs=2),
    *each("ResizeBilinear ResizeNearestNeighbor", IMAGE, [14, 5], half_pixel_centers=True),
    *each("ResizeBilinear ResizeNearestNeighbor", IMAGE, [4, 17], align_corners=True),
    *(
        case("CropAndResize", IMAGE, CROPS, Fed([1, 0, 1]), size, method=method, **OUTSIDE)
        for size, method in (([4, 5], "bilinear"), ([1, 3], "bilinear"), ([5, 4], "nearest"))
    ),
    *(
        case(
            "ImageProjectiveTransformV3", Fed(IMAGE.array[:1]), Fed([warp]), [8, 11], 0.5, **options
        )
        for warp, interpolation in zip(WARPS, ("BILINEAR", "NEAREST"), strict=True)
        for mode in ("CONSTANT", "NEAREST", "REFLECT", "WRAP")
        for options in [{"interpolation": interpolation, "fill_mode": mode}]
    ),
    case("DepthToSpace", Fed(normal(2, 3, 2, 12)), block_size=2, data_format="NHWC"),
    case("SpaceToBatchND", IMAGE, [2, 3], [[1, 0], [1, 2]]),
    case("BatchToSpaceND", Fed(normal(12, 2, 3, 3)), [2, 3], [[1, 0], [1, 2]]),
    case("Reshape", X, [5, -1]),
    case("Squeeze", Fed(normal(1, 3, 1)), squeeze_dims=[-1]),
    case("ExpandDims", X, -2),
    case("Transpose", X, [2, 0, 1]),
    case("BroadcastTo", ROW, [2, 3, 5]),
    case("Concat", 1, X, POSITIVE),
    case("ConcatV2", X, POSITIVE, X, -1, N=3),
    case("Pack", X, POSITIVE, axis=1),
    case("Unpack", X, axis=1, outputs=3),
    case("Split", 2, IMAGE, num_split=3, outputs=3),
    case("SplitV", X, [3, 2], 2, outputs=2),
    case("Tile", X, [1, 2, 3]),
    case("ReverseV2", X, [0, 2]),
    case("Slice", X, [0, 1, 2], [-1, 1, 3]),
    case("StridedSlice", IMAGE, [0, -1], [0, 0], [1, 1], ellipsis_mask=1, shrink_axis_mask=2),
    case("StridedSlice", X, [0, 0, 1], [1, 0, 0], [1, 1, 2], new_axis_mask=2, end_mask=4),
    case("Pad", X, PADS),
    case("PadV2", X, PADS, -1.5),
    case("MirrorPad", X, PADS, mode="SYMMETRIC"),
    case("Gather", X, Fed([1, 1, 0])),
    case("GatherV2", X, Fed([[4, 0], [1, 1]]), 2, batch_dims=1),
    case("GatherNd", X, Fed([[1, 2], [0, 0]])),
    case("ScatterNd", Fed([[1], [3], [1]]), Fed(normal(3, 5)), [4, 5]),
    case("TensorScatterUpdate", X, [[1, 2], [0, 0]], Fed(normal(2, 5))),
    case("SparseToDense", [[0, 1], [2, 3]], [3, 5], Fed([1.0, 2.0]), 0.5),
    case("OneHot", Fed([[0, 2], [-1, 1]]), 3, 2.0, -1.0, T="DT_FLOAT"),
    case("Fill", [2, 3], Fed(1.5), T="DT_FLOAT"),
    case("Range", 7, -2, -3, Tidx="DT_INT32"),
    case("LinSpace", 1.0, 2.0, 4),
    case("BroadcastArgs", [2, 1], [3]),
]
TESTED_ELSEWHERE = ("If", "NonMaxSuppression", "TensorArray", "TensorList", "Where", "While")
UNTESTABLE = {"PlaceholderWithDefault", "SpaceToDepth"}
"""TensorFlow.js takes the first for an input, and lacks the second. TFLite's tests cover that."""


@pytest.mark.parametrize(("name", "inputs", "outputs", "attributes"), CASES)
def test_an_operator_matches_tensorflow_js(name, inputs, outputs, attributes, tmp_path, device):
    m = Builder()
    y = m.op(name, inputs, **attributes)
    for position in range(outputs):
        m.op("Identity", [f"{y}:{position}"])
    path = m.save(tmp_path)
    expected = engine.run(path, m.feeds)
    assert_same(in_float64(path, m.feeds), expected, 1e-5)
    assert_same(on_device(path, m.feeds, device), expected, 1e-4)


def test_each_image_of_a_batch_takes_its_own_warp(tmp_path, target_device):
    """TensorFlow.js's CPU kernel stops after the first image, so shifts are the oracle."""
    m, shifts = Builder(), Fed([[1.0, 0, 2, 0, 1, 0, 0, 0], [1, 0, 0, 0, 1, 3, 0, 0]])
    m.op("ImageProjectiveTransformV3", [IMAGE, shifts, [4, 7], 0.0], interpolation="BILINEAR")
    (y,) = on_device(m.save(tmp_path), m.feeds, target_device).arrays
    np.testing.assert_allclose(y, [IMAGE.array[0, :4, 2:], IMAGE.array[1, 3:, :7]], atol=1e-5)


def test_every_operator_is_tested():
    here = {name for name in OPERATORS if not name.startswith(TESTED_ELSEWHERE)}
    assert here - {item.id for item in CASES} == UNTESTABLE
