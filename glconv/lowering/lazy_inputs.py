"""Inputs that a convolution works out as it reads them, so that they are never stored.

These are the product of squeeze-and-excite, a join of channels, and views such as a resize to the
nearest pixel.
"""

from __future__ import annotations

from typing import NamedTuple

from glconv.graph import Graph, nodes
from glconv.graph.fuse import Group
from glconv.graph.precision import function_of
from glconv.lowering.coordinates import Coordinates, points_of, zero_spare_lanes
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.operands import Operand
from glconv.shader import Expr
from glconv.target.layout import Layout

_CHEAP = ("add", "subtract", "multiply")
_MOST_SOURCES = 3


def can_fold(graph: Graph, group: Group) -> bool:
    """Whether `group` is little work, and a dense convolution's input that nothing else reads."""
    user, *others = graph.users[group.output] or [None]
    if others or user is None or not isinstance(user.op, nodes.Conv):
        return False
    x, weight = user.inputs
    if x is not group.output or weight.extents[0] > 1 or user.op.algorithm != "auto":
        return False
    if max(len(group.operands), len(group.members)) > _MOST_SOURCES:
        return False
    if group.anchor is None:
        return all(function_of(member) in _CHEAP for member in group.members)
    has_whole_vectors = all(part.extents[1] % 4 == 0 for part in x.inputs[:-1])
    return x.op == nodes.Concat(1) and has_whole_vectors


def is_split(operand: Operand) -> bool:
    """Whether it reads a tensor that takes several textures or buffers."""
    stored = operand.resolve()
    return stored.layout.parts > 1 if stored else any(map(is_split, operand.sources))


def has_lanes_on(operand: Operand, axis: int) -> bool:
    """Whether four neighbours along `axis` are known to come from one load."""
    guide = operand.guide()
    return guide is not None and guide.shape == operand.shape and guide.lanes[axis] == 4


class LazyInput(NamedTuple):
    """Gives the vectors that `operand` would have if it were stored in `layout`."""

    operand: Operand
    layout: Layout

    def fetch(self, shader: KernelShader, vector: Coordinates) -> Expr:
        value = self.operand.read(shader, points_of(self.layout, vector))
        is_full = all(
            n % lanes == 0 for n, lanes in zip(self.layout.shape, self.layout.lanes, strict=True)
        )
        has_four_lanes = max(self.layout.lanes) == 4
        return (
            value
            if is_full and has_four_lanes
            else zero_spare_lanes(shader, self.layout, vector, value)
        )
