"""The operators that are TensorFlow's under another name."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

from glconv.frontend import tensorflow
from glconv.frontend.registry import Call, Operator
from glconv.graph import Value
from glconv.tflite.operators.registry import OPERATORS

_SAME_WORDS = """
    Abs Add AddN ArgMax ArgMin Atan2 BroadcastArgs BroadcastTo Cast Ceil Cos Cumsum DepthToSpace
    Elu Equal Exp ExpandDims Fill Floor FloorDiv FloorMod Gather GatherNd Greater GreaterEqual
    LeakyRelu Less LessEqual Log LogicalAnd LogicalNot LogicalOr LogSoftmax Maximum Mean Minimum
    MirrorPad Mul Neg NotEqual OneHot Pack Pad Pow Prelu Rank Relu Relu6 Reshape
    ResizeBilinear ResizeNearestNeighbor ReverseV2 Round Rsqrt ScatterNd Select SelectV2 Shape Sign
    Sin Slice SpaceToDepth SparseToDense Split SplitV Sqrt Square SquaredDifference Squeeze
    StridedSlice Sub Sum Tanh Tile Transpose Unpack Where While ZerosLike
"""
_NAMES = {
    **{
        "".join(f"_{c}" if c.isupper() else c for c in name)[1:].upper(): name
        for name in _SAME_WORDS.split()
    },
    "AVERAGE_POOL_2D": "AvgPool",
    "BATCH_TO_SPACE_ND": "BatchToSpaceND",
    "CONCATENATION": "Concat",
    "DENSIFY": "Identity",
    "IF": "If",
    "LOCAL_RESPONSE_NORMALIZATION": "LRN",
    "LOGISTIC": "Sigmoid",
    "MAX_POOL_2D": "MaxPool",
    "NON_MAX_SUPPRESSION_V4": "NonMaxSuppressionV4",
    "NON_MAX_SUPPRESSION_V5": "NonMaxSuppressionV5",
    "PADV2": "PadV2",
    "REDUCE_ALL": "All",
    "REDUCE_ANY": "Any",
    "REDUCE_MAX": "Max",
    "REDUCE_MIN": "Min",
    "REDUCE_PROD": "Prod",
    "SPACE_TO_BATCH_ND": "SpaceToBatchND",
    "STABLEHLO_COMPOSITE": "IdentityN",
    "TOPK_V2": "TopKV2",
}
_DIFFERENCES: dict[str, dict[str, Any]] = {
    "CONCATENATION": {"inputs": (), "static": ()},
    "GATHER": {"inputs": (), "static": ()},
    "STABLEHLO_COMPOSITE": {"note": "its decomposition is compiled"},
}


def _borrowed(name: str, **changes: Any) -> Operator:
    original = tensorflow.OPERATORS[name]

    @functools.wraps(original.convert)
    def convert(call: Call, *operands: Value | None) -> Value | Sequence[Value]:
        call.operator = name
        return original.convert(call, *operands)

    return dataclasses.replace(original, convert=convert, **changes)


OPERATORS.update(
    {own: _borrowed(name, **_DIFFERENCES.get(own, {})) for own, name in _NAMES.items()}
)
