"""The shader that a kernel writes into: one that can read tensors, however they are stored."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

from glconv.lowering.coordinates import Coordinates
from glconv.shader import Expr, Index, Shader, Type
from glconv.shader.expressions import cast, hidden, literal, number
from glconv.shader.indexing import Condition
from glconv.shader.statements import BREAK
from glconv.target.layout import Layout


class Skip(NamedTuple):
    """Along `axis` of a pass's target, only the first `count * unit` entries are used."""

    axis: int
    unit: int
    read_count: Callable[[KernelShader], Expr]


class KernelShader(Shader):
    language: ClassVar[str]
    """The language in which a user's custom kernel must be written."""

    is_guarded = False
    """Whether `guard_loops` was called."""

    @abstractmethod
    def load(self, layout: Layout, parts: Sequence[int], vector: Coordinates, stem: str) -> Expr:
        """One vector of the tensor that has these parts. Outside the tensor it is arbitrary."""

    @abstractmethod
    def image_pixel(self, centre: Expr, size: Expr) -> Expr:
        """The colour at a pixel's `centre`, in the page's image of this `size`. Both are vec2s."""

    @abstractmethod
    def settings(self, count: int) -> list[Expr]:
        """The vectors that the page sets for each run."""

    @abstractmethod
    def _unless_cut_short(self, turns: Expr, value: Expr) -> Expr:
        """Pass `value` on, and let the runtime know if `turns` is less than two."""

    def guard_loops(self, value: Expr) -> Expr:
        """Check that the driver still runs loops. Mesa's software ones silently stop at a limit."""
        turns = self.declare("turns", literal(0.0))
        with self.loop("turn", literal(999, Type.INDEX), 2) as turn:
            with self.when(cast(Type.FLOAT, turn) > hidden(1.5)):
                self.do(BREAK)
            self.assign(turns, turns + 1.0)
        self.is_guarded = True
        return self._unless_cut_short(turns, value)

    def leave_if_spare(
        self, skip: Skip, layout: Layout, first: Index, provided: Condition = True
    ) -> None:
        """End the thread if its `first` vector along the skipped axis has only spare entries."""
        start = self.as_float(first * layout.lanes[skip.axis])
        is_spare = start >= skip.read_count(self) * number(float(skip.unit))
        if (leaves := self.all([is_spare, provided])) is not False:
            with self.where_holds(leaves):
                self.do(Expr("exit", Type.VOID))

    def _from_parts(self, layout: Layout, part: Index, load: Callable[[int], Expr]) -> Expr:
        """Load from every part that `part` can stand for, and keep the right value."""
        lowest, highest = (min(max(bound, 0), layout.parts - 1) for bound in (part.low, part.high))
        value = load(lowest)
        for place in range(lowest + 1, highest + 1):
            value = self.select(self.within(part, place, None), load(place), value)
        return value


Body = Callable[[KernelShader, Sequence[Coordinates]], Sequence[Expr]]
"""Writes the code of one thread: given the coordinates of its vectors, it returns their values."""
