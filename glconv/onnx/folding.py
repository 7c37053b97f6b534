"""Computes the nodes whose inputs are all known while compiling."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from onnx import helper, numpy_helper

from glconv.arrays import Array
from glconv.errors import UnsupportedError
from glconv.frontend.model_file import Node
from glconv.frontend.registry import Evaluator

_NEVER_FOLDED = (
    "Random",
    "Bernoulli",
    "Multinomial",
    "Loop",
    "Scan",
    "Sequence",
    "SplitToSequence",
    "ConcatFromSequence",
)


class OnnxEvaluator(Evaluator):
    """ONNX's own evaluator, which has every standard operator and keeps large integers exact."""

    def accepts(self, node: Node) -> bool:
        is_standard = node.roles is not None and "." not in node.operator
        return is_standard and not node.operator.startswith(_NEVER_FOLDED)

    def evaluate(self, node: Node, inputs: Mapping[str, Array]) -> list[Array]:
        from onnx.reference import ReferenceEvaluator  # noqa: PLC0415 - slow to import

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
