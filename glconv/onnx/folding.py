"""Computes the nodes whose inputs are all known while compiling."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from glconv.arrays import Array
from glconv.graph import Graph, Value, build
from glconv.onnx.errors import UnsupportedError
from glconv.onnx.parsing import Node
from glconv.reference import interpreter


def fold_value(value: Value, dtype: np.dtype[Any]) -> Array:
    """What a converter built on constants, in the type that ONNX gives it."""
    array = build.array_of(value)
    if array is None:
        *_, (_, array) = interpreter.evaluate(Graph([], {"": value}), {})
    with np.errstate(all="ignore"):
        return np.asarray(array, dtype)


def fold_node(node: Node, inputs: Mapping[str, Array]) -> list[Array]:
    """By ONNX's own evaluator, which has every operator and keeps large integers exact."""
    from onnx.reference import ReferenceEvaluator  # noqa: PLC0415 - slow to import, seldom needed

    attributes = {
        name: numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
        for name, value in node.attributes.items()
    }
    outputs = [f"output {i}" for i in range(len(node.outputs))]
    proto = helper.make_node(node.operator, node.inputs, outputs, **attributes)
    try:
        results = ReferenceEvaluator(proto, opsets={"": node.opset}).run(None, dict(inputs))
    except (RuntimeError, ImportError) as error:
        raise UnsupportedError(f"its constant value cannot be computed: {error}") from error
    if any(isinstance(result, list) for result in results):
        raise UnsupportedError("sequences of tensors are not supported")
    return [np.asarray(result) for result in results]
