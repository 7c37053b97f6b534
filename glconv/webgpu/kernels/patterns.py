"""Finds attention, gates, norms, softmaxes and resizes among a graph's layers."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial

from glconv.arrays import Shape
from glconv.boxes import ceil_div
from glconv.graph import Graph, Value, nodes
from glconv.graph.fuse import Group
from glconv.graph.precision import function_of
from glconv.lowering.builder import Builder
from glconv.lowering.kernels.bilinear import as_blend, bilinear_kernel
from glconv.lowering.kernels.matmul import keeps_pixels
from glconv.lowering.target import Cluster
from glconv.webgpu.builder import WebGpuBuilder
from glconv.webgpu.kernels.attention import Attention, attention_kernel
from glconv.webgpu.kernels.gates import MOST_LOADS, gate_kernel
from glconv.webgpu.kernels.statistics import statistics_kernel

# A norm or a softmax has up to five layers. Many more would make a very long shader.
_MOST_GROUPS = 6


def _is_reduction(value: Value, combine: str | None = None) -> bool:
    return isinstance(value.op, nodes.Reduce) and combine in (None, value.op.combine)


def _main_node(group: Group) -> Value:
    return group.output if group.anchor is None else group.anchor


def _softmax_input(shares: Value) -> Value | None:
    """`x`, if `shares` is its softmax along the last axis."""
    if function_of(shares) != "divide":
        return None
    powers, total = shares.inputs
    if not (_is_reduction(total, "sum") and total.extents == (*shares.extents[:-1], 1)):
        return None
    found = set()
    for power in (powers, *total.inputs):
        if function_of(power) != "exp" or function_of(power.inputs[0]) != "subtract":
            return None
        x, largest = power.inputs[0].inputs
        if not _is_reduction(largest, "max") or largest.extents != total.extents:
            return None
        found |= {x, *largest.inputs}
    return found.pop() if len(found) == 1 else None


def _is_small_dense(value: Value) -> bool:
    """Whether it is a convolution from one pixel to one, which a single workgroup can compute."""
    if not isinstance(value.op, nodes.Conv) or value.op.algorithm != "auto":
        return False
    x, weight = value.inputs
    is_dense = weight.extents[0] == 1 and keeps_pixels(value.op, x.extents, value.extents)
    return is_dense and x.extents[2:] == (1, 1) and 0 < math.prod(weight.extents) <= 4 * MOST_LOADS


def _is_small_pooling(value: Value) -> bool:
    if not _is_reduction(value, "sum"):
        return False
    batch, channels, *image = value.inputs[0].extents
    loads = ceil_div(channels, 4) * math.prod(image)
    return value.extents == (batch, channels, 1, 1) and 0 < loads <= MOST_LOADS


class _Finder:
    def __init__(self, graph: Graph, groups: Sequence[Group]) -> None:
        self._users = graph.users
        self._places = {group: place for place, group in enumerate(groups)}
        self._free: dict[Value, Group] = {x: group for group in groups for x in group.members}
        """The group of each node that is in no cluster yet."""

    def _in_order(self, groups: set[Group]) -> list[Group]:
        return sorted(groups, key=self._places.__getitem__)

    def _stays_within(self, group: Group, groups: set[Group]) -> bool:
        return all(y is not None and self._free.get(y) in groups for y in self._users[group.output])

    def _attention(self, last: Group) -> Cluster | None:
        if not isinstance((weighted := _main_node(last)).op, nodes.MatMul):
            return None
        shares, values = weighted.inputs
        if (scores := _softmax_input(shares)) is None or not (first := self._free.get(scores)):
            return None
        if not isinstance((products := _main_node(first)).op, nodes.MatMul):
            return None
        groups, pending = {first, last}, [shares]
        while pending:
            if (value := pending.pop()) is not scores:
                groups.add(self._free.get(value, last))
                pending += value.inputs
        # The scores and the shares are never whole, so the result may not read them in other ways.
        others = [values, *(x for y in last.members if y is not weighted for x in y.inputs)]
        inner = groups - {last}
        if any(self._free.get(x) in inner for x in others) or not all(
            self._stays_within(group, groups) for group in inner
        ):
            return None
        pattern = Attention(products, scores, weighted, last.output)
        return Cluster(self._in_order(groups), partial(attention_kernel, pattern))

    def _gate(self, last: Group) -> Cluster | None:
        if not _is_small_dense(_main_node(last)):
            return None
        groups = [last]
        for fits in _is_small_dense, _is_small_pooling:
            x = _main_node(groups[0]).inputs[0]
            group = self._free.get(x)
            if not (group and len(self._users[x]) == 1 and fits(_main_node(group))):
                break
            groups.insert(0, group)
        layers = [(_main_node(group), group.output) for group in groups]
        return Cluster(groups, partial(gate_kernel, layers)) if groups[1:] else None

    def _bilinear(self, last: Group) -> Cluster | None:
        second = (
            None
            if last.anchor is not None
            else next(filter(None, map(as_blend, last.members)), None)
        )
        if second is None or not (first := as_blend(second.source)):
            return None
        # Each of these may have no reader but the node that follows it in its blend.
        inner = [*first.taps, *first.result.inputs, *second.taps, *second.result.inputs]
        readers = [len(self._users[x]) for x in (first.result, *inner)]
        if readers != [2] + [1] * len(inner) or not all(x in self._free for x in inner):
            return None
        groups = self._in_order({last, *(self._free[x] for x in inner)})
        return Cluster(groups, partial(bilinear_kernel, first, second, last.output))

    def _reductions(self, last: Group) -> Cluster | None:
        """`last`, with the reductions that only it needs and the layers between those and it."""
        main = _main_node(last)
        if not isinstance(main.op, nodes.Reduce | nodes.Map):
            return None
        whole = main.inputs[0].extents if _is_reduction(main) else main.extents
        groups: set[Group] = set()
        shapes: set[tuple[Shape, Shape]] = set()
        pending = {last}
        while pending and len(groups) < _MOST_GROUPS:
            pending.remove(group := self._in_order(pending)[-1])
            main = _main_node(group)
            own = {(main.inputs[0].extents, main.extents)} if _is_reduction(main) else set()
            fits = own <= (shapes or {(whole, main.extents)})
            if (
                fits
                and isinstance(main.op, nodes.Reduce | nodes.Map)
                and (group is last or self._stays_within(group, groups))
            ):
                groups.add(group)
                shapes |= own
                pending |= {self._free[x] for x in group.operands if x in self._free}
        # What comes before all the reductions is better stored than computed for each of them.
        kept: list[Group] = []
        for group in self._in_order(groups):
            if group.anchor is not None or any(x.output in group.operands for x in kept):
                kept.append(group)
        anchors = [group.anchor for group in kept if group.anchor is not None]
        return Cluster(kept, partial(statistics_kernel, anchors, last.output)) if kept else None

    def clusters(self) -> Iterator[Cluster]:
        for group in reversed(self._places):
            finders = self._attention, self._gate, self._bilinear, self._reductions
            found = (find(group) for find in finders if group.output in self._free)
            if cluster := next(filter(None, found), None):
                yield cluster
                for member in (x for own in cluster.groups for x in own.members):
                    del self._free[member]


def clusters(builder: Builder, graph: Graph, groups: Sequence[Group]) -> list[Cluster]:
    assert isinstance(builder, WebGpuBuilder)
    return list(_Finder(graph, groups).clusters()) if builder.model.is_gpu else []
