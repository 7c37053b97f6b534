"""Finds runs of convolutions in which each alone reads the one before, for a target to fuse."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from glconv.arrays import Shape
from glconv.graph import Graph, Value, nodes
from glconv.graph.fuse import Group
from glconv.graph.precision import upstream
from glconv.lowering.elementwise import Epilogue
from glconv.lowering.kernels.contraction import Contraction
from glconv.lowering.kernels.direct import contraction_of
from glconv.lowering.kernels.matmul import keeps_pixels
from glconv.lowering.operands import Operand

_LONGEST = 3


@dataclass(frozen=True)
class Convolution:
    """What a target needs to know of a layer, to decide whether to fuse it."""

    conv: nodes.Conv
    source: Shape
    filter: Shape
    result: Shape
    operands: frozenset[Value]
    """The tensors that it reads, without the result of the layer before it in the run.

    A view may read a table, so it counts beside its source."""

    @property
    def is_depthwise(self) -> bool:
        return self.filter[1:3] == (1, 1) and self.filter[0] > 1

    @property
    def keeps_pixels(self) -> bool:
        return keeps_pixels(self.conv, self.source, self.result)

    def contraction(self) -> Contraction:
        """The layer's sum, on operands that have only shapes."""
        return contraction_of(
            self.conv, Operand(self.source), Operand(self.filter), self.result, self.keeps_pixels
        )


@dataclass(frozen=True)
class Link(Convolution):
    """A layer of a run that is computed as one."""

    weight: Operand
    epilogue: Epilogue


def describe(groups: Sequence[Group]) -> list[Convolution]:
    layers: list[Convolution] = []
    stored: set[Value] = set()  # the run's input, which a residual finds stored already
    for before, group in zip([None, *groups], groups, strict=False):
        anchor = group.anchor
        assert anchor is not None and isinstance(anchor.op, nodes.Conv)
        operands = frozenset(group.operands - {before.output} if before else group.operands)
        x, weight = anchor.inputs
        stored = stored or {x}
        operands |= upstream(
            operands - stored - {x}, lambda value: isinstance(value.op, nodes.VIEWS)
        )
        layers.append(Convolution(anchor.op, x.extents, weight.extents, anchor.extents, operands))
    return layers


def _is_plain_convolution(group: Group) -> bool:
    anchor = group.anchor
    return (
        anchor is not None
        and isinstance(anchor.op, nodes.Conv)
        and anchor.op.algorithm == "auto"
        and isinstance(anchor.inputs[1].op, nodes.Constant)
    )


def in_chains(
    graph: Graph, groups: Sequence[Group], length: Callable[[Sequence[Convolution]], int]
) -> list[list[Group]]:
    """The groups in an order in which they can run, with those that are fused listed together.

    `length` says how many of a run of layers to fuse, from its first.
    """
    plain = {group.anchor: group for group in groups if _is_plain_convolution(group)}

    def follower(group: Group) -> Group | None:
        (user, *others) = graph.users[group.output] or [None]
        return (
            None
            if others or user is None or user.inputs[0] is not group.output
            else plain.get(user)
        )

    chain_of: dict[Group, list[Group]] = {}
    for group in groups:
        if group not in chain_of:
            run = [group]
            while group.anchor in plain and len(run) < _LONGEST and (after := follower(run[-1])):
                run.append(after)
            chain = run[: length(describe(run))] if run[1:] else run
            chain_of.update(dict.fromkeys(chain, chain))
    # A chain runs in the place of its last layer, when all that any of them reads is ready.
    return [chain_of[group] for group in groups if group is chain_of[group][-1]]
