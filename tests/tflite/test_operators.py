"""Each operator on its own, against LiteRT."""

import numpy as np
import pytest

from glconv.tflite.operators import OPERATORS
from tests.frontend.engines import assert_same, in_float64, on_device
from tests.support import normal
from tests.tflite import engine
from tests.tflite.models import (
    ACTIVATIONS,
    VALID,
    Builder,
    Fed,
    conv_options,
    options,
    pool_options,
)

IMAGE, X, ROW = Fed(normal(2, 7, 9, 3)), Fed(normal(2, 3, 5) * 3), Fed(normal(5))
POSITIVE = Fed(np.abs(X.array) + 0.1)
WHOLE, DIVISORS = Fed(np.rint(X.array * 4).astype("i4")), Fed([3, -2, 1, 7, -5])
TRUTHS, OTHER_TRUTHS = Fed(X.array > 0), Fed(normal(2, 3, 5, seed=1) > 0)
BOXES = Fed(np.float32([[0, 0, 4, 4], [4, 5, 1, 0], [6, 6, 8, 9], [0, 1, 4, 4], [5, 6, 8, 9]]))
PADS = [[0, 0], [1, 2], [3, 0]]
RELU6 = {"fusedActivationFunction": ACTIVATIONS.RELU6}
DILATED = {"dilationHFactor": 2, "dilationWFactor": 3}
RESIZES = [{}, {"alignCorners": True}, {"halfPixelCenters": True}]
BOTH = RESIZES[1] | RESIZES[2]


def case(name, *inputs, table=None, dtype="f4"):
    return pytest.param(name, inputs, table, dtype, id=name)


def each(names, *inputs, **others):
    return [case(name, *inputs, **others) for name in names.split()]


def sliced(begin, end, strides, **masks):
    return case("STRIDED_SLICE", IMAGE, begin, end, strides, table=options("StridedSlice", **masks))


CASES = [
    *each("ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOGISTIC LOG_SOFTMAX NEG RELU RELU6", X),
    *each("RELU_0_TO_1 RELU_N1_TO_1 ROUND SIGN SIN SQUARE TANH ZEROS_LIKE", X),
    *each("LOG RSQRT SQRT", POSITIVE),
    *each("DIV FLOOR_DIV FLOOR_MOD MAXIMUM MINIMUM MUL PRELU SQUARED_DIFFERENCE SUB", X, ROW),
    *each("DIV FLOOR_DIV FLOOR_MOD", WHOLE, DIVISORS, dtype="i4"),
    *each("EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL NOT_EQUAL", WHOLE, DIVISORS, dtype="?"),
    *each("LOGICAL_AND LOGICAL_OR", TRUTHS, OTHER_TRUTHS, dtype="?"),
    case("LOGICAL_NOT", TRUTHS, dtype="?"),
    case("ADD", X, ROW, table=options("Add", **RELU6)),
    case("ADD_N", X, POSITIVE, X),
    case("ATAN2", X, Fed(normal(2, 3, 5, seed=1))),
    case("POW", POSITIVE, ROW),
    case("CAST", X, dtype="i4"),
    case("GELU", X, table=options("Gelu", approximate=True)),
    case("GELU", X, table=options("Gelu")),
    case("LEAKY_RELU", X, table=options("LeakyRelu", alpha=0.3)),
    case("SOFTMAX", X, table=options("Softmax", beta=0.5)),
    case("L2_NORMALIZATION", X, table=options("L2Norm")),
    case(
        "LOCAL_RESPONSE_NORMALIZATION",
        IMAGE,
        table=options("LocalResponseNormalization", radius=1, bias=2.0, alpha=0.3, beta=0.75),
    ),
    case("SELECT", Fed([True, False]), X, POSITIVE),
    case("SELECT_V2", TRUTHS, X, ROW),
    case(
        "CONV_2D", IMAGE, normal(5, 3, 2, 3), normal(5), table=conv_options(stride=(2, 3), **RELU6)
    ),
    case("CONV_2D", IMAGE, normal(6, 3, 3, 1), normal(6), table=conv_options(**DILATED)),
    case(
        "CONV_3D",
        Fed(normal(1, 4, 5, 6, 3)),
        normal(2, 3, 2, 3, 5),
        normal(5),
        table=conv_options("Conv3D", (1, 2), strideD=2),
    ),
    case(
        "DEPTHWISE_CONV_2D",
        IMAGE,
        normal(1, 2, 3, 6),
        normal(6),
        table=conv_options("DepthwiseConv2D", padding=VALID, depthMultiplier=2, **DILATED),
    ),
    *(
        case("TRANSPOSE_CONV", [2, *size, 5], normal(5, 3, 4, 3), IMAGE, normal(5), table=table)
        for size, table in [
            ((13, 27), conv_options("TransposeConv", (2, 3), **RELU6)),
            ((16, 12), conv_options("TransposeConv", (2, 1), VALID)),
        ]
    ),
    *each("AVERAGE_POOL_2D L2_POOL_2D MAX_POOL_2D", IMAGE, table=pool_options((3, 2), (2, 2))),
    case("AVERAGE_POOL_2D", IMAGE, table=pool_options((7, 9), (1, 1), VALID)),
    case("FULLY_CONNECTED", X, normal(6, 15), normal(6), table=options("FullyConnected", **RELU6)),
    case("FULLY_CONNECTED", X, normal(6, 5), None, table=options("FullyConnected", keepNumDims=1)),
    case("BATCH_MATMUL", X, Fed(normal(6, 3)), table=options("BatchMatMul", adjX=1, adjY=1)),
    *each("MEAN REDUCE_MAX REDUCE_MIN REDUCE_PROD SUM", X, [0, -1], table=options("Reducer")),
    *each("REDUCE_ALL REDUCE_ANY", TRUTHS, [1], table=options("Reducer", keepDims=1), dtype="?"),
    case("ARG_MAX", X, 1, table=options("ArgMax", outputType=4), dtype="i8"),
    case("ARG_MIN", X, [-1], table=options("ArgMin", outputType=2), dtype="i4"),
    case("CUMSUM", X, 2, table=options("Cumsum", exclusive=True, reverse=True)),
    case("TOPK_V2", X, 3, dtype="f4 i4"),
    *(
        case(name, IMAGE, size, table=options(kind, **fields))
        for name, kind in [
            ("RESIZE_BILINEAR", "ResizeBilinear"),
            ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"),
        ]
        for fields, size in zip(RESIZES, [[21, 6], [13, 5], [4, 15]], strict=True)
    ),
    *(
        case("RESIZE_NEAREST_NEIGHBOR", IMAGE, size, table=options("ResizeNearestNeighbor", **BOTH))
        for size in ([8, 12], [1, 4])
    ),
    case("DEPTH_TO_SPACE", Fed(normal(2, 3, 2, 12)), table=options("DepthToSpace", blockSize=2)),
    case("SPACE_TO_DEPTH", Fed(normal(2, 6, 4, 3)), table=options("SpaceToDepth", blockSize=2)),
    case("SPACE_TO_BATCH_ND", IMAGE, [2, 3], [[1, 0], [1, 2]]),
    case("BATCH_TO_SPACE_ND", Fed(normal(12, 2, 3, 3)), [2, 3], [[1, 0], [1, 2]]),
    case("RESHAPE", X, [5, -1]),
    case("RESHAPE", X, table=options("Reshape", newShape=[-1, 3])),
    case("SQUEEZE", Fed(normal(1, 3, 1)), table=options("Squeeze", squeezeDims=[-1])),
    case("SQUEEZE", Fed(normal(1, 3, 1)), table=options("Squeeze")),
    case("EXPAND_DIMS", X, -2),
    case("TRANSPOSE", X, [2, 0, 1]),
    case("BROADCAST_TO", ROW, [2, 3, 5]),
    case("CONCATENATION", X, Fed(normal(2, 2, 5)), table=options("Concatenation", axis=-2)),
    case("PACK", X, POSITIVE, table=options("Pack", valuesCount=2, axis=-1)),
    case("UNPACK", X, table=options("Unpack", num=3, axis=1), dtype="f4 f4 f4"),
    case("SPLIT", 2, IMAGE, table=options("Split", numSplits=3), dtype="f4 f4 f4"),
    case("SPLIT_V", X, [-1, 2], 2, table=options("SplitV", numSplits=2), dtype="f4 f4"),
    case("TILE", X, [1, 2, 3]),
    case("REVERSE_V2", X, [1]),
    case("SLICE", X, [0, 1, 2], [-1, 1, 3]),
    sliced([1, -2, 0, 2], [2, 1, 99, 3], [1, -2, 3, 1], shrinkAxisMask=8),
    sliced([0, 0, 3], [0, 0, 0], [1, 1, -1], ellipsisMask=1, newAxisMask=2, beginMask=4, endMask=4),
    sliced([0, -3, -2, 1], [1, 3, -4, 2], [1, 1, -1, 1], offset=True, beginMask=8),
    case("PAD", X, PADS),
    case("PADV2", X, PADS, -1.5),
    *(case("MIRROR_PAD", X, PADS, table=options("MirrorPad", mode=mode)) for mode in (0, 1)),
    case("GATHER", X, Fed([[4, 0], [1, 1]]), table=options("Gather", axis=2)),
    case(
        "GATHER", IMAGE, Fed([[[4], [0]], [[1], [8]]]), table=options("Gather", axis=2, batchDims=1)
    ),
    case("GATHER_ND", X, Fed([[1, 2], [0, 0]])),
    case("SCATTER_ND", Fed([[1], [3], [1]]), Fed(normal(3, 5)), [4, 5]),
    case(
        "SPARSE_TO_DENSE",
        [[0, 1], [2, 3]],
        [3, 5],
        Fed([1.0, 2.0]),
        0.5,
        table=options("SparseToDense"),
    ),
    case("ONE_HOT", Fed([[0, 2], [-1, 1]]), 3, 2.0, -1.0, table=options("OneHot", axis=1)),
    case("WHERE", TRUTHS, dtype="i8"),
    case("NON_MAX_SUPPRESSION_V4", BOXES, ROW, 4, 0.3, -1.0, dtype="i4 i4"),
    case("NON_MAX_SUPPRESSION_V5", BOXES, ROW, 7, 0.3, -1.0, 0.0, dtype="i4 f4 i4"),
    case("SHAPE", X, table=options("Shape", outType=2), dtype="i4"),
    case("RANK", X, dtype="i4"),
    case("FILL", [2, 3], Fed(1.5)),
    case("RANGE", 7, -2, -3, dtype="i4"),
    case("RANGE", 0.0, 1.0, 0.01),
    case("RANGE", 900.0, 0.0, -0.3),
    case("BROADCAST_ARGS", [2, 1], [3], dtype="i4"),
]
TESTED_IN_NETWORKS = {"DENSIFY", "DEQUANTIZE", "IF", "QUANTIZE", "STABLEHLO_COMPOSITE", "WHILE"}


@pytest.mark.parametrize(("name", "inputs", "table", "dtype"), CASES)
def test_an_operator_matches_litert(name, inputs, table, dtype, device):
    builder = Builder()
    if name in ("DIV", "MUL", "SUB"):
        table = options(name.title())
    model = builder.finish(builder.op(name, inputs, table, dtype))
    expected = engine.run(model, builder.feeds, plain=True)
    assert_same(in_float64(model, builder.feeds), expected, 1e-5)
    assert_same(on_device(model, builder.feeds, device), expected, 1e-4)


def test_every_builtin_operator_is_tested():
    builtin = {name for name in OPERATORS if name.isupper()}
    assert builtin - {item.id for item in CASES} == TESTED_IN_NETWORKS
