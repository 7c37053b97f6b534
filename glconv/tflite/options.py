"""Reads the options of a TFLite operator as the attributes that TensorFlow gives it."""

from __future__ import annotations

import re
import struct
from typing import Any

from flatbuffers import flexbuffers

from glconv.tflite.schema import name_in, schema
from glconv.tflite.tensors import listed

_RENAMED = {
    "new_shape": "shape",
    "num_splits": "num_split",
    "radius": "depth_radius",
    "fused_activation_function": "activation",
}
_ENUMERATIONS = {
    "activation": schema.ActivationFunctionType,
    "mode": schema.MirrorPadMode,
    "padding": schema.Padding,
    "weights_format": schema.FullyConnectedOptionsWeightsFormat,
}
_FOR_EACH_AXIS = {
    "strides": ("stride_d", "stride_h", "stride_w"),
    "dilations": ("dilation_d_factor", "dilation_h_factor", "dilation_w_factor"),
    "ksize": ("filter_height", "filter_width"),
}
_WITH_FLEXBUFFERS = (
    "Landmarks2TransformMatrix",
    "TFLite_Detection_PostProcess",
    "TransformTensorBilinear",
)
_WINDOW_FIELDS = ("padding", "stride_w", "stride_h", "filter_width", "filter_height")
_MEDIAPIPE_FIELDS = {
    "Convolution2DTransposeBias": _WINDOW_FIELDS[:3],
    "MaxPoolingWithArgmax2D": (*_WINDOW_FIELDS, "activation"),
    "MaxUnpooling2D": _WINDOW_FIELDS,
}
"""MediaPipe's custom operators hold a C structure, which starts with these 32-bit fields."""


def builtin_attributes(operator: Any) -> dict[str, Any]:
    options = operator.builtinOptions or operator.builtinOptions2
    attributes = {}
    for field, value in options.as_dict().items() if options else ():
        name = re.sub("[A-Z]", r"_\g<0>", field).lower()
        name = _RENAMED.get(name, name)
        if name in _ENUMERATIONS:
            value = name_in(_ENUMERATIONS[name], value)
        attributes[name] = listed(value) if name in ("shape", "squeeze_dims") else value
    return _with_windows(attributes)


def custom_attributes(operator: Any, name: str) -> dict[str, Any]:
    data = bytes(listed(operator.customOptions))
    if name in _WITH_FLEXBUFFERS:
        return dict(flexbuffers.Loads(data))
    if (fields := _MEDIAPIPE_FIELDS.get(name)) is None:
        return {}
    values = struct.unpack_from(f"<{len(fields)}i", data)
    attributes: dict[str, Any] = dict(zip(fields, values, strict=True))
    attributes["padding"] = {1: "SAME", 2: "VALID"}[attributes["padding"]]
    if "activation" in attributes:  # MediaPipe applies only those that clip
        clips = {1: "RELU", 2: "RELU_N1_TO_1", 3: "RELU6"}
        attributes["activation"] = clips.get(attributes["activation"], "NONE")
    return _with_windows(attributes)


def _with_windows(attributes: dict[str, Any]) -> dict[str, Any]:
    for name, fields in _FOR_EACH_AXIS.items():
        if sizes := [attributes.pop(field) for field in fields if field in attributes]:
            attributes[name] = [1, *sizes, 1]
    return attributes
