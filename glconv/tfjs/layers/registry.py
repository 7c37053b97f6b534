"""The table of layers. A layer's `inputs` are its one tensor and then its weights, by name."""

from __future__ import annotations

from glconv.frontend.registry import Call, OperatorTable
from glconv.graph import Value
from glconv.ops.arguments import DataFormat

LAYERS = OperatorTable()
layer = LAYERS.declare


def data_format(call: Call) -> DataFormat:
    return DataFormat("NCHW" if call.get("data_format") == "channels_first" else "NHWC")


def image_axes(call: Call, x: Value) -> range:
    return range(1, x.ndim - 1) if data_format(call).channels_last else range(2, x.ndim)
