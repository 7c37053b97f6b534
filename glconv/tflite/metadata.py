"""Reads a TFLite file's metadata: how its images are normalised, and the names of its classes.

The metadata is a flatbuffer of its own schema, and the label files are in a zip archive at the
file's end. No package has that schema without native code, so its few fields are read by slot.
"""

from __future__ import annotations

import dataclasses
import io
import zipfile
from collections.abc import Sequence

import numpy as np
from flatbuffers.number_types import Float32Flags, Int8Flags
from flatbuffers.table import Table

from glconv.frontend.model_file import ModelFile
from glconv.frontend.networks import TensorInfo
from glconv.frontend.preprocessing import Labels, Numbers, Preprocessing
from glconv.tflite.schema import read_model

_SOURCE = "the file's metadata"
_MOST_LABEL_BYTES = 2**24

# The slots of metadata_schema.fbs, by their tables.
_MODEL_SUBGRAPHS = 3
_SUBGRAPH_INPUTS, _SUBGRAPH_OUTPUTS = 2, 3
_TENSOR_PROCESS_UNITS, _TENSOR_FILES = 4, 6
_UNIT_KIND, _UNIT_OPTIONS = 0, 1
_OPTIONS_MEAN, _OPTIONS_STD = 0, 1
_FILE_NAME, _FILE_KIND = 0, 2

_NORMALISATION = 1
_LABELS_OF_AN_AXIS_OR_OF_VALUES = (2, 3)


def with_metadata(file: ModelFile, data: bytes) -> ModelFile:
    """`file` with what the metadata says of its inputs and outputs."""
    model = read_model(data)
    numbers = [entry.buffer for entry in model.metadata or () if entry.name == b"TFLITE_METADATA"]
    contents = model.buffers[numbers[0]].data if numbers else None
    if contents is None or (metadata := bytes(contents))[4:8] != b"M001":
        return file
    root = Table(metadata, int.from_bytes(metadata[:4], "little"))
    inputs, outputs = list(file.inputs), list(file.outputs)
    for graph in _tables(root, _MODEL_SUBGRAPHS)[:1]:
        for n, tensor in zip(range(len(inputs)), _tables(graph, _SUBGRAPH_INPUTS), strict=False):
            own = _preprocessing(inputs[n], tensor)
            inputs[n] = dataclasses.replace(inputs[n], preprocessing=own)
        for n, tensor in zip(range(len(outputs)), _tables(graph, _SUBGRAPH_OUTPUTS), strict=False):
            outputs[n] = dataclasses.replace(outputs[n], labels=_labels(tensor, data))
    return dataclasses.replace(file, inputs=inputs, outputs=outputs)


def _preprocessing(info: TensorInfo, tensor: Table) -> Preprocessing | None:
    # An input of bytes is normalised and then quantised, which together make its type's range.
    if info.dtype in ("uint8", "int8") or len(info.shape or ()) < 3:
        return None
    for unit in _tables(tensor, _TENSOR_PROCESS_UNITS):
        if _byte(unit, _UNIT_KIND) == _NORMALISATION:
            options = Table(unit.Bytes, unit.Indirect(unit.Pos + _offset(unit, _UNIT_OPTIONS)))
            mean, std = (_colours(options, slot) for slot in (_OPTIONS_MEAN, _OPTIONS_STD))
            if not (mean and std and all(std) and np.isfinite(mean + std).all()):
                raise ValueError(f"its metadata normalises by a mean of {mean} and a std of {std}")
            return Preprocessing(mean=mean, std=std, source=_SOURCE)
    return None


def _labels(tensor: Table, data: bytes) -> Labels | None:
    """Of files in several languages, the first is the default."""
    for entry in _tables(tensor, _TENSOR_FILES):
        if _byte(entry, _FILE_KIND) in _LABELS_OF_AN_AXIS_OR_OF_VALUES:
            name = entry.String(entry.Pos + _offset(entry, _FILE_NAME)).decode()
            try:
                with zipfile.ZipFile(io.BytesIO(data)) as archive, archive.open(name) as packed:
                    text = packed.read(_MOST_LABEL_BYTES).decode("utf-8-sig", "replace")
            except (zipfile.BadZipFile, KeyError):  # tools that rewrite a model drop its archive
                return None
            return Labels(tuple(text.rstrip().splitlines()), f"{name} in the file")
    return None


def _offset(table: Table, slot: int) -> int:
    """Where a field lies in its table, or 0 if it is left out."""
    return int(table.Offset(4 + 2 * slot))


def _byte(table: Table, slot: int) -> int:
    return int(table.GetSlot(4 + 2 * slot, 0, Int8Flags))


def _tables(table: Table, slot: int) -> Sequence[Table]:
    if not (offset := _offset(table, slot)):
        return []
    places = range(start := table.Vector(offset), start + 4 * table.VectorLen(offset), 4)
    if places.stop > len(table.Bytes):
        raise ValueError("a list in its metadata reaches past the end")
    return [Table(table.Bytes, table.Indirect(place)) for place in places]


def _colours(table: Table, slot: int) -> Numbers:
    """The metadata counts colours from 0 to 255."""
    offset = _offset(table, slot)
    values = table.GetVectorAsNumpy(Float32Flags, offset).tolist() if offset else []
    return tuple(value / 255 for value in values)
