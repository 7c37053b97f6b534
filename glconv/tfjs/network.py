"""Loads a TensorFlow.js graph model or layers model as a network."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Sequence
from typing import Any

from glconv.frontend import tensorflow
from glconv.frontend.files import KERAS, WEIGHTS_MANIFEST, FileContents, FileSource, read_file
from glconv.frontend.imported import ImportedNetwork
from glconv.frontend.model_file import ModelFile
from glconv.frontend.networks import Network
from glconv.frontend.registry import OperatorTable
from glconv.tfjs import graph_model, layers, layers_model
from glconv.tfjs.weights import WEIGHT_OPERATORS, read_weights


def load(source: FileSource | FileContents, outputs: Sequence[str] | None = None) -> Network:
    """Read a model from its .json file and the shards beside it, and check that glconv supports it.

    `outputs` cuts the model at the tensors of these names.
    """
    contents = read_file(source)
    try:
        description = json.loads(contents.data)
    except (ValueError, RecursionError) as error:
        raise contents.damaged(f"it is no whole JSON text ({error})") from error
    if "modelTopology" not in description:
        raise contents.other_kind(_kind_of(description))
    cut = (
        [name for name in outputs if isinstance(name, str)] if isinstance(outputs, Sequence) else []
    )
    with contents.parsing("a TensorFlow.js model"):
        file, operators = _parse(description, contents, cut)
        return ImportedNetwork(file, OperatorTable(operators | WEIGHT_OPERATORS), outputs)


def _parse(
    description: dict[str, Any], contents: FileContents, cut: Sequence[str]
) -> tuple[ModelFile, OperatorTable]:
    weights = read_weights(description.get("weightsManifest") or [], contents)
    if "node" in description["modelTopology"]:
        file, operators = graph_model.parse(description, weights, cut), tensorflow.OPERATORS
    else:
        file, operators = layers_model.parse(description, weights), layers.LAYERS
    if not file.outputs:
        raise ValueError("it has no outputs")
    return dataclasses.replace(file, nodes=[*weights.nodes, *file.nodes]), operators


def _kind_of(description: dict[str, Any]) -> str:
    if "class_name" in description:
        return f"only the architecture of {KERAS}"
    if "weightsManifest" in description:
        return WEIGHTS_MANIFEST
    if "variants" in description:
        return "a bundle that glconv exported: give the model that it was made from"
    return "a JSON file with no modelTopology"
