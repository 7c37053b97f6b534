"""Hands each layer of a graph to its kernel."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence

from glconv.graph import Graph, Value, nodes
from glconv.graph.fuse import Group, fuse
from glconv.webgl.kernels import channelwise, gather, matmul
from glconv.webgl.kernels.auto import auto
from glconv.webgl.kernels.builder import Builder
from glconv.webgl.kernels.custom import custom
from glconv.webgl.kernels.direct import direct
from glconv.webgl.kernels.elementwise import Computed, Epilogue, materialize
from glconv.webgl.kernels.filter_gradient import filter_gradient
from glconv.webgl.kernels.im2col import im2col
from glconv.webgl.kernels.operands import Operand, Stored
from glconv.webgl.kernels.packed2x2 import packed2x2
from glconv.webgl.kernels.reduce import reduce
from glconv.webgl.kernels.uploads import Feed, Known
from glconv.webgl.layout import Layout
from glconv.webgl.plan import Layer, Port

_CONVOLUTIONS = {
    "auto": auto,
    "direct": direct,
    "im2col": im2col,
    "matmul": matmul.pointwise,
    "packed2x2": packed2x2,
    "unpacked": packed2x2,
}
_MAX_VIEW_DEPTH = 12
_MAX_VIEW_SAMPLERS = 3


class Lowering:
    """Fills `builder` with the draws of `graph`, and finds its ports and layers."""

    def __init__(
        self, builder: Builder, graph: Graph, layouts: Mapping[str, Layout], wide: Collection[str]
    ) -> None:
        self._builder = builder
        self._wide = wide
        feeds = {x: Feed(builder, x.shape, layouts.get(x.name)) for x in graph.inputs}
        self._operands: dict[Value, Operand] = dict(feeds)
        self.layers: list[Layer] = []
        for group in fuse(graph, max_operands=builder.profile.texture_units // 2 + 1):
            if group.output not in feeds:
                self._lower(group)
        self.outputs = [self._output(name, value) for name, value in graph.outputs.items()]
        self.inputs = [self._input(value, feed) for value, feed in feeds.items()]

    def _begin(self, value: Value, is_wide: bool) -> int:
        self._builder.layer = value.name or value.op.label
        self._builder.format = self._builder.profile.format(is_wide or value.name in self._wide)
        return len(self._builder.draws)

    def _end(self, members: Sequence[Value], first: int, result: Stored) -> None:
        value, name = members[0], self._builder.layer
        self._operands[value] = result.reshape(value.shape)
        operations = tuple(member.op.label for member in reversed(members))
        port = Port(name, value.shape, result.layout, result.textures.ids)
        self.layers.append(Layer(name, operations, range(first, len(self._builder.draws)), port))

    def _draw_view(self, value: Value) -> Stored:
        view = self._operands[value]
        first = self._begin(value, view.is_wide)
        result = materialize(self._builder, view, "move")
        self._end([value], first, result)
        return result

    def _lower(self, group: Group) -> None:
        value = group.output
        if isinstance(value.op, nodes.Constant):
            self._operands[value] = Known(self._builder, value.op.array)
        elif isinstance(value.op, nodes.VIEWS):
            self._operands[value] = self._view(value)
        else:
            self._free_units(group)
            first = self._begin(value, self._needs_width(group))
            self._end(group.members, first, self._compute(group))

    def _view(self, value: Value) -> Operand:
        (source,) = value.inputs
        x = self._operands[source]
        if x.depth >= _MAX_VIEW_DEPTH or x.samplers > _MAX_VIEW_SAMPLERS:
            x = self._draw_view(source).reshape(source.shape)
        match value.op:
            case nodes.Transpose(permutation):
                return x.transpose(permutation)
            case nodes.Gather(axis, indices, fill):
                return gather.gather(self._builder, x, axis, indices, fill)
        return x.reshape(value.shape)

    def _free_units(self, group: Group) -> None:
        """Draw the views that read tables, until the layer has texture units to spare."""
        sources = dict.fromkeys(x for member in group.members for x in member.inputs)
        views = [source for source in sources if source in group.operands]
        for view in views:
            needed = sum(self._operands[source].samplers for source in views)
            if needed >= self._builder.profile.texture_units and self._operands[view].samplers > 1:
                self._draw_view(view)

    def _needs_width(self, group: Group) -> bool:
        """Statistics are few and often large, so they and what is made of them alone stay wide."""
        if group.anchor is not None and not isinstance(group.anchor.op, nodes.Concat):
            return isinstance(group.anchor.op, nodes.Reduce)
        variables = [x for x in group.operands if not isinstance(x.op, nodes.Constant)]
        return (all if group.anchor is None else any)(self._operands[x].is_wide for x in variables)

    def _expression(self, value: Value, known: dict[Value, Operand]) -> Operand:
        """`value` as its reader computes it from what lies outside its layer."""
        if value not in known:
            if isinstance(value.op, nodes.Map) and value not in self._operands:
                sources = [self._expression(source, known) for source in value.inputs]
                known[value] = Computed(value.op.function, sources, value.shape)
            else:
                known[value] = self._operands[value]
        return known[value]

    def _compute(self, group: Group) -> Stored:
        builder, anchor = self._builder, group.anchor
        if anchor is None:
            return materialize(builder, self._expression(group.output, {}), "elementwise")
        operands = [self._expression(source, {}) for source in anchor.inputs]
        epilogue = Epilogue(anchor.shape, lambda y: self._expression(group.output, {anchor: y}))
        x, other = operands[0], operands[-1]
        match op := anchor.op:
            case nodes.Conv(algorithm=algorithm):
                return _CONVOLUTIONS[algorithm](builder, op, x, other, epilogue)
            case nodes.FilterGradient(window):
                return filter_gradient(builder, window, x, other, epilogue)
            case nodes.MatMul():
                return matmul.matmul(builder, x, other, epilogue)
            case nodes.Pool(window, combine):
                return channelwise.pool(builder, window, x, combine, epilogue)
            case nodes.Reduce(combine):
                return reduce(builder, x, anchor.shape, combine, epilogue)
            case nodes.Take(axis):
                return gather.take(builder, x, axis, other)
            case nodes.Concat(axis):
                return gather.concat(builder, operands, axis)
            case nodes.Custom():
                return custom(builder, op, operands, anchor.shape)
        raise NotImplementedError(op)

    def _output(self, name: str, value: Value) -> Port:
        operand = self._operands[value]
        layout = self._builder.layout_like(None, value.shape)
        if not math.prod(value.shape):
            return Port(name, value.shape, layout, ())
        stored = operand.resolve() or operand.place(layout) or self._draw_view(value)
        stored.textures.is_used = True
        return Port(name, value.shape, stored.layout, stored.textures.ids)

    def _input(self, value: Value, feed: Feed) -> Port:
        stored = feed.resolve()
        if stored is None or not stored.textures.is_used:
            return Port(value.name, value.shape, self._builder.layout_like(None, value.shape), ())
        return Port(value.name, value.shape, stored.layout, stored.textures.ids)
