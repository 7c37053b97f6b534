"""Loads an ONNX model as a network."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Sequence

from glconv.errors import UnsupportedError
from glconv.frontend.imported import ImportedNetwork
from glconv.frontend.model_file import ModelFile
from glconv.frontend.networks import Network, TensorInfo
from glconv.onnx.folding import OnnxEvaluator
from glconv.onnx.operators import OPERATORS
from glconv.onnx.parsing import Parsed, check_distinct, describe, text
from glconv.onnx.reading import Source, read
from glconv.onnx.schemas import RUNTIME_DOMAIN


def load(source: Source, outputs: Sequence[str] | None = None) -> Network:
    """Read an ONNX model from a path, bytes or a ModelProto, and check that glconv supports it.

    `outputs` cuts the model at the tensors of these names.
    """
    model, path = read(source)
    parsed = Parsed(model, path)
    if any(node.operator.startswith(RUNTIME_DOMAIN + "nchwc.") for node in parsed.nodes):
        raise UnsupportedError(
            "onnxruntime has rearranged this model's weights for one processor: use the original "
            "file, or save it with graph_optimization_level ORT_ENABLE_EXTENDED or lower"
        )
    declared = {text(y.name): y for y in model.graph.output}
    if outputs is None:
        check_distinct((text(y.name) for y in model.graph.output), "outputs")
    # A cut may leave out an output of a type that `describe` refuses.
    kept = [
        y for name, y in declared.items() if not isinstance(outputs, Sequence) or name in outputs
    ]
    inputs, defaults = [], []
    for x in model.graph.input:
        if text(x.name) not in parsed.constants:
            inputs.append(_with_scale(describe(x), parsed))
        else:
            with contextlib.suppress(UnsupportedError):  # no array could be fed in its place
                defaults.append(describe(x))
    results = [_with_scale(describe(y), parsed) for y in kept]
    file = ModelFile(parsed.nodes, parsed.constants, inputs, results, defaults)
    return ImportedNetwork(file, OPERATORS, outputs, OnnxEvaluator())


def _with_scale(info: TensorInfo, parsed: Parsed) -> TensorInfo:
    """ONNX states a port's scale only in the node that quantises or dequantises it."""
    for node in parsed.nodes:
        operator = node.operator.rpartition(".")[2]
        ends = {"QuantizeLinear": node.outputs, "DequantizeLinear": node.inputs}.get(operator, [])
        if ends[:1] != [info.name] or "int" not in info.dtype:
            continue
        given = [parsed.constants.get(name) for name in node.inputs[1:3] if name]
        numbers = [float(x.item()) for x in given if x is not None and x.size == 1]
        if numbers and len(numbers) == len(given) and numbers[0] > 0:
            return dataclasses.replace(info, scale=numbers[0], zero_point=int(sum(numbers[1:])))
    return info
