"""The table of TFLite's operators, which the other files of this folder fill."""

from glconv.frontend.registry import OperatorTable

OPERATORS = OperatorTable()
operator = OPERATORS.declare
