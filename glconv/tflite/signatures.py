"""The names that a file's signature gives its inputs and outputs.

The converter calls outputs `StatefulPartitionedCall:1` and the like, in no dependable order. Only
the signature keeps the names that the model's author chose.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from glconv.frontend.model_file import ModelFile, Node
from glconv.tflite.quantised import COPY
from glconv.tflite.schema import Fields


def signature_names(model: Fields, side: str) -> dict[int, str]:
    """For the "inputs" or the "outputs" of the main subgraph: their names, by tensor."""
    signature = next((own for own in model.signatureDefs if not own.subgraphIndex), None)
    entries = getattr(signature, side) if signature else ()
    return {x.tensorIndex: x.name.decode(errors="replace") for x in entries if x.name}


def with_named_outputs(file: ModelFile, wanted: Sequence[str]) -> ModelFile:
    """Add a copy of each output that is `wanted` by its signature's name, under that name."""
    taken = {*file.constants, *(x.name for x in file.inputs)}
    taken.update(name for node in file.nodes for name in node.outputs)
    nodes, outputs = list(file.nodes), list(file.outputs)
    for info in file.outputs:
        if (name := info.signature_name) and name in wanted and name not in taken:
            nodes.append(Node(COPY, name, [info.name], [name]))
            outputs.append(replace(info, name=name))
    return replace(file, nodes=nodes, outputs=outputs)
