"""Runs a graph that was made for one image on each image of a batch.

The batch takes the place of a leading axis of 1, and goes before any other shape. A network's
layers thus keep their ranks, and fuse as they would in a file that was saved for the batch.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Sequence

from glconv.arrays import Shape
from glconv.errors import UnsupportedError
from glconv.graph import build, nodes, remaps
from glconv.graph.build import apply
from glconv.graph.checks import any_of
from glconv.graph.graph import Graph
from glconv.graph.sizing import inherit
from glconv.graph.value import Value
from glconv.limits import MAX_INTEGER
from glconv.sizes import POSITION, high_of


def batched_shape(shape: Shape, batch: int) -> Shape:
    return (batch, *(shape[1:] if shape[:1] == (1,) else shape))


def for_each_image(graph: Graph, names: Collection[str], batch: int) -> Graph:
    """`graph` with a batch in the inputs of these names, and in every output.

    All images share the other inputs. `batch` may be an open size or a count.
    """
    batcher = _Batcher(batch)
    for value in graph.values:
        if isinstance(value.op, nodes.Input) and value.name in names:
            made = build.placeholder("", batched_shape(value.shape, batch))
        elif any(x in batcher.batched for x in value.inputs):
            made = build.reshape(batcher.node(value), batched_shape(value.shape, batch))
        else:
            continue
        batcher.batched[value] = inherit(made, value)
    outputs = {name: batcher.whole(y) for name, y in graph.outputs.items()}
    return Graph([batcher.batched.get(x, x) for x in graph.inputs], outputs)


class _Batcher:
    def __init__(self, batch: int) -> None:
        self._batch = batch
        self.batched: dict[Value, Value] = {}
        """What each value that differs from image to image has become."""

    def _as(self, value: Value, shape: Shape) -> Value:
        """`value` as (batch, *shape). One that the images share is repeated."""
        whole = (self._batch, *shape)
        if value in self.batched:
            return build.reshape(self.batched[value], whole)
        return build.broadcast(build.reshape(value, (1, *shape)), whole)

    def whole(self, value: Value) -> Value:
        return self._as(value, batched_shape(value.shape, self._batch)[1:])

    def _stacked(self, value: Value) -> Value:
        return self._as(value, value.shape)

    def _joined(self, value: Value) -> Value:
        """All the images' values, one after the other along the first axis."""
        return build.reshape(self.whole(value), (self._batch * value.shape[0], *value.shape[1:]))

    def node(self, value: Value) -> Value:
        """The results of all the images in order, in whichever shape is simplest."""
        op, sources, shape = value.op, value.inputs, value.shape
        shares_rest = not any(x in self.batched for x in sources[1:])
        joined_shape = (self._batch * shape[0], *shape[1:]) if shape else ()
        match op:
            case nodes.Reshape():
                return self.batched[sources[0]]
            case nodes.Map():
                return self._broadcast(value)
            case nodes.MatMul() if len(shape) == 2 and shares_rest:
                return Value(op, [self._joined(sources[0]), sources[1]], joined_shape)
            case nodes.MatMul():
                return self._broadcast(value)
            case nodes.Conv() if shares_rest:
                return Value(op, [self._joined(sources[0]), sources[1]], joined_shape)
            case nodes.Pool(window) if window.rank < len(shape):
                return Value(op, [self._joined(sources[0])], joined_shape)
            case nodes.Suppress() if not any(x in self.batched for x in sources[2:]):
                return Value(op, [*map(self._joined, sources[:2]), *sources[2:]], joined_shape)
            case nodes.Take(axis) if not shares_rest:
                return self._taken(value, axis)
            case nodes.Checked():
                x = self.whole(sources[0])
                return Value(op, [x, any_of(self._stacked(sources[1]))], x.shape)
            case nodes.Counted():
                raise UnsupportedError(
                    "the model cannot run on each image of a batch, as the size of an output "
                    "depends on the data"
                )
            case nodes.Concat():
                return self._along_axes(value, sources)
            case nodes.Transpose() | nodes.Reduce() | nodes.Gather() | nodes.Remap() | nodes.Take():
                return self._along_axes(value, sources[:1])
        return self._one_by_one(value)

    def _broadcast(self, value: Value) -> Value:
        """A node whose inputs broadcast, so that the shared ones need no copies."""
        is_product = isinstance(value.op, nodes.MatMul)
        skipped = int(value.shape[:1] == (1,) and not (is_product and value.ndim == 2))

        def operand(x: Value) -> Value:
            own = ((1,) * (value.ndim - x.ndim) + x.shape)[skipped:]
            if x in self.batched:
                return self._as(x, own)
            return build.reshape(x, (1, *own)) if is_product else x

        inputs = [operand(x) for x in value.inputs]
        return Value(value.op, inputs, (self._batch, *value.shape[skipped:]))

    def _along_axes(self, value: Value, data: Sequence[Value]) -> Value:
        """A node that works along axes of `data`, which are its first inputs."""
        op = value.op
        keeps_first = all(x.shape[:1] == (1,) for x in (value, *data))
        match op:
            case nodes.Transpose(permutation):
                keeps_first = keeps_first and permutation[0] == 0
                op = op if keeps_first else nodes.Transpose((0, *(a + 1 for a in permutation)))
            case nodes.Gather() | nodes.Remap() | nodes.Take() | nodes.Concat():
                keeps_first = keeps_first and op.axis > 0
                op = op if keeps_first else dataclasses.replace(op, axis=op.axis + 1)
        inputs = [self._as(x, x.shape[keeps_first:]) for x in data]
        shape = (self._batch, *value.shape[keeps_first:])
        return Value(op, [*inputs, *value.inputs[len(data) :]], shape)

    def _taken(self, value: Value, axis: int) -> Value:
        """A `Take` for which each image has its own positions."""
        source, indices = value.inputs
        x, places, length = source, self._stacked(indices), source.shape[axis]
        if source in self.batched:
            if high_of(self._batch * length) > MAX_INTEGER:
                return self._one_by_one(value)
            # The images' axes are laid end to end, and each position moves to its image's stretch.
            before, after = source.shape[:axis], source.shape[axis + 1 :]
            order = (*range(1, axis + 1), 0, *range(axis + 1, source.ndim + 1))
            x = build.transpose(self._stacked(source), order)
            x = build.reshape(x, (*before, self._batch * length, *after))
            own = apply("if_negative", places, places + length)
            is_inside = apply("less_equal", 0, own) * apply("less", own, length)
            moved = own + build.positions(places.shape, 0) * length
            places = build.wide(apply("where", is_inside, moved, self._batch * length), places)
        taken = build.take(x, axis, places)
        return build.transpose(taken, (axis, *range(axis), *range(axis + 1, taken.ndim)))

    def _one_by_one(self, value: Value) -> Value:
        """A copy of the node for each image that there is room for, as a custom kernel needs."""

        def of_image(x: Value, number: int) -> Value:
            if x not in self.batched:
                return x
            return build.reshape(remaps.remap(self.batched[x], 0, POSITION + number, 1), x.shape)

        results = [
            Value(value.op, [of_image(x, number) for x in value.inputs], value.shape)
            for number in range(max(high_of(self._batch), 1))
        ]
        whole = build.concat([build.reshape(y, (1, *value.shape)) for y in results], 0)
        return remaps.first(whole, 0, self._batch)
