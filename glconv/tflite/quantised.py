"""Rewrites the nodes of a quantised model as float nodes between rounding steps.

A quantised tensor `t` keeps its name for its whole numbers. `t/real` is what they stand for, and
nodes read that. `t/unrounded` is what its node computes.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from glconv.arrays import Array
from glconv.frontend.model_file import Guards, Node
from glconv.tflite.tensors import dtype_of, listed

COPY = "DENSIFY"
"""An operator that gives its inputs back, as sparse tensors are made dense when they are read."""

_READS_STEPS = ("CAST", "RANK", "SHAPE")
_OPERANDS = {
    "CONV_2D": (0, 1, 2),
    "DEPTHWISE_CONV_2D": (0, 1, 2),
    "FULLY_CONNECTED": (0, 1, 2),
    "TRANSPOSE_CONV": (2, 1, 3),
}
"""The positions of the input, the weights and the bias."""


@dataclass(frozen=True)
class Steps:
    """The scale and the zero point of a tensor, or of each of its slices along `axis`."""

    scales: tuple[float, ...]
    zeros: tuple[int, ...]
    axis: int
    dtype: str

    @classmethod
    def of(cls, tensor: Any) -> Steps | None:
        given, dtype = tensor.quantization, dtype_of(tensor)
        if given is None or dtype is None or dtype.kind not in "iu" or dtype.itemsize > 2:
            return None
        if not any(scales := listed(given.scale)):
            return None
        zeros = listed(given.zeroPoint) or [0]
        return cls(tuple(scales), tuple(zeros), given.quantizedDimension, dtype.name)


class QuantisedTensors:
    """Adds the nodes that lead between the three forms of each quantised tensor."""

    def __init__(self, nodes: list[Node], constants: dict[str, Array]) -> None:
        self._nodes = nodes
        self._constants = constants
        self._real: set[str] = set()
        self.steps: dict[str, Steps] = {}

    def real(self, name: str, guards: Guards) -> str:
        """The name of the real numbers that a tensor stands for."""
        if name not in self.steps:
            return name
        if name not in self._real:
            self._real.add(name)
            self._add("DEQUANTIZE", name, name, f"{name}/real", guards)
        return f"{name}/real"

    def surround(self, node: Node) -> None:
        """Make `node` read and write real numbers."""
        self._describe_bias(node)
        if node.operator in _READS_STEPS:
            return
        node.inputs = [self.real(name, node.guards) for name in node.inputs]
        for position, name in enumerate(node.outputs):
            if name in self.steps:
                node.outputs[position] = f"{name}/unrounded"
                self._add("QUANTIZE", name, node.outputs[position], name, node.guards)

    def _describe_bias(self, node: Node) -> None:
        """TFLite ignores a bias's own scale, and takes the input's times the weights'."""
        names = [node.inputs[i] for i in _OPERANDS.get(node.operator, ()) if i < len(node.inputs)]
        if len(names) == 3 and names[2] and names[0] in self.steps and names[1] in self.steps:
            scales = np.multiply(self.steps[names[0]].scales, self.steps[names[1]].scales)
            own_name = f"{node.name}/bias"  # nodes of different scales may share a bias of zeros
            self._nodes.append(Node(COPY, own_name, [names[2]], [own_name]))
            self.steps[own_name] = Steps(tuple(scales), (0,), 0, "int32")
            node.inputs[_OPERANDS[node.operator][2]] = own_name

    def _add(self, operator: str, tensor: str, source: str, result: str, guards: Guards) -> None:
        attributes = {"steps": self.steps[tensor]}
        guards = () if tensor in self._constants else guards
        self._nodes.append(Node(operator, result, [source], [result], attributes, guards=guards))
