"""Loads an ONNX model as a network."""

from __future__ import annotations

from collections.abc import Sequence

from glconv.frontend.imported import ImportedNetwork
from glconv.frontend.model_file import ModelFile
from glconv.frontend.networks import Network
from glconv.onnx.folding import OnnxEvaluator
from glconv.onnx.operators import OPERATORS
from glconv.onnx.parsing import Parsed, describe
from glconv.onnx.reading import Source, read


def load(source: Source, outputs: Sequence[str] | None = None) -> Network:
    """Read an ONNX model from a path, bytes or a ModelProto, and check that glconv supports it.

    `outputs` cuts the model at the tensors of these names.
    """
    model, path = read(source)
    parsed = Parsed(model, path)
    # A cut may leave out an output of a type that `describe` refuses.
    kept = [y for y in model.graph.output if not isinstance(outputs, Sequence) or y.name in outputs]
    file = ModelFile(
        parsed.nodes,
        parsed.constants,
        # Older files list their weights among the inputs too.
        [describe(x) for x in model.graph.input if x.name not in parsed.constants],
        [describe(y) for y in kept],
    )
    return ImportedNetwork(file, OPERATORS, outputs, OnnxEvaluator())
