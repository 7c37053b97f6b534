"""Reports the nodes that glconv cannot build, and where to cut the model to avoid them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from glconv.errors import UnsupportedError
from glconv.frontend import loops
from glconv.frontend.analysis import values_read
from glconv.frontend.conversion import Conversion
from glconv.frontend.model_file import Node
from glconv.frontend.registry import Evaluator, OperatorTable

_NAMES_SHOWN = 5


def check_support(
    nodes: Sequence[Node],
    given: Iterable[str],
    outputs: Sequence[str],
    operators: OperatorTable,
    evaluator: Evaluator,
) -> None:
    """Raise one error for all nodes that neither fold nor run. `given` are known already."""
    known = {"", *given}  # an input that is left out needs nothing
    refused: dict[Node, str] = {}
    for node in nodes:
        operator = operators.of(node)
        is_computable = operator is not None or evaluator.accepts(node)
        if folds := is_computable and known.issuperset(values_read(node, operators)):
            known.update(node.outputs)
        if operator is None:
            if not folds:
                refused[node] = node.operator
        elif reason := operator.refuses(node):
            refused[node] = f"{node.operator} {reason}"
        else:
            positions = operator.positions(node, {*operator.static} - {*operator.may_vary})
            if roles := [role for i, role in positions.items() if node.inputs[i] not in known]:
                what = "condition" if roles == ["cond"] else "shape"
                refused[node] = f"{node.operator} with a {what} that depends on the data"
    if not refused:
        return
    by_reason: dict[str, list[str]] = defaultdict(list)
    for node, reason in refused.items():
        by_reason[reason].append(node.name)
    lines = [f"glconv does not support {len(refused)} of the model's nodes:"]
    lines += sorted(f"  {why} ({len(names)}): {_some(names)}" for why, names in by_reason.items())
    raise UnsupportedError("\n".join([*lines, *_advice(refused, nodes, known, outputs)]))


def convert_all(conversion: Conversion, nodes: Sequence[Node], outputs: Sequence[str]) -> None:
    """Add every node. Some prove unsupported only now, from their inputs' shapes and types."""
    refused: dict[Node, UnsupportedError] = {}
    lost: set[str] = set()
    for position, node in enumerate(nodes):
        if lost.isdisjoint([*node.inputs, *(name for name, _ in node.guards)]):
            try:
                loops.add_node(conversion, nodes, position)
                continue
            except UnsupportedError as error:
                refused[node] = error
        lost.update(filter(None, node.outputs))
    if refused:
        first = next(iter(refused.values()))
        advice = _advice(refused, nodes, conversion.known_names(), outputs)
        raise UnsupportedError("\n".join([str(first), *advice])) from first


def _advice(
    refused: Collection[Node], nodes: Sequence[Node], known: set[str], outputs: Sequence[str]
) -> list[str]:
    cut, them = _cut_before(refused, nodes, known, outputs), "them" if len(refused) > 1 else "it"
    advice = f"To compile the part before {them}, cut the model with --outputs or outputs={cut}"
    return [advice] if cut else []


def _cut_before(
    refused: Collection[Node], nodes: Sequence[Node], known: set[str], outputs: Sequence[str]
) -> list[str]:
    """The last tensors that can be computed: those that the rest of the model would need."""
    lost: set[str] = set()
    computed: set[str] = set()
    needed = list(outputs)
    for node in nodes:
        if node in refused or not lost.isdisjoint(node.inputs):
            lost.update(filter(None, node.outputs))
            needed += node.inputs
        elif not node.guards:
            computed.update(name for name in node.outputs if name and name not in known)
    return [name for name in dict.fromkeys(needed) if name in computed]


def _some(names: Sequence[str]) -> str:
    more = f", and {len(names) - _NAMES_SHOWN} more" if names[_NAMES_SHOWN:] else ""
    return ", ".join(map(repr, names[:_NAMES_SHOWN])) + more
