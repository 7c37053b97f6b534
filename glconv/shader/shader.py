"""A shader under construction: what kernels write into, for any target."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext

from glconv.shader.expressions import Expr, Name, Type, literal, vec4, where, whole_number
from glconv.shader.index import Index
from glconv.shader.indexing import Condition, Indexing
from glconv.shader.statements import BREAK
from glconv.shader.template import Template, template_of
from glconv.sizes.extents import (
    has_open,
    part_in,
)


class Shader(Indexing):
    """Collects code. `finish` gives a template, and `link` turns templates into programs."""

    def __init__(self, has_constant_loops: bool = False) -> None:
        """With `has_constant_loops`, the bounds of loops are literals, as WebGL1 demands."""
        super().__init__()
        self._has_constant_loops = has_constant_loops
        self._resources: dict[Hashable, Name] = {}

    def resource(self, key: Hashable, stem: str, kind: Hashable, is_mutable: bool = False) -> Name:
        """Memory that the shader reads or writes. The renderer declares it by its `kind`."""
        if key not in self._resources:
            self._resources[key] = Name(Type.RESOURCE, stem, 0, is_mutable, kind)
        return self._resources[key]

    @contextmanager
    def loops(
        self,
        stems: Sequence[str],
        spans: Sequence[range],
        sized: Collection[str] = (),
        ends: Mapping[int, int] | None = None,
    ) -> Iterator[list[Index]]:
        """Nested loops, outermost first. A span of one value needs none.

        `sized` names the loops whose length follows the layer's sizes, and not its kernel.
        `ends` has, for the loops in some places, an `Extent` at whose size they may stop. Their
        bodies must do no harm past it.
        """
        is_literal = self._has_constant_loops
        kept = sized if self.keeps_form and not is_literal else ()
        with ExitStack() as stack:
            counters = []
            for place, (stem, span) in enumerate(zip(stems, spans, strict=True)):
                if (trips := len(span)) == 1 and stem not in kept:
                    counters.append(Index(span.start))
                    continue
                may_stop = has_open([end := (ends or {}).get(place, 0)])
                turns = whole_number(part_in(span, end) if may_stop else trips)
                bound = literal(trips, Type.INDEX) if is_literal else turns
                counter = stack.enter_context(self.loop(stem, bound, trips))
                if is_literal and may_stop:
                    with self.when(counter >= turns):
                        self.do(BREAK)
                counters.append(self.named_index(counter, 0, trips - 1) + span.start)
            yield counters

    def where_holds(self, condition: Condition) -> AbstractContextManager[None]:
        """A branch that keeps its work inside, unless the condition is known to hold."""
        if condition is True:
            return nullcontext()
        return self.when(literal(0.0) > 0.0 if condition is False else condition, is_sealed=True)

    def select(self, condition: Condition, value: Expr, otherwise: Expr) -> Expr:
        """One of two values. Unlike a product with zero, this keeps a NaN out."""
        if isinstance(condition, bool):
            return value if condition else otherwise
        return self.let("kept", where(condition, value, otherwise))

    def select_lanes(self, conditions: Sequence[Condition], value: Expr, otherwise: Expr) -> Expr:
        """`select` with a condition for each of the four lanes."""
        if len(set(conditions)) == 1:
            return self.select(conditions[0], value, otherwise)
        lanes = []
        for condition, lane in zip(conditions, "xyzw", strict=True):
            kept, other = value.lanes(lane), otherwise.lanes(lane)
            if isinstance(condition, bool):
                lanes.append(kept if condition else other)
            else:
                lanes.append(where(condition, kept, other))
        return self.let("kept", vec4(*lanes))

    def finish(self) -> Template:
        return template_of(self, {name: key for key, name in self._resources.items()})
