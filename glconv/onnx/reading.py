"""Reads a ModelProto, and says what a file is if it is not one."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable
from pathlib import Path

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError  # type: ignore[import-untyped,unused-ignore]

from glconv.errors import ModelError
from glconv.graph.graph import check_nodes

Source = str | bytes | os.PathLike[str] | onnx.ModelProto

_CHECKPOINT = "a PyTorch checkpoint: export the network with torch.onnx.export"
_SIGNATURES = {
    b"version https://git-lfs": "a Git LFS pointer: fetch the real file with `git lfs pull`",
    b"PK\x03\x04": f"a zip archive, such as {_CHECKPOINT}",
    b"\x80": f"a pickle, such as {_CHECKPOINT}",
    b"\x1f\x8b": "a gzip archive: unpack it first",
    b"<": "HTML or other text, as a failed download leaves",
}


def read(source: Source) -> tuple[onnx.ModelProto, Path | None]:
    """The model with its local functions inlined, and its path if it has one."""
    path = None
    if isinstance(source, onnx.ModelProto):
        model = _complete(source, "the ModelProto")
    elif isinstance(source, bytes):
        model = _parse(source, "the data")
    else:
        try:
            data = Path(source).read_bytes()
        except (OSError, ValueError) as error:
            raise ModelError(f"cannot read the model: {error}") from error
        model, path = _parse(data, os.fspath(source)), Path(source)
    if model.functions:
        try:
            check_nodes(_count_inlined(model))
        except RecursionError:
            raise ModelError("the model's local functions call themselves") from None
        try:
            model = onnx.inliner.inline_local_functions(model, convert_version=True)
        except (RuntimeError, ValueError, onnx.checker.ValidationError) as error:
            raise ModelError(f"cannot inline the model's local functions: {error}") from error
    return model, path


def _parse(data: bytes, what: str) -> onnx.ModelProto:
    if not data:
        raise ModelError(f"{what} is empty")
    for signature, kind in _SIGNATURES.items():
        if data.startswith(signature):
            raise ModelError(f"{what} is no ONNX model, but {kind}")
    try:
        return _complete(onnx.load_model_from_string(data), what)
    except DecodeError as error:
        raise ModelError(
            f"{what} is truncated or damaged, or is no ONNX model ({len(data):,} bytes)"
        ) from error


def _complete(model: onnx.ModelProto, what: str) -> onnx.ModelProto:
    # A file that is cut between two fields still parses. The opsets follow the graph.
    if not model.graph.output or not model.opset_import:
        lack = "opset" if model.graph.output else "graph with outputs"
        raise ModelError(f"{what} has no {lack}: it is truncated, or is no ONNX model")
    return model


def _count_inlined(model: onnx.ModelProto) -> int:
    """Nested functions multiply, so a small file can stand for very many nodes."""
    bodies = {(function.domain, function.name): function.node for function in model.functions}

    @functools.cache
    def of_call(key: tuple[str, str]) -> int:
        return count(bodies[key]) if key in bodies else 1

    def count(nodes: Iterable[onnx.NodeProto]) -> int:
        return sum(
            of_call((node.domain, node.op_type)) + sum(count(a.g.node) for a in node.attribute)
            for node in nodes
        )

    check_nodes(len(model.graph.node))
    return count(model.graph.node)
