"""Writes the graph that has room for the largest image, and does what every probe does."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Sequence

import numpy as np

from glconv.anysize import movements
from glconv.anysize.extents import Extents
from glconv.anysize.formulas import Formula, Number
from glconv.anysize.probes import Seen, refusal, sources_of
from glconv.arrays import Shape
from glconv.boxes import matching_axes
from glconv.graph import Graph, Value, build, nodes
from glconv.ops.resampling import Axis


class Roomy:
    """A roomy copy of each node of a template. It raises `UnsupportedError` if one has none."""

    def __init__(
        self,
        template: Graph,
        probes: Sequence[dict[Value, Seen]],
        extents: Extents,
    ) -> None:
        self._probes, self._extents = probes, extents
        values = [value for value in template.values if value in probes[0]]
        self._sizes = {value: self._real_shape(value) for value in values}
        self._copies: dict[Value, Value] = {}
        windows = [value for value in values if _reads_neighbours(value)]
        zeroed = {value.inputs[0] for value in windows if _neutral(value) == 0}
        self._zeroed = {value for value in zeroed if self._follows(value) and value.inputs}
        """These are masked once for all their readers, so that the mask joins their own pass."""
        for value in values:
            copy = self._copy(value)
            if copy not in (self._copies[x] for x in sources_of(value)):
                copy.is_wide = copy.is_wide or value.is_wide
            if value in self._zeroed:
                copy = extents.masked(copy, dict(enumerate(self._sizes[value])), 0)
            copy.name = copy.name or value.name
            self._copies[value] = copy
        self.shapes = {name: self._sizes[value] for name, value in template.outputs.items()}
        """The real shape of each output."""
        outputs = {name: self._masked(y, range(y.ndim), 0) for name, y in template.outputs.items()}
        inputs = [*(self._copies[x] for x in template.inputs), extents.input]
        self.graph = Graph(inputs, outputs).name_values()

    def _real_shape(self, value: Value) -> tuple[Number, ...]:
        columns = zip(*(probe[value].shape for probe in self._probes), strict=True)
        return tuple(self._number(value, column) for column in columns)

    def _number(self, value: Value, in_probes: Sequence[int]) -> Number:
        if (number := self._extents.fit(in_probes)) is None:
            raise refusal(value.name, "has a size that follows neither the height nor the width")
        return number

    def _follows(self, value: Value, axes: Sequence[int] | None = None) -> bool:
        """Whether the size of one of a value's `axes`, or of any, follows the image's."""
        sizes = self._sizes[value]
        return any(
            isinstance(sizes[a], Formula) for a in (range(len(sizes)) if axes is None else axes)
        )

    def _room(self, value: Value) -> Shape:
        return tuple(self._extents.range_of(size)[1] for size in self._sizes[value])

    def _masked(self, value: Value, axes: Sequence[int], fill: float) -> Value:
        if fill == 0 and value in self._zeroed:
            return self._copies[value]
        sizes = {axis: self._sizes[value][axis] for axis in axes}
        return self._extents.masked(self._copies[value], sizes, fill)

    def _copy(self, value: Value) -> Value:
        op, sources = value.op, sources_of(value)
        inputs = [self._copies[x] for x in sources]
        details = [probe[value].detail for probe in self._probes]
        if value.resized is not None:
            return self._resized(value, details)
        match op:
            case nodes.Input():
                return build.placeholder(value.name, self._room(value))
            case nodes.Constant():
                return self._constant(value, op, details)
            case nodes.Gather():
                return self._gathered(value, op, details)
            case nodes.Conv() | nodes.Pool() if not any(map(self._follows, sources[1:])):
                return self._windowed(value, op, details)
            case nodes.Reduce(combine):
                axes = [axis for axis, size in enumerate(self._sizes[value]) if size == 1]
                inputs = [self._masked(sources[0], axes, nodes.IDENTITY[combine])]
            case nodes.MatMul():
                inputs = [self._masked(x, [x.ndim - 1 - at], 0) for at, x in enumerate(sources)]
            case _ if not self._keeps_corner(value):
                raise refusal(value.name, f"({op.label}) mixes an axis of the image with another")
        return Value(op, inputs, self._room(value))

    def _keeps_corner(self, value: Value) -> bool:
        """Whether the real values of a node's inputs give its own, and they stay in its corner."""
        sources = value.inputs
        match value.op:
            case nodes.Map() | nodes.Transpose() | nodes.Checked():
                return True
            case nodes.Concat(axis):
                return not any(self._follows(x, [axis]) for x in sources[:-1])
            case nodes.Take(axis):
                return not self._follows(sources[0], [axis])
            case nodes.Reshape() if self._follows(value):
                old, new = self._room(sources[0]), self._room(value)
                return math.prod(old) == math.prod(new) and all(
                    not self._follows(sources[0], before[1:])
                    and not self._follows(value, after[1:])
                    and np.array_equal(
                        self._product(sources[0], before), self._product(value, after)
                    )
                    for before, after in matching_axes(old, new)
                )
        return not any(map(self._follows, (value, *sources)))

    def _product(self, value: Value, axes: Sequence[int]) -> np.ndarray:
        return np.asarray(
            np.prod([self._extents.in_probes(self._sizes[value][a]) for a in axes], 0)
        )

    def _windowed(
        self, value: Value, op: nodes.Conv | nodes.Pool, befores: Sequence[Shape]
    ) -> Value:
        source, window, fill = value.inputs[0], op.window, _neutral(value)
        axes = range(value.ndim - window.rank, value.ndim)
        x = self._masked(source, axes, fill) if _reads_neighbours(value) else self._copies[source]
        least = []
        for axis, column in zip(axes, zip(*befores, strict=True), strict=True):
            least.append(min(column))
            if spread := max(column) - min(column):
                # "Same" padding with a stride depends on the size, so the input moves instead.
                if window.transposed:
                    raise refusal(value.name, "has padding that depends on the image's size")
                offset = self._number(value, [min(column) - before for before in column])
                places, size = np.arange(x.shape[axis] + spread), self._sizes[source][axis]
                x = movements.shifted(self._extents, x, axis, size, places, offset, fill)
        op = dataclasses.replace(op, window=dataclasses.replace(window, before=tuple(least)))
        return Value(op, [x, *(self._copies[x] for x in value.inputs[1:])], self._room(value))

    def _gathered(self, value: Value, op: nodes.Gather, tables: Sequence[np.ndarray]) -> Value:
        (source,) = value.inputs
        x, old, room = self._copies[source], self._sizes[source][op.axis], self._room(value)
        if isinstance(old, int) and all(np.array_equal(table, tables[0]) for table in tables):
            return build.gather(x, op.axis, tables[0], op.fill)
        found = movements.gathered(self._extents, x, op.axis, old, room[op.axis], tables, op.fill)
        if found is None or found.shape != room:
            raise refusal(value.name, "picks rows or columns in a way that depends on the size")
        return found

    def _resized(self, value: Value, axes: Sequence[dict[int, Axis]]) -> Value:
        assert value.resized is not None
        source, x = value.resized.source, self._copies[value.resized.source]
        # Axes that shrink go first, so that what lies between is small.
        for axis in sorted(range(x.ndim), key=lambda a: self._room(value)[a] / max(x.shape[a], 1)):
            old, new = self._sizes[source][axis], self._sizes[value][axis]
            sizes = self._extents.in_probes(old).tolist()
            seen = [own.get(axis, Axis.to_size(n, n)) for own, n in zip(axes, sizes, strict=True)]
            if all(each == Axis.to_size(each.size, each.size) for each in seen):
                continue
            found = movements.resized(self._extents, x, axis, old, new, seen, value.resized.method)
            if found is None:
                raise refusal(
                    value.name, "is a resize that is neither linear nor by a fixed, plain factor"
                )
            x = found
        return x

    def _constant(self, value: Value, op: nodes.Constant, arrays: Sequence[np.ndarray]) -> Value:
        if all(array is op.array for array in arrays):
            return Value(op, (), value.shape)
        largest = arrays[-1]
        if all(np.array_equal(x, largest[tuple(map(slice, x.shape))]) for x in arrays):
            return build.constant(largest[tuple(map(slice, self._room(value)))])
        if all(x.size == 1 for x in arrays):
            scalar = self._scalar(np.array([x.item() for x in arrays], np.float64))
            if scalar is not None:
                return build.wide(build.reshape(scalar, value.shape))
        raise refusal(value.name, "is a constant that depends on the image's size")

    def _scalar(self, numbers: np.ndarray) -> Value | None:
        """A size, or a multiple of a count of values or of its inverse, as a mean has."""
        extents = self._extents
        if (numbers == np.rint(numbers)).all():
            number = extents.fit(numbers.astype(np.int64).tolist())
            if number is not None:
                return extents.scalar(number)
        followers = dict.fromkeys(
            tuple(size for size in sizes if isinstance(size, Formula))
            for sizes in self._sizes.values()
        )
        for sizes, count in itertools.product(followers, (1, 2)):
            for factors in itertools.combinations(sizes, count):
                product = np.prod([extents.in_probes(size) for size in factors], 0)
                for function, ratios in (
                    ("multiply", numbers / product),
                    ("divide", numbers * product),
                ):
                    if np.allclose(ratios, ratios[0], rtol=1e-6, atol=0):
                        scalar = build.constant(ratios[0])
                        for size in factors:
                            scalar = build.apply(function, scalar, extents.scalar(size))
                        return scalar
        return None


def _reads_neighbours(value: Value) -> bool:
    """Whether a node has a window that can reach past the real end of its input."""
    if not isinstance(value.op, nodes.Conv | nodes.Pool) or value.resized is not None:
        return False
    window = value.op.window
    is_pointwise = max(window.kernel + window.stride) == 1 and not window.transposed
    return not is_pointwise or value.shape[2:] != value.inputs[0].shape[2:] or any(window.before)


def _neutral(value: Value) -> float:
    return nodes.IDENTITY[value.op.combine] if isinstance(value.op, nodes.Pool) else 0.0
