"""Reads the type, the shape and the values of a tensor in a TFLite file."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import numpy as np

from glconv.arrays import Array, Shape
from glconv.errors import UnsupportedError
from glconv.frontend.networks import TensorInfo
from glconv.limits import check_shape
from glconv.tflite.schema import name_in, schema

_STORED_AS = {"INT4": "int8", "BFLOAT16": "float32"}
_TYPES = ("BOOL", "FLOAT16", "FLOAT32", "FLOAT64", "INT8", "INT16", "INT32", "INT64")
_UNSIGNED_TYPES = ("UINT8", "UINT16", "UINT32", "UINT64")


def type_name(tensor: Any) -> str:
    return name_in(schema.TensorType, tensor.type)


def dtype_of(tensor: Any) -> np.dtype[Any] | None:
    """None for strings, complex numbers, resources and the like."""
    name = type_name(tensor)
    if name in _TYPES or name in _UNSIGNED_TYPES or name in _STORED_AS:
        return np.dtype(_STORED_AS.get(name, name.lower()))
    return None


def listed(vector: Any) -> list[Any]:
    """A vector of the schema, which is None if the file leaves it out."""
    return [] if vector is None else np.asarray(vector).tolist()


def shape_of(tensor: Any) -> Shape:
    return tuple(listed(tensor.shape))


def describe(tensor: Any, name: str) -> TensorInfo:
    """An input or an output of the model."""
    if (dtype := dtype_of(tensor)) is None:
        raise UnsupportedError(
            f"{name!r} is of {type_name(tensor).lower()}, but inputs and outputs must be tensors "
            "of floats, integers or booleans"
        )
    sizes = listed(tensor.shapeSignature) or shape_of(tensor)
    info = TensorInfo(name, [None if size < 0 else size for size in sizes], dtype.name)
    steps = tensor.quantization
    scales = listed(steps.scale) if steps and dtype.kind in "iu" else []
    if len(scales) != 1 or not scales[0] > 0:
        return info
    return dataclasses.replace(info, scale=scales[0], zero_point=[*listed(steps.zeroPoint), 0][0])


def values_of(tensor: Any, name: str, data: Array) -> Array:
    """A constant tensor, from the bytes of its buffer."""
    check_shape(shape := shape_of(tensor), f"tensor {name!r}")
    if type_name(tensor) == "INT4":
        signed = data.view(np.int8)
        values = np.stack([signed << 4 >> 4, signed >> 4], axis=1).ravel()[: math.prod(shape)]
    elif type_name(tensor) == "BFLOAT16":
        values = (data.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    else:
        values = np.require(data.view(np.dtype(dtype_of(tensor))), requirements="A")
    return values.reshape(shape) if tensor.sparsity is None else _dense(values, tensor)


def _dense(values: Array, tensor: Any) -> Array:
    """The values are the leaves of a tree that has a level for each axis and each block's axis."""
    sparsity, shape = tensor.sparsity, shape_of(tensor)
    order, count = listed(sparsity.traversalOrder), 1
    coordinates: dict[int, Array] = {}
    # Each branch of the tree has a value or a segment, so a sound file's size bounds their number.
    segments = [level.arraySegments for level in sparsity.dimMetadata if level.arraySegments]
    most = max([values.size, *(len(own.values) for own in segments)])
    for axis, level in zip(order, sparsity.dimMetadata, strict=True):
        if name_in(schema.DimensionType, level.format) == "DENSE":
            if count * level.denseSize > most:
                raise ValueError("a sparse tensor has fewer values than positions")
            children = np.full(count, level.denseSize)
            own = np.tile(np.arange(level.denseSize), count)
        else:
            children = np.diff(np.array(listed(level.arraySegments.values), np.int64))
            own = np.array(listed(level.arrayIndices.values), np.int64)
            if children.size != count or children.sum() != own.size:
                raise ValueError("a sparse tensor's segments do not fit its indices")
        coordinates = {a: np.repeat(column, children) for a, column in coordinates.items()}
        coordinates[axis], count = own, own.size
    for inner, axis in enumerate(listed(sparsity.blockMap), start=len(shape)):
        block = sparsity.dimMetadata[order.index(inner)].denseSize
        coordinates[axis] = coordinates[axis] * block + coordinates[inner]
    dense = np.zeros(shape, values.dtype)
    dense[tuple(coordinates[axis] for axis in range(len(shape)))] = values
    return dense
