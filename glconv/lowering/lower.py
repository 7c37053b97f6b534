"""Hands each layer of a graph to its kernel."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from glconv.boxes import on_axis
from glconv.errors import ArgumentError, LimitError, UnsupportedError
from glconv.graph import Graph, Value, nodes
from glconv.graph.fuse import Group, fuse
from glconv.graph.precision import hides_nan, is_share
from glconv.graph.spares import Spare, with_counts_first
from glconv.lowering import gather
from glconv.lowering.builder import Builder
from glconv.lowering.chains import Link, describe, in_chains
from glconv.lowering.elementwise import Computed, Epilogue, materialize
from glconv.lowering.kernels import channelwise, matmul
from glconv.lowering.kernels.custom import custom
from glconv.lowering.kernels.filter_gradient import filter_gradient
from glconv.lowering.kernels.reduce import reduce
from glconv.lowering.kernels.suppress import suppress
from glconv.lowering.lazy_inputs import can_fold, is_split
from glconv.lowering.operands import Operand, Stored
from glconv.lowering.repeats import Repeats
from glconv.lowering.skipping import is_worth_skipping, skip_spare
from glconv.lowering.target import Cluster, ConvolutionKernel, Fusion
from glconv.lowering.uploads import Constant, Feed, Size, table
from glconv.shader import InexactIndex
from glconv.sizes.extents import (
    has_open,
)
from glconv.target.layout import Layout
from glconv.target.plan import Layer, Port

_MAX_VIEW_DEPTH = 12
_MAX_VIEW_BINDINGS = 3
_FOR_OPEN_SIZES = ("direct", "matmul")
"""The other algorithms pack pixels in ways that depend on the size."""


@contextmanager
def exact_indices(layer: str) -> Iterator[None]:
    try:
        yield
    except InexactIndex as error:
        raise LimitError(f"layer {layer!r} has indices too large for a shader: {error}") from error


def _convolution(builder: Builder, algorithm: str) -> ConvolutionKernel:
    target = builder.target
    if algorithm not in target.convolutions:
        raise ArgumentError(
            f"algorithm={algorithm!r} is a way to pack textures, and {target.name} keeps tensors "
            f"in {target.storage_name}: use one of {', '.join(target.convolutions)}"
        )
    return target.convolutions[algorithm]


def _members(groups: Sequence[Group]) -> list[Value]:
    """The nodes of some groups, with the last first."""
    return [member for group in groups[::-1] for member in group.members]


class Lowering:
    """Fills `builder` with the passes of `graph`, and finds its ports and layers."""

    def __init__(
        self,
        builder: Builder,
        graph: Graph,
        layouts: Mapping[str, Layout],
        wide: Collection[str],
        spares: Mapping[Value, Spare],
    ) -> None:
        self._spares, outputs = spares, graph.outputs
        graph = with_counts_first(graph, spares)
        self._builder = builder
        self._wide = wide
        feeds = {x: Feed(builder, x.extents, layouts.get(x.name)) for x in graph.inputs}
        self._operands: dict[Value, Operand] = dict(feeds)
        self._results: dict[Value, Stored] = {}
        self._repeats = Repeats(self._operands, self._results)
        self.layers: list[Layer] = []
        groups = fuse(graph, max_operands=(builder.profile.max_inputs + 3) // 2)
        chains = [[group] for group in groups]
        if fusion := builder.target.fusion:
            chains = in_chains(graph, groups, partial(fusion.length, builder))
        clusters = builder.target.clusters(builder, graph, [c[0] for c in chains if not c[1:]])
        cluster_of = {group: cluster for cluster in clusters for group in cluster.groups}
        for chain in chains:
            if fusion and chain[1:]:
                self._add_layer(_members(chain), False, partial(self._compute_chain, fusion, chain))
            elif cluster := cluster_of.get(chain[0]):
                if chain[0] is cluster.groups[-1]:
                    self._lower_cluster(cluster)
            elif builder.model.folds_inputs and can_fold(graph, chain[0]):
                self._operands[chain[0].output] = self._unstored(chain[0])
            elif chain[0].output not in feeds:
                self._lower(chain[0])
        self.outputs = [self._output(name, value) for name, value in outputs.items()]
        self.inputs = [self._input(value, feed) for value, feed in feeds.items()]

    def _add_layer(
        self, members: Sequence[Value], is_wide: bool, compute: Callable[[Builder], Stored]
    ) -> Stored:
        """`members` are the layer's nodes, with the last first."""
        value, launches = members[0], self._builder.launches
        name, first = value.name or value.op.label, len(launches)
        with exact_indices(name):
            builder = self._builder.for_layer(name, is_wide or value.name in self._wide)
            spare = self._spares.get(value) if is_worth_skipping(members) else None
            if spare and (count := self._results.get(spare.count)):
                result = compute(builder)
                skip_spare(builder, range(first, len(launches)), members, result, spare, count)
            else:
                result, spare = self._repeats.compute(value, compute, builder), None
        self._results[value] = result
        self._operands[value] = result.reshape(value.extents)
        operations = tuple(member.op.label for member in reversed(members))
        port = Port(name, value.extents, result.layout, result.parts.ids)
        passes, hides = range(first, len(launches)), any(map(hides_nan, members))
        self.layers.append(Layer(name, operations, passes, port, hides_nan=hides, spare=spare))
        return result

    def _store_view(self, value: Value) -> Stored:
        view = self._operands[value]
        return self._add_layer([value], view.is_wide, lambda b: materialize(b, view, "move"))

    def _lower(self, group: Group) -> None:
        value = group.output
        if isinstance(value.op, nodes.Constant):
            self._operands[value] = Constant(self._builder, value)
        elif isinstance(value.op, nodes.Size):
            self._operands[value] = Size(value.op.size)
        elif isinstance(value.op, nodes.Table):
            self._operands[value] = table(self._builder, value.op.formula, value.extents[0])
        elif isinstance(value.op, nodes.VIEWS):
            with exact_indices(value.name):
                self._operands[value] = self._view(value)
        else:
            self._free_bindings(group)
            self._add_layer(group.members, self._needs_width(group), partial(self._compute, group))

    def _unstored(self, group: Group) -> Operand:
        value = group.output
        if isinstance(value.op, nodes.Concat):
            return gather.Joined([self._operands[x] for x in value.inputs], value.op.axis)
        return self._expression(value, {})

    def _lower_cluster(self, cluster: Cluster) -> None:
        members, last = _members(cluster.groups), cluster.groups[-1]
        outside = set().union(*(group.operands for group in cluster.groups)) - set(members)
        sources = [self._operands[value] for value in outside]
        fits = sum(source.bindings for source in sources) <= self._builder.profile.max_inputs
        is_whole = not any(map(is_split, sources))
        if kernel := fits and is_whole and cluster.kernel(self._builder, self._expression):
            whole = Group(last.output, members, last.anchor, operands=outside)
            self._add_layer(members, self._needs_width(whole), kernel)
        else:
            for group in cluster.groups:
                self._lower(group)

    def _view(self, value: Value) -> Operand:
        (source,) = value.inputs
        x = self._operands[source]
        if x.depth >= _MAX_VIEW_DEPTH or x.bindings > _MAX_VIEW_BINDINGS:
            x = self._store_view(source).reshape(source.extents)
        match value.op:
            case nodes.Transpose(permutation):
                return x.transpose(permutation)
            case nodes.Gather(axis, indices, fill):
                return gather.gather(self._builder, x, axis, indices, fill)
            case nodes.Remap(axis):
                return gather.remap(self._builder, x, value.op, value.extents[axis])
        return x.reshape(value.extents)

    def _free_bindings(self, group: Group) -> None:
        """Store the views that read tables, until the layer has bindings to spare."""
        sources = dict.fromkeys(x for member in group.members for x in member.inputs)
        views = [source for source in sources if source in group.operands]
        needed = sum(self._operands[view].bindings for view in views)
        for view in views:
            saving = self._operands[view].bindings - 1
            if needed >= self._builder.profile.max_inputs and saving > 0:
                self._store_view(view)
                needed -= saving

    def _needs_width(self, group: Group) -> bool:
        """Statistics are few and often large, so they and what is made of them alone stay wide."""
        if group.anchor is not None and not isinstance(group.anchor.op, nodes.Concat):
            return isinstance(group.anchor.op, nodes.Reduce)
        variables = [x for x in group.operands if not isinstance(x.op, nodes.GIVEN)]
        return (all if group.anchor is None else any)(self._operands[x].is_wide for x in variables)

    def _expression(self, value: Value, known: dict[Value, Operand]) -> Operand:
        """`value` as its reader computes it from what lies outside its layer."""
        if value not in known:
            if isinstance(value.op, nodes.Map) and value not in self._operands:
                sources = [self._expression(source, known) for source in value.inputs]
                known[value] = Computed(value.op.function, sources, value.extents)
            else:
                known[value] = self._operands[value]
        return known[value]

    def _epilogue(self, group: Group, anchor: Value, known: Mapping[Value, Operand]) -> Epilogue:
        def attach(y: Operand) -> Operand:
            return self._expression(group.output, {**known, anchor: y})

        return Epilogue(anchor.extents, attach, group.output)

    def _compute_chain(self, fusion: Fusion, chain: Sequence[Group], builder: Builder) -> Stored:
        anchors = [group.anchor for group in chain if group.anchor is not None]
        source = anchors[0].inputs[0]
        layout = builder.layout(source.extents, on_axis(source.ndim, 1, 4))
        x = builder.store(self._operands[source], layout, "x")
        links = [
            Link(
                **vars(layer),
                weight=self._operands[anchor.inputs[1]],
                epilogue=self._epilogue(group, anchor, {source: x}),
            )
            for layer, group, anchor in zip(describe(chain), chain, anchors, strict=True)
        ]
        return fusion.kernel(builder, x, links)

    def _compute(self, group: Group, builder: Builder) -> Stored:
        anchor = group.anchor
        if anchor is None:
            return materialize(builder, self._expression(group.output, {}), "elementwise")
        operands = [self._expression(source, {}) for source in anchor.inputs]
        epilogue = self._epilogue(group, anchor, {})
        x, other = operands[0], operands[-1]
        match op := anchor.op:
            case nodes.Conv() | nodes.FilterGradient() if has_open(other.shape):
                raise UnsupportedError(
                    f"layer {builder.layer!r} ({op.label}) needs a second input of one size: "
                    "fix that with shapes="
                )
            case nodes.Conv(algorithm=algorithm):
                kernel = _convolution(builder, algorithm)
                if has_open(x.shape) and algorithm not in _FOR_OPEN_SIZES:
                    kernel = _convolution(builder, "auto")
                return kernel(builder, op, x, other, epilogue)
            case nodes.FilterGradient(window):
                return filter_gradient(builder, window, x, other, epilogue)
            case nodes.MatMul():
                return matmul.matmul(builder, x, other, epilogue)
            case nodes.Pool(window, combine):
                return channelwise.pool(builder, window, x, combine, epilogue)
            case nodes.Reduce(combine):
                return reduce(builder, x, anchor.extents, combine, epilogue)
            case nodes.Take(axis):
                return gather.take(builder, x, axis, other, epilogue)
            case nodes.Concat(axis):
                return gather.concat(builder, operands, axis, epilogue)
            case nodes.Suppress():
                return suppress(builder, operands, anchor.extents)
            case nodes.Custom():
                return custom(builder, op, operands, anchor.extents)
        raise NotImplementedError(op)

    def _output(self, name: str, value: Value) -> Port:
        operand = self._operands[value]
        layout = self._builder.layout_like(None, value.extents)
        if not math.prod(value.extents):
            return Port(name, value.extents, layout, ())
        stored = operand.resolve() or operand.place(layout) or self._store_view(value)
        stored.parts.is_used = True
        return Port(name, value.extents, stored.layout, stored.parts.ids, is_share(value))

    def _input(self, value: Value, feed: Feed) -> Port:
        stored = feed.resolve()
        if stored is None or not stored.parts.is_used:
            return Port(
                value.name, value.extents, self._builder.layout_like(None, value.extents), ()
            )
        return Port(value.name, value.extents, stored.layout, stored.parts.ids)
