"""Rewrites the nodes of a quantised model as float nodes between rounding steps.

A quantised tensor `t` keeps its name for its whole numbers. `t/real` is what they stand for, and
nodes read that. `t/unrounded` is what its node computes.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glconv.arrays import Array
from glconv.frontend.model_file import Guards, Node
from glconv.tflite.tensors import dtype_of, listed

COPY = "DENSIFY"
"""An operator that gives its inputs back, as sparse tensors are made dense when they are read."""

_READS_STEPS = ("CAST", "RANK", "SHAPE")
_NEVER_RESCALES = """
    AVERAGE_POOL_2D BATCH_TO_SPACE_ND BROADCAST_TO DEPTH_TO_SPACE EXPAND_DIMS GATHER GATHER_ND
    MAXIMUM MAX_POOL_2D MINIMUM PAD RESHAPE RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR
    REVERSE_V2 SELECT SELECT_V2 SLICE SPACE_TO_BATCH_ND SPACE_TO_DEPTH SPLIT SPLIT_V SQUEEZE
    STRIDED_SLICE TILE TRANSPOSE
    """.split()  # noqa: SIM905 - a list would take a line for each
"""These pass whole numbers on as they are, even if their result has another scale."""
_SCALES_INT32 = ("FULLY_CONNECTED", "QUANTIZE")
"""To all other operators, an int32 tensor holds plain whole numbers, whatever its scale."""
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
        if given is None or dtype is None or dtype.kind not in "iu" or dtype.itemsize > 4:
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
        self._int32_steps: dict[str, Steps] = {}

    def describe(self, name: str, tensor: Any) -> None:
        """Note the steps of a tensor, if it has some."""
        if steps := Steps.of(tensor):
            (self._int32_steps if steps.dtype.endswith("32") else self.steps)[name] = steps

    def real(self, name: str, guards: Guards) -> str:
        """The name of the real numbers that a tensor stands for."""
        if name not in self.steps:
            return name
        if name not in self._real:
            self._real.add(name)
            guards = () if name in self._constants else guards
            self._add("DEQUANTIZE", self.steps[name], name, f"{name}/real", guards)
        return f"{name}/real"

    def surround(self, node: Node) -> None:
        """Make `node` read and write real numbers."""
        if node.operator in _READS_STEPS:
            return
        if node.operator == "BATCH_MATMUL" and node.attributes["DstT"] == np.int32:
            # This multiplies the whole numbers as they are, which is wrong beside a zero point.
            names = [*node.inputs, *node.outputs]
            node.attributes["drops_zero_points"] = any(map(self._has_zero_point, names))
            return
        results = [self._steps_in(node, name) for name in node.outputs]
        if node.operator in _NEVER_RESCALES and (kept := results[0]):
            results = [kept] * len(results)
            for position, name in enumerate(node.inputs):
                if self.steps.get(name, kept) != kept:
                    self._read_with(kept, node, position)
        elif node.operator == "QUANTIZE" and node.inputs[0] in self._int32_steps:
            self._read_with(self._int32_steps[node.inputs[0]], node, 0)
        elif node.operator in _OPERANDS:
            self._describe_weights(node)
        node.inputs = [self.real(name, node.guards) for name in node.inputs]
        for position, (name, steps) in enumerate(zip(node.outputs, results, strict=True)):
            if steps:
                node.outputs[position] = f"{name}/unrounded"
                self._add("QUANTIZE", steps, node.outputs[position], name, node.guards)

    def _has_zero_point(self, name: str) -> bool:
        steps = self.steps.get(name) or self._int32_steps.get(name)
        return steps is not None and any(steps.zeros)

    def _steps_in(self, node: Node, name: str) -> Steps | None:
        scaled = self._int32_steps.get(name) if node.operator in _SCALES_INT32 else None
        return scaled or self.steps.get(name)

    def _describe_weights(self, node: Node) -> None:
        """TFLite ignores some of what a file says about weights and biases."""
        positions = _OPERANDS[node.operator]
        x, weights, bias = (node.inputs[i] if i < len(node.inputs) else "" for i in positions)
        if (steps := self.steps.get(weights)) is None:
            return
        if x in self.steps and bias:
            scales = np.multiply(self.steps[x].scales, steps.scales)
            self._read_with(Steps(tuple(scales), (0,), 0, "int32"), node, positions[2])
        elif x not in self.steps and steps.dtype == "uint8" and weights in self._constants:
            # Beside float activations, old converters labelled int8 weights as uint8.
            node.inputs[positions[1]] = signed = f"{weights}/signed"
            self._constants[signed] = self._constants[weights].view(np.int8)
            self.steps[signed] = replace(steps, zeros=(0,), dtype="int8")

    def _read_with(self, steps: Steps, node: Node, position: int) -> None:
        """Give an input other steps, for this node alone."""
        source, own_name = node.inputs[position], f"{node.name}/input {position}"
        self._nodes.append(Node(COPY, own_name, [source], [own_name], guards=node.guards))
        self.steps[own_name] = steps
        node.inputs[position] = own_name

    def _add(self, operator: str, steps: Steps, source: str, result: str, guards: Guards) -> None:
        attributes = {"steps": steps}
        self._nodes.append(Node(operator, result, [source], [result], attributes, guards=guards))
