"""Groups nodes into layers: one main operation, and the elementwise ones round it."""

from __future__ import annotations

from dataclasses import dataclass, field

from glconv.graph import nodes
from glconv.graph.graph import Graph
from glconv.graph.value import Value

ANCHORS = (nodes.Conv, nodes.FilterGradient, nodes.MatMul, nodes.Pool, nodes.Reduce)
# Browsers refuse very long shaders, and drivers are slow to compile them.
_MAX_MEMBERS = 48
# Their results soon overflow half floats, so they are better computed by whoever reads them.
_SOARING = ("exp", "power")


@dataclass(eq=False)
class Group:
    """Nodes that are computed together. Only `output` is seen from outside."""

    output: Value
    members: list[Value] = field(default_factory=list)
    """The nodes in reverse order, so `output` is the first."""
    anchor: Value | None = None
    """The one member that is not elementwise. The members after it are its epilogue."""
    prologue: set[Value] = field(default_factory=set)
    """The members that a reduction computes as it reads."""
    operands: set[Value] = field(default_factory=set)
    """The values from outside the group that it must read from memory."""

    def add(self, value: Value) -> None:
        self.members.append(value)
        self.operands = self.operands_with(value)
        if not isinstance(value.op, nodes.Map):
            self.anchor = value

    def operands_with(self, value: Value) -> set[Value]:
        textured = (x for x in value.inputs if not _is_scalar_constant(x))
        return self.operands.union(textured) - {value}


def _is_scalar_constant(value: Value) -> bool:
    """Such a number is written into the shader, or is one of its parameters."""
    return isinstance(value.op, nodes.Constant | nodes.Size) and set(value.shape) <= {1}


def fuse(graph: Graph, max_operands: int) -> list[Group]:
    """The graph's groups, in an order in which they can run."""
    group_of: dict[Value | None, Group] = {}
    groups = []
    epilogues = _epilogues(graph)
    shortcuts = _shortcuts(graph, epilogues)
    for value in reversed(graph.values):
        users = graph.users[value]
        group = group_of.get(users[0]) if users else None
        if (
            group is None
            or any(group_of.get(user) is not group for user in users)
            or len(group.members) >= _MAX_MEMBERS
            or len(group.operands_with(value)) > max_operands
            or (group.anchor is not None and value in epilogues)
            or value in shortcuts
            or not _joins(group, value, users, value in epilogues)
        ):
            groups.append(group := Group(value))
        group.add(value)
        group_of[value] = group
    return groups[::-1]


def _epilogues(graph: Graph) -> set[Value]:
    """Find the main operations, and the chains of elementwise nodes that are their only readers.

    Where two such chains meet, as in a residual block, each stays with its own operation.
    """
    found = set()
    for value in graph.values:
        follows = (
            x in found and x.shape == value.shape and len(graph.users[x]) == 1 for x in value.inputs
        )
        may_be_stored = isinstance(value.op, nodes.Map) and value.op.function not in _SOARING
        if isinstance(value.op, ANCHORS) or (may_be_stored and any(follows)):
            found.add(value)
    return found


def _shortcuts(graph: Graph, epilogues: set[Value]) -> set[Value]:
    """Of the chains that meet in one node, find all but the one on the longest path.

    That one takes what follows, as it does in the residual blocks that have no operation on their
    shortcut, and so can share their program.
    """
    depths: dict[Value, int] = {}
    found: set[Value] = set()
    for value in graph.values:
        depths[value] = isinstance(value.op, ANCHORS) + max(
            map(depths.__getitem__, value.inputs), default=0
        )
        if isinstance(value.op, nodes.Map):
            chains = [x for x in value.inputs if x in epilogues and len(graph.users[x]) == 1]
            found.update(sorted(chains, key=depths.__getitem__)[:-1])
    return found


def _joins(group: Group, value: Value, users: list[Value | None], follows_anchor: bool) -> bool:
    anchor, is_map = group.anchor, isinstance(value.op, nodes.Map)
    before_anchor = [user is anchor or user in group.prologue for user in users]
    if anchor is not None and any(before_anchor):
        reduces = isinstance(anchor.op, nodes.Reduce) and anchor.inputs[0].shape == value.shape
        if reduces and is_map and all(before_anchor):
            group.prologue.add(value)
            return True
        return False
    if is_map and not value.shape and not follows_anchor:
        return True  # every thread can work out a single number for less than a pass costs
    can_anchor = anchor is None and isinstance(value.op, (*ANCHORS, nodes.Concat, nodes.Take))
    return value.shape == group.output.shape and (is_map or can_anchor)
