"""Collects statements. Equal values are computed once, outside every loop that they can leave."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from glconv.shader.expressions import Expr, Name, Type
from glconv.shader.statements import Function, Statement


class _Scope(NamedTuple):
    """A block that is still being written."""

    statements: list[Statement]
    known: dict[Hashable, Name]
    floor: int
    """The depth of the outermost block to which a value may be hoisted from here."""
    trips: int


class Code:
    """The functions of a shader, under construction."""

    def __init__(self) -> None:
        self.functions: list[Function] = []
        """The shader's own functions, which `main` or a user's text may call."""
        self.main: list[Statement] = []
        self.iterations = 0
        """The turns of all loops together, which is what llvmpipe sets a limit on."""
        self.memo: dict[Hashable, Any] = {}
        """Where callers keep what they would otherwise build again, for as long as it is valid."""
        self._scopes = [_Scope(self.main, {}, 0, 1)]

    @property
    def depth(self) -> int:
        return len(self._scopes) - 1

    def let(self, stem: str, value: Expr, loads: int = 0, purpose: Hashable = None) -> Expr:
        """Give `value` a name, or find the one that it has.

        Equal values with different purposes stay apart. They may be equal only for the sizes at
        hand, and the shader would then differ from those of other layers.
        """
        if isinstance(value, Name) and not value.is_mutable:
            return value
        scopes, depth = self._scopes, 0
        for leaf in value.leaves:
            if isinstance(leaf, Name):
                if leaf.is_mutable:
                    return self._define(stem, value, loads, len(scopes) - 1)
                if leaf.depth > depth:
                    depth = leaf.depth
        key, home = (value.form, value.leaves, purpose), max(depth, scopes[-1].floor)
        for scope in scopes[depth : home + 1]:
            if (name := scope.known.get(key)) is not None:
                return name
        name = scopes[home].known[key] = self._define(stem, value, loads, home)
        return name

    def _define(self, stem: str, value: Expr, loads: int, depth: int) -> Name:
        name = Name(value.type, stem, depth)
        self._scopes[depth].statements.append(Statement("let", value, name, loads=loads))
        return name

    def declare(self, stem: str, initial: Expr) -> Name:
        """A variable to assign to. What reads it is neither shared nor hoisted."""
        name = Name(initial.type, stem, self.depth, is_mutable=True)
        self._scopes[-1].statements.append(Statement("declare", initial, name))
        return name

    def assign(self, variable: Name, value: Expr) -> None:
        self._scopes[-1].statements.append(Statement("assign", value, variable))

    def do(self, effect: Expr) -> None:
        self._scopes[-1].statements.append(Statement("do", effect))

    @contextmanager
    def _block(self, statement: Statement) -> Iterator[None]:
        memo, floor = self.memo, self._scopes[-1].floor
        if statement.is_sealed:
            self.memo, floor = dict(memo), len(self._scopes)
        self._scopes.append(_Scope(statement.body, {}, floor, max(statement.trips, 1)))
        if statement.kind == "loop":
            self.iterations += math.prod(scope.trips for scope in self._scopes)
        yield
        # The block joins its parent only now, so that it follows what was hoisted out of it.
        self._scopes.pop()
        self._scopes[-1].statements.append(statement)
        self.memo = memo

    @contextmanager
    def loop(self, stem: str, bound: Expr, trips: int) -> Iterator[Name]:
        """A loop whose counter runs from zero up to `bound`, which is `trips`."""
        counter = Name(Type.INDEX, stem, len(self._scopes))
        with self._block(Statement("loop", bound, counter, trips=trips)):
            yield counter

    @contextmanager
    def when(
        self, condition: Expr, *, is_rare: bool = False, is_sealed: bool = False
    ) -> Iterator[None]:
        """A branch. The loads of a rare one are not counted, and nothing leaves a sealed one."""
        with self._block(Statement("if", condition, trips=int(not is_rare), is_sealed=is_sealed)):
            yield

    @contextmanager
    def function(self, name: str, returns: Type, parameters: Sequence[Name]) -> Iterator[Function]:
        """A function of this shader alone. The block writes its body."""
        function = Function(name, returns, tuple(parameters), [])
        caller = self._scopes, self.memo
        self._scopes, self.memo = [_Scope(function.body, {}, 0, 1)], {}
        yield function
        self._scopes, self.memo = caller
        self.functions.append(function)
