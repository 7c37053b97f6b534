"""Picks the front end for a model file."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glconv import tfjs
from glconv.frontend.files import FileContents, format_of, read_file
from glconv.frontend.networks import Network


def is_model_proto(source: object) -> bool:
    """By name, so that asking does not import onnx."""
    return type(source).__name__ == "ModelProto"


def load_network(source: Any, outputs: Sequence[str] | None = None) -> Network:
    """Load a path, bytes or an ONNX ModelProto. `outputs` cuts it at the tensors of these names."""
    if not is_model_proto(source):
        source = read_file(source)
    kind = format_of(source) if isinstance(source, FileContents) else "onnx"
    if kind == "tfjs":
        return tfjs.load(source, outputs)
    if kind == "tflite":
        from glconv import tflite  # noqa: PLC0415 - it needs an extra

        return tflite.load(source, outputs)
    from glconv import onnx  # noqa: PLC0415 - it needs an extra

    return onnx.load(source, outputs)
