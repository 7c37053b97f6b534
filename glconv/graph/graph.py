"""A graph: named inputs and outputs, and the values between them in order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from glconv.errors import LimitError
from glconv.graph import facts, nodes
from glconv.graph.value import Value
from glconv.limits import MAX_NODES
from glconv.sizes import is_open


def check_nodes(count: int) -> None:
    if count > MAX_NODES:
        raise LimitError(f"the graph has more than {MAX_NODES:,} nodes, which is the limit")


class Graph:
    def __init__(self, inputs: Sequence[Value], outputs: Mapping[str, Value]) -> None:
        self.inputs = tuple(inputs)
        self.outputs = dict(outputs)
        self.values = _in_order([*inputs, *outputs.values()])
        """Each comes after its inputs."""

    @property
    def exact(self) -> frozenset[str]:
        """The names of the whole numbers and coordinates, which half floats would round."""
        return frozenset(value.name for value in self.values if value in facts.WIDE)

    @cached_property
    def users(self) -> Mapping[Value, list[Value | None]]:
        """Who reads each value. None stands for the caller, who reads the outputs."""
        users: dict[Value, list[Value | None]] = defaultdict(list)
        for value in self.values:
            for source in value.inputs:
                users[source].append(value)
        for value in self.outputs.values():
            users[value].append(None)
        return users

    @cached_property
    def index_inputs(self) -> list[tuple[str, int]]:
        """The inputs that hold positions along a fixed axis, each with the size of that axis."""
        found = []
        for value in self.values:
            if isinstance(value.op, nodes.Take):
                source, indices = value.inputs
                while isinstance(indices.op, nodes.Reshape | nodes.Checked):
                    indices = indices.inputs[0]
                if isinstance(indices.op, nodes.Input) and not is_open(source.shape[value.op.axis]):
                    found.append((indices.name, source.shape[value.op.axis]))
        return found

    def name_values(self) -> Graph:
        """Give each value a name of its own. Rewrites keep names, which ties layers to nodes."""
        for name, value in self.outputs.items():
            value.name = value.name or name
        reserved, taken = {value.name for value in self.values}, set()
        counts: dict[str, int] = defaultdict(int)
        for value in self.values:
            if not value.name or value.name in taken:
                stem = value.name or value.op.label
                while not value.name or value.name in reserved:
                    counts[stem] += 1
                    value.name = f"{stem}_{counts[stem]}"
                reserved.add(value.name)
            taken.add(value.name)
        return self

    def rewrite(self, rule: Callable[[Value, Value], Value | None]) -> Graph:
        """Replace values in order. `rule` gets the old value, and its copy on the new inputs."""
        new: dict[Value, Value] = {}
        for value in self.values:
            inputs = tuple(new[source] for source in value.inputs)
            current = value if inputs == value.inputs else value.with_inputs(inputs)
            replacement = rule(value, current)
            new[value] = current if replacement is None else replacement
        return Graph(self.inputs, {name: new[value] for name, value in self.outputs.items()})


def _in_order(roots: Sequence[Value]) -> list[Value]:
    done: dict[Value, None] = {}
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        value, is_ready = stack.pop()
        if is_ready:
            done[value] = None
        elif value not in done:
            stack.append((value, True))
            stack += [(source, False) for source in reversed(value.inputs)]
        check_nodes(len(done))
    return list(done)
