"""Restores the dilated convolutions that TensorFlow writes as three nodes.

It moves blocks of pixels into the batch, convolves without dilation, and moves them back.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, MutableMapping, Sequence

import numpy as np

from glconv.arrays import Array
from glconv.frontend.model_file import Node


def restore_dilations(
    nodes: Sequence[Node],
    constants: MutableMapping[str, Array],
    outputs: Iterable[str],
    to_batch: str,
    convolutions: Collection[str],
    to_space: str,
) -> None:
    """Change `nodes` in place. The last three arguments are the format's names of operators.

    The convolution gets the block as its dilation. The nodes around it get blocks of one pixel,
    which leaves them a pad and a crop.
    """
    makers = {node.outputs[0]: node for node in nodes if node.outputs}
    uses = Counter([*outputs, *(name for node in nodes for name in node.inputs)])

    def only_source(node: Node, operators: Collection[str]) -> Node | None:
        source = makers.get(node.inputs[0]) if node.inputs and uses[node.inputs[0]] == 1 else None
        return source if source and source.operator in operators else None

    def block_of(node: Node) -> Array:
        name = node.inputs[1]
        if name in makers and makers[name].operator == "Identity":
            name = makers[name].inputs[0]
        return np.ravel(constants.get(name, ()))

    for last in nodes:
        conv = only_source(last, convolutions) if last.operator == to_space else None
        first = only_source(conv, [to_batch]) if conv else None
        if conv is None or first is None or not _is_plain(conv):
            continue
        if (block := block_of(first)).size == 2 and np.array_equal(block, block_of(last)):
            conv.attributes["dilations"] = [1, *block.tolist(), 1]
            first.inputs[1] = last.inputs[1] = f"{conv.outputs[0]}/no block"
            constants[first.inputs[1]] = np.ones(2, np.int32)


def _is_plain(conv: Node) -> bool:
    options = conv.attributes
    return (
        options.get("padding") == "VALID"
        and options.get("data_format", "NHWC") == "NHWC"
        and {*options.get("strides", ()), *options.get("dilations", ())} <= {1}
    )
