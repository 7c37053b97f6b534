"""Reads the attributes of a graph model's nodes, which are protocol buffers written as JSON."""

from __future__ import annotations

import base64
from typing import Any

_FLOATS = ("DT_FLOAT", "DT_HALF", "DT_DOUBLE", "DT_BFLOAT16")
_INTEGERS = ("DT_INT8", "DT_INT16", "DT_INT32", "DT_INT64", "DT_UINT8", "DT_UINT16")
_NUMBERED = {1: "float32", 2: "float32", 10: "bool", **dict.fromkeys((3, 4, 5, 6, 9), "int32")}


def dtype_of(code: str | int) -> str:
    """TensorFlow.js takes every float as float32, and every whole number as int32."""
    if isinstance(code, int):
        return _NUMBERED.get(code, "object")
    if code in _FLOATS or code in _INTEGERS:
        return "float32" if code in _FLOATS else "int32"
    return "bool" if code == "DT_BOOL" else "object"


def shape_of(shape: dict[str, Any] | None) -> list[int | str | None] | None:
    if shape is None or shape.get("unknownRank"):
        return None
    sizes = (int(dimension.get("size", 0)) for dimension in shape.get("dim", ()))
    return [None if size < 0 else size for size in sizes]


def _text(value: str | list[int]) -> str:
    data = base64.b64decode(value) if isinstance(value, str) else bytes(list(value))
    return data.decode(errors="replace")


_READERS: dict[str, Any] = {
    "b": bool,
    "f": float,
    "func": lambda function: function["name"],
    "i": int,
    "s": _text,
    "shape": shape_of,
    "type": dtype_of,
}


def read_attributes(attributes: dict[str, Any]) -> dict[str, Any]:
    """Leaves out the kinds that no operator needs."""
    values: dict[str, Any] = {}
    for name, attribute in attributes.items():
        for kind, value in attribute.items():
            if kind == "list":
                kinds = [key for key in value if key in _READERS]
                values[name] = [_READERS[key](item) for key in kinds for item in value[key]]
            elif kind in _READERS:
                values[name] = _READERS[kind](value)
    return values
