"""Builds a network's graph at many sizes of image, and lines the graphs up node by node."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from glconv.anysize.formulas import LONGEST_PERIOD, Formula, fit
from glconv.arrays import Array, Shape
from glconv.errors import Error, UnsupportedError
from glconv.graph import Graph, Value, nodes
from glconv.graph.fingerprints import digest

Size = tuple[int, int]
"""An image's height and width."""

MOST_LEAST = LONGEST_PERIOD + 1
"""A network may behave in other ways on images with a shorter side than this."""
_LAST_SQUARE = MOST_LEAST + 2 * LONGEST_PERIOD
_TEMPLATE_CHOICES = 8
_SCATTERED = 12


class Seen(NamedTuple):
    """What one node is at one size."""

    shape: Shape
    detail: Any = None
    """A window's padding, a gather's indices, a constant's array, or the axes of a resize."""


class Probe(NamedTuple):
    size: Size
    seen: dict[Value, Seen] | str
    """What each node of the template is at this size, or the name of one that has no match."""


def refusal(layer: str, reason: str) -> UnsupportedError:
    return UnsupportedError(
        f"one plan cannot serve every size up to max_size, as layer {layer!r} {reason}. "
        "Export the sizes that you need with shapes= instead"
    )


class Probes:
    """A network at every small square size, and at some sizes all over the range."""

    def __init__(self, graph_at: Callable[[Size], Graph], largest: Size) -> None:
        self._graph_at = graph_at
        # Builders leave out a pad or a crop of nothing, so the template is a graph with many nodes.
        candidates = self._graphs((n, n) for n in range(_LAST_SQUARE, MOST_LEAST, -1))
        graphs = [graph for _, graph in itertools.islice(candidates, _TEMPLATE_CHOICES)]
        self.template = max([*graphs, graph_at(largest)], key=lambda graph: len(graph.values))
        self.probes = self._probed((n, n) for n in range(1, _LAST_SQUARE + 1))

        sides = np.arange(MOST_LEAST, _LAST_SQUARE + 1)
        is_taken = np.isin(sides, [probe.size[0] for probe in self.probes]).astype(np.int64)
        takes = fit(np.stack([sides, sides], 1), is_taken)
        if not takes or (isinstance(takes, Formula) and takes.slope):
            raise refusal(next(iter(self.template.outputs)), "exists at too few sizes")
        self.takes = (1,) if isinstance(takes, int) else takes.table
        """For each remainder of a side, whether the network takes such sides."""

        generator = np.random.default_rng(0)
        beyond = [self.sides(most + 1, most + 3 * LONGEST_PERIOD)[-1] for most in largest]
        choices = [generator.choice(self.sides(MOST_LEAST, most), _SCATTERED) for most in beyond]
        for size in (*zip(*choices, strict=True), largest, beyond):
            size = (int(size[0]), int(size[1]))
            self.probes.append(Probe(size, _line_up(self.template, graph_at(size))))

    def sides(self, least: int, most: int) -> Array:
        """The sides in a range that the network takes."""
        sides = np.arange(least, most + 1)
        return np.asarray(sides[np.array(self.takes, bool)[sides % len(self.takes)]])

    def from_side(self, least: int) -> tuple[Array, list[dict[Value, Seen]]]:
        """The sizes with no side under `least`, and their nodes. The largest comes last."""
        probes = [probe for probe in self.probes if min(probe.size) >= least]
        if not {*self.sides(least, _LAST_SQUARE)} <= {probe.size[0] for probe in probes}:
            raise refusal(next(iter(self.template.outputs)), "does not exist at some sizes")
        seen = []
        for probe in probes:
            if isinstance(probe.seen, str):
                raise refusal(probe.seen, f"is another operation at size {probe.size}")
            seen.append(probe.seen)
        return np.array([probe.size for probe in probes]), seen

    def _graphs(self, sizes: Iterator[Size]) -> Iterator[tuple[Size, Graph]]:
        for size in sizes:
            with contextlib.suppress(Error):
                yield size, self._graph_at(size)

    def _probed(self, sizes: Iterator[Size]) -> list[Probe]:
        return [Probe(size, _line_up(self.template, graph)) for size, graph in self._graphs(sizes)]


def sources_of(value: Value) -> Sequence[Value]:
    """The inputs of a node. All the nodes of a resize count as one."""
    return value.inputs if value.resized is None else [value.resized.source]


def _line_up(template: Graph, graph: Graph) -> dict[Value, Seen] | str:
    if list(template.outputs) != list(graph.outputs):
        return next(iter(template.outputs))
    partners: dict[Value, Value] = {}
    seen: dict[Value, Seen] = {}
    pending = [
        *zip(template.inputs, graph.inputs, strict=True),
        *zip(template.outputs.values(), graph.outputs.values(), strict=True),
    ]
    while pending:
        ours, theirs = pending.pop()
        if ours in partners:
            if partners[ours] is theirs:
                continue
            return ours.name
        if ours.ndim != theirs.ndim or (found := _match(ours, theirs)) is None:
            return ours.name
        partners[ours], seen[ours] = theirs, Seen(theirs.shape, found[0])
        pending += zip(sources_of(ours), found[1], strict=True)
    return seen


def _match(ours: Value, theirs: Value) -> tuple[Any, Sequence[Value]] | None:
    """The detail of `theirs` and its sources, if it is the same operation as `ours`.

    A resize or a gather also matches its own absence, as one that changes nothing.
    """
    op, other = ours.op, theirs.op
    if ours.resized is not None:
        if theirs.resized is not None and theirs.resized.method == ours.resized.method:
            return theirs.resized.axes, sources_of(theirs)
        return {}, [theirs]
    if isinstance(op, nodes.Gather):
        if isinstance(other, nodes.Gather) and not _is_left_out(ours, theirs):
            return (other.indices, theirs.inputs) if repr(other.fill) == repr(op.fill) else None
        return np.arange(theirs.shape[op.axis]), [theirs]
    if type(op) is not type(other) or len(ours.inputs) != len(theirs.inputs):
        return None
    if isinstance(op, nodes.Constant) and isinstance(other, nodes.Constant):
        is_same = op.array is other.array or np.array_equal(op.array, other.array, equal_nan=True)
        return (op.array if is_same else other.array), ()  # so that weights are kept only once
    if isinstance(op, nodes.Conv | nodes.Pool) and isinstance(other, nodes.Conv | nodes.Pool):
        window = dataclasses.replace(other.window, before=op.window.before)
        is_same = dataclasses.replace(other, window=window) == op
        return (other.window.before, theirs.inputs) if is_same else None
    if isinstance(op, nodes.Input):
        return (None, ()) if ours.name == theirs.name else None
    # The message of a check may name a shape.
    is_same = isinstance(op, nodes.Checked) or digest(*vars(op).values()) == digest(
        *vars(other).values()
    )
    return (None, theirs.inputs) if is_same else None


def _is_left_out(ours: Value, theirs: Value) -> bool:
    """Whether the gather `theirs` matches one that comes before `ours`, and not `ours` itself."""
    assert isinstance(ours.op, nodes.Gather) and isinstance(theirs.op, nodes.Gather)
    axis = ours.op.axis
    if theirs.resized is not None or theirs.op.axis != axis:
        return True
    is_shorter = _gathers_along(theirs, axis) < _gathers_along(ours, axis)
    return is_shorter and not _only_shifts(theirs.op.indices)


def _gathers_along(value: Value, axis: int) -> int:
    """How many of the gathers that end in `value`, with nothing between them, are along `axis`."""
    count = 0
    while isinstance(value.op, nodes.Gather) and value.resized is None:
        count += value.op.axis == axis
        value = value.inputs[0]
    return count


def _only_shifts(indices: Array) -> bool:
    """Whether a gather looks like a pad or a crop, which are the ones that can do nothing."""
    middle = indices.size // 2
    return bool((np.diff(indices[max(middle - 1, 0) : middle + 2]) == 1).all())
