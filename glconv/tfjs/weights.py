"""Reads the weights of a TensorFlow.js model from its shards."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from glconv.arrays import Array
from glconv.errors import ModelError
from glconv.frontend.files import FileContents, reading
from glconv.frontend.model_file import Node
from glconv.frontend.registry import Call, OperatorTable
from glconv.graph import Value
from glconv.graph.build import apply
from glconv.limits import check_shape

_STORED_TYPES = ("bool", "complex64", "float16", "float32", "int32", "uint8", "uint16")

WEIGHT_OPERATORS = OperatorTable()


@WEIGHT_OPERATORS.declare("quantised weights")
def _dequantise(call: Call, steps: Value) -> Value:
    call.dtype = np.dtype(call["dtype"])
    real = steps * call["scale"] + call["min"]
    return apply("floor", real + 0.5) if call.is_integer else real


@dataclass
class Weights:
    """Each weight is a constant, or the result of a node if it is quantised or holds no numbers."""

    names: list[str] = field(default_factory=list)
    constants: dict[str, Array] = field(default_factory=dict)
    nodes: list[Node] = field(default_factory=list)

    @staticmethod
    def tensor(name: str) -> str:
        """The name of a weight's tensor, which differs from that of any node."""
        return f"{name}:weights"


def read_weights(manifest: Sequence[dict[str, Any]], model: FileContents) -> Weights:
    weights = Weights()
    names = Counter(os.path.normpath(name) for group in manifest for name in group["paths"])
    if repeated := [name for name, count in names.items() if count > 1]:
        raise ValueError(f"it lists the weights file {repeated[0]!r} twice")
    for group in manifest:
        shards, entries = {name: _shard(name, model) for name in group["paths"]}, group["weights"]
        sizes = {name: file.stat().st_size for name, file in shards.items()}
        # Without strings, the manifest tells the size before anything is read.
        has_strings = any(entry["dtype"] == "string" for entry in entries)
        data = _read(shards) if has_strings else b""
        starts = [0]
        for entry in entries:
            starts.append(starts[-1] + _size_of(entry, data, starts[-1]))
        if starts[-1] != sum(sizes.values()):
            raise ModelError(_mismatch(sizes, starts[-1], model))
        data = data or _read(shards)
        for entry, start in zip(entries, starts, strict=False):
            _add(weights, entry, data, start)
    return weights


def _read(shards: dict[str, Path]) -> bytes:
    parts = []
    for name, file in shards.items():
        with reading(f"the weights file {name!r}"):
            parts.append(file.read_bytes())
    return b"".join(parts)


def _shard(name: str, model: FileContents) -> Path:
    if model.path is None:
        raise ModelError(
            f"the model has weights in {name!r}: give it by its path, "
            "so that they can be found beside it"
        )
    folder = model.path.parent
    if not (file := folder / name).is_file():
        raise ModelError(
            f"the weights file {name!r} is missing: it must lie beside the model, "
            f"in {folder.absolute()}"
        )
    # An export publishes the weights, so a model must not be able to name any file as its own.
    # Download caches link the model and its shards into one folder, which is as good.
    homes: list[Path] = [folder.resolve(), model.path.resolve().parent]
    if not any(file.resolve().is_relative_to(home) for home in homes):
        raise ModelError(
            f"the weights file {name!r} lies outside the model's folder: copy it there"
        )
    return file


def _stored_type(entry: dict[str, Any]) -> np.dtype[Any]:
    name = (entry.get("quantization") or entry)["dtype"]
    if name not in _STORED_TYPES:
        raise ModelError(f"the weights {entry['name']!r} have the unknown type {name!r}")
    return np.dtype(str(name))


def _size_of(entry: dict[str, Any], data: bytes, start: int) -> int:
    """The bytes that a weight takes. A string comes after its length."""
    check_shape(tuple(entry["shape"]), f"the weight {entry['name']!r}")
    count = math.prod(entry["shape"])
    if entry["dtype"] != "string":
        return int(count * _stored_type(entry).itemsize)
    end = start
    for _ in range(min(count, len(data) // 4 + 1)):
        end += 4 + int.from_bytes(data[end : end + 4], "little")
    return end - start


def _mismatch(sizes: dict[str, int], needed: int, model: FileContents) -> str:
    """A converter fills each shard but the last to one size, which shows the one that is off."""
    full, total = max(sizes.values(), default=0), sum(sizes.values())
    short = [name for name in list(sizes)[:-1] if sizes[name] < full]
    if len(sizes) == 2 and not short and needed - full > full:
        short = list(sizes)[:1]
    suspects = (short or list(sizes)[-1:]) if total < needed else list(sizes)
    return (
        f"the weights file {' or '.join(map(repr, suspects))} is "
        f"{'truncated' if total < needed else 'too long'} or belongs to another model: "
        f"{model.name} lists {needed:,} bytes of weights, but finds {total:,}. Download it again"
    )


def _add(weights: Weights, entry: dict[str, Any], data: bytes, start: int) -> None:
    weights.names.append(entry["name"])
    name, dtype = weights.tensor(entry["name"]), entry["dtype"]
    if dtype in ("string", "complex64"):
        weights.nodes.append(Node(f"a {dtype} constant", name, [], [name], roles=None))
        return
    stored = np.frombuffer(data, _stored_type(entry), math.prod(entry["shape"]), start)
    stored = np.require(stored, requirements="A").reshape(entry["shape"])
    if stored.dtype.kind != "u":
        weights.constants[name] = stored.astype(dtype, copy=False)
        return
    weights.constants[f"{name}/steps"] = stored
    attributes = {
        "dtype": dtype,
        **{key: float(entry["quantization"][key]) for key in ("scale", "min")},
    }
    weights.nodes.append(Node("quantised weights", name, [f"{name}/steps"], [name], attributes))
