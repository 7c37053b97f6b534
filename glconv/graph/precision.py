"""What the shape of a graph tells about the precision that its values need."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from glconv.graph import nodes
from glconv.graph.value import Value

ROUNDINGS = ("floor", "ceil", "rint", "trunc")
COMPARISONS = ("less", "less_equal", "equal", "sign")
STEPS = (*ROUNDINGS, *COMPARISONS)
"""The functions whose result jumps, so that the least error in an operand can change it."""

_CHOICES = ("copy", "negative", "abs", "maximum", "minimum", "relu", "where", "isnan")
_SQUASHES = ("sigmoid", "exp", "minimum")


def function_of(value: Value) -> str | None:
    return value.op.function if isinstance(value.op, nodes.Map) else None


def is_product(value: Value) -> bool:
    return isinstance(value.op, nodes.Conv | nodes.MatMul | nodes.FilterGradient)


def only_picks(value: Value) -> bool:
    """Whether a node moves or chooses among its inputs' values, and so rounds nothing."""
    match value.op:
        case nodes.Map(function):
            return function in _CHOICES
        case nodes.Reduce(combine) | nodes.Pool(_, combine):
            return combine != "sum"
        case nodes.Custom():
            return False
    return not is_product(value)


def decides(value: Value) -> bool:
    """Whether a node compares its inputs' values with something."""
    return function_of(value) in COMPARISONS or value.op.label == "suppress"


def hides_nan(value: Value) -> bool:
    """Whether a NaN in a node's input can change its result and yet not appear in it."""
    return decides(value) or function_of(value) == "isnan" or isinstance(value.op, nodes.Custom)


def upstream(starts: Iterable[Value], passes: Callable[[Value], bool]) -> set[Value]:
    """`starts`, and all that they are made from by way of nodes for which `passes` is true."""
    found, pending = set(), list(starts)
    while pending:
        if (value := pending.pop()) not in found:
            found.add(value)
            pending += value.inputs if passes(value) else ()
    return found


def is_share(output: Value) -> bool:
    """Whether an output is made from probabilities or a mask, in which nearly zero means none."""

    def keeps_channels(value: Value) -> bool:
        is_depthwise = isinstance(value.op, nodes.Conv) and value.inputs[1].shape[2] == 1
        return is_depthwise or not is_product(value)

    return any(function_of(value) in _SQUASHES for value in upstream([output], keeps_channels))
