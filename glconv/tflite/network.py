"""Loads a TFLite model as a network."""

from __future__ import annotations

from collections.abc import Sequence

from glconv.frontend.files import FileContents, FileSource, read_file
from glconv.frontend.imported import ImportedNetwork
from glconv.frontend.networks import Network
from glconv.frontend.tensorflow.dilation import restore_dilations
from glconv.tflite.metadata import with_metadata
from glconv.tflite.operators import OPERATORS
from glconv.tflite.parsing import Parser
from glconv.tflite.signatures import with_named_outputs


def load(source: FileSource | FileContents, outputs: Sequence[str] | None = None) -> Network:
    """Read a TFLite model from a path or bytes, and check that glconv supports it.

    `outputs` cuts the model at the tensors of these names, or at the signature's.
    """
    contents = read_file(source)
    with contents.parsing("a TFLite model"):
        parser = Parser(contents.data)
        file = with_metadata(parser.model_file(), contents.data)
        wanted = outputs if isinstance(outputs, Sequence) else []
        restore_dilations(
            parser.nodes,
            parser.constants,
            [*wanted, *(info.name for info in file.outputs)],
            "SPACE_TO_BATCH_ND",
            ["CONV_2D", "DEPTHWISE_CONV_2D"],
            "BATCH_TO_SPACE_ND",
        )
        return ImportedNetwork(with_named_outputs(file, wanted), OPERATORS, outputs)
