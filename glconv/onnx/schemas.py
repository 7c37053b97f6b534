"""The inputs and attributes of each operator: ONNX's own, and those that onnxruntime adds."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple, cast

import onnx
from onnx import AttributeProto, helper

from glconv.errors import ModelError

RUNTIME_DOMAIN = "com.microsoft."
"""The prefix of the operators that onnxruntime's optimiser and quantiser write."""


class Schema(NamedTuple):
    inputs: tuple[str, ...]
    """The role of each input."""
    types: Mapping[str, int]
    """The type of each attribute."""
    defaults: Mapping[str, Any]

    def check(self, name: str, attribute: AttributeProto, node: object) -> None:
        """Refuse an attribute that the operator lacks, or that has another type."""
        if name not in self.types:
            raise ModelError(
                f"{node} has the attribute {name!r}, but may have {sorted(self.types)}"
            )
        if attribute.type != self.types[name] or attribute.ref_attr_name:
            found, wanted = map(
                AttributeProto.AttributeType.Name, (attribute.type, self.types[name])
            )
            found = "a reference" if attribute.ref_attr_name else found
            raise ModelError(f"the attribute {name!r} of {node} must be {wanted}, but is {found}")


def attribute_value(attribute: AttributeProto) -> Any:
    value = helper.get_attribute_value(attribute)
    return value.decode(errors="replace") if isinstance(value, bytes) else value


_LATEST = 21
_TYPES = {
    int: AttributeProto.INT,
    float: AttributeProto.FLOAT,
    str: AttributeProto.STRING,
    list[int]: AttributeProto.INTS,
    list[float]: AttributeProto.FLOATS,
}
_ATTENTION = {"num_heads": int, "scale": 0.0, "mask_filter_value": -10000.0, "unidirectional": 0}
_BLOCKS = {"K": int, "N": int, "block_size": int}
_EXTENSIONS: dict[str, tuple[str | None, dict[str, Any]]] = {
    "Attention": (
        None,
        {
            **_ATTENTION,
            "qkv_hidden_sizes": list[int],
            "do_rotary": 0,
            "rotary_embedding_dim": 0,
            "past_present_share_buffer": 0,
        },
    ),
    "BiasGelu": (None, {}),
    "DequantizeLinear": ("DequantizeLinear", {}),
    "DynamicQuantizeMatMul": (None, {}),
    "FastGelu": (None, {}),
    "FusedConv": ("Conv", {"activation": "", "activation_params": list[float]}),
    "FusedGemm": (
        "Gemm",
        {"activation": "", **{f"activation_{name}": float for name in ("alpha", "beta", "gamma")}},
    ),
    "FusedMatMul": ("Gemm", {"transBatchA": 0, "transBatchB": 0}),
    "Gelu": (None, {}),
    "MatMulBnb4": (None, {**_BLOCKS, "quant_type": int, "training_mode": 0, "transB": 1}),
    "MatMulNBits": (None, {**_BLOCKS, "bits": 4, "accuracy_level": 0}),
    "MatMulIntegerToFloat": (None, {}),
    "MultiHeadAttention": (None, _ATTENTION),
    "NhwcMaxPool": ("MaxPool", {}),
    "QAttention": (None, {**_ATTENTION, "do_rotary": 0, "past_present_share_buffer": 0}),
    "QGemm": ("Gemm", {}),
    "QLinearAdd": (None, {}),
    "QLinearAveragePool": ("AveragePool", {"channels_last": 0}),
    "QLinearConcat": ("Concat", {}),
    "QLinearConv": ("Conv", {"channels_last": 0}),
    "QLinearGlobalAveragePool": (None, {"channels_last": 0}),
    "QLinearLeakyRelu": ("LeakyRelu", {}),
    "QLinearMul": (None, {}),
    "QLinearSigmoid": (None, {}),
    "QLinearSoftmax": ("Softmax", {"opset": int}),
    "QLinearWhere": (None, {}),
    "QuantizeLinear": ("QuantizeLinear", {}),
    "QuickGelu": (None, {"alpha": 1.702}),
    "SkipLayerNormalization": (None, {"epsilon": 1e-12, "axis": -1}),
    "SkipSimplifiedLayerNormalization": (None, {"epsilon": 1e-12, "axis": -1}),
}
"""Each has the attributes of a standard operator, and then its own: a default, or just a type."""


@functools.cache
def schema_of(operator: str, opset: int) -> Schema | None:
    """None if the opset has no such operator. Outside ONNX, a name starts with its domain."""
    if operator in ("LayerNormalization", "SimplifiedLayerNormalization"):
        # onnxruntime writes these two into the standard domain, whatever the model's opset.
        return _standard("LayerNormalization", _LATEST)
    name = operator.removeprefix(RUNTIME_DOMAIN)
    if name == operator:
        return _standard(operator, opset)
    if name not in _EXTENSIONS:
        return None
    base, own = _EXTENSIONS[name]
    _, types, defaults = (base and _standard(base, _LATEST)) or Schema((), {}, {})
    return Schema(
        (),
        {**types, **{key: _TYPES.get(x) or _TYPES[type(x)] for key, x in own.items()}},
        {**defaults, **{key: x for key, x in own.items() if x not in _TYPES}},
    )


def _standard(operator: str, opset: int) -> Schema | None:
    try:
        schema = onnx.defs.get_schema(operator, min(max(opset, 0), onnx.defs.onnx_opset_version()))
    except onnx.defs.SchemaError:
        return None
    defaults = (attribute.default_value for attribute in schema.attributes.values())
    return Schema(
        tuple(x.name for x in schema.inputs),
        {name: int(cast(int, attribute.type)) for name, attribute in schema.attributes.items()},
        {default.name: attribute_value(default) for default in defaults if default.type},
    )
