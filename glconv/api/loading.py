"""Picks the front end for a model file."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any

from glconv import hub
from glconv.frontend.files import FileContents, FileSource, format_of, read_file
from glconv.frontend.networks import Network

Loader = Callable[[Any, Sequence[str] | None], Network]


def is_model_proto(source: object) -> bool:
    """By name, so that asking does not import onnx."""
    return type(source).__name__ == "ModelProto"


def is_module(source: object) -> bool:
    """Whoever has a PyTorch module has imported torch."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(source, torch.nn.Module)


def front_end_of(source: FileSource | FileContents) -> Loader:
    """The function that loads this file. A front end is imported only if it is needed."""
    kind = format_of(read_file(source))
    if kind == "tfjs":
        from glconv import tfjs  # noqa: PLC0415

        return tfjs.load
    if kind == "tflite":
        from glconv import tflite  # noqa: PLC0415

        return tflite.load
    return _onnx()


def _onnx() -> Loader:
    from glconv import onnx  # noqa: PLC0415

    return onnx.load


def load_network(source: Any, outputs: Sequence[str] | None = None, shapes: Any = None) -> Network:
    """Load a path, a hub's name, bytes or an ONNX ModelProto.

    `outputs` cuts it at the tensors of these names. `shapes` are for a model that torch must trace.
    """
    if hub.is_repository(source):
        return hub.load(source, outputs, shapes, load_network)
    if is_model_proto(source):
        return _onnx()(source, outputs)
    contents = read_file(source)
    return front_end_of(contents)(contents, outputs)
