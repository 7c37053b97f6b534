"""The table of TensorFlow's operators, and the options that several of them read."""

from __future__ import annotations

from typing import Any

import numpy as np

from glconv.arrays import Shape
from glconv.frontend.registry import Call, OperatorTable
from glconv.ops.arguments import DataFormat, axis_of

OPERATORS = OperatorTable()
operator = OPERATORS.declare


def number(call: Call, name: str, default: Any = None) -> Any:
    """An option that is one number, whether it is an attribute or a static input."""
    return np.asarray(call[name] if default is None else call.get(name, default)).item()


def axis(call: Call, shape: Shape, default: int | None = None) -> int:
    return axis_of("axis", number(call, "axis", default), shape)


def pairs(call: Call, name: str) -> list[tuple[int, int]]:
    """An option that has a (before, after) pair for each axis."""
    values = call.ints(name)
    return list(zip(values[::2], values[1::2], strict=True))


def data_format(call: Call) -> DataFormat:
    return DataFormat(call.get("data_format") or "NHWC")


def index_type(call: Call) -> np.dtype[Any]:
    """The type of a result that holds sizes or positions."""
    dtype: np.dtype[Any] = np.dtype(call.get("output_type", "int32"))
    return dtype
