"""Reads a ModelProto, and says what a file is if it is not one."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from pathlib import Path

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError  # type: ignore[import-untyped,unused-ignore]

from glconv.errors import ModelError
from glconv.frontend.files import FileContents, FileSource, format_of, read_file
from glconv.graph.graph import check_nodes

Source = FileSource | FileContents | onnx.ModelProto


def read(source: Source) -> tuple[onnx.ModelProto, Path | None]:
    """The model with its local functions inlined, and its path if it has one."""
    path = None
    if isinstance(source, onnx.ModelProto):
        model = _complete(source, "the ModelProto")
    else:
        file = read_file(source)
        model, path = _parse(file), file.path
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


def _parse(file: FileContents) -> onnx.ModelProto:
    what = file.name
    if format_of(file) != "onnx":
        raise ModelError(f"{what} is a model of another format: give it to glconv.compile")
    try:
        return _complete(onnx.load_model_from_string(file.data), what)
    except DecodeError as error:
        raise ModelError(
            f"{what} is truncated or damaged, or is no ONNX model ({file.size:,} bytes)"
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
