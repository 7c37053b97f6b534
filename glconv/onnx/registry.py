"""The table of ONNX's operators, which the files of `operators/` fill."""

from glconv.frontend.registry import Call, OperatorTable

OPERATORS = OperatorTable()
operator = OPERATORS.declare

__all__ = ["OPERATORS", "Call", "operator"]
