"""The statements of a shader, and the functions that hold them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from glconv.shader.expressions import Expr, Name, Type

Kind = Literal["let", "declare", "assign", "do", "loop", "if"]


@dataclass(eq=False, slots=True)
class Statement:
    """One line of a shader, or a block of lines.

    | kind | meaning |
    |---|---|
    | let | `name` is `value`, and never changes |
    | declare, assign | `name` starts as `value`, or becomes it |
    | do | `value` is computed for its effect: a store, a barrier, a return |
    | loop | `body` runs with `name` counting from zero up to `value` |
    | if | `body` runs where `value` holds |
    """

    kind: Kind
    value: Expr
    name: Name | None = None
    body: list[Statement] = field(default_factory=list)
    loads: int = 0
    """How many times a `let` reads memory."""
    trips: int = 1
    """How many times a block's body usually runs."""
    is_sealed: bool = False
    """Whether a block keeps all its work inside, even what could be hoisted out of it."""


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    returns: Type
    parameters: tuple[Name, ...]
    body: list[Statement]

    def __call__(self, *arguments: Expr) -> Expr:
        return Expr("call", self.returns, arguments, self)


BARRIER = Expr("barrier", Type.VOID)
BREAK = Expr("break", Type.VOID)


def returning(value: Expr) -> Expr:
    return Expr("return", Type.VOID, (value,))


def verbatim(text: str) -> Expr:
    """A user's statements in the target's own language."""
    return Expr("verbatim", Type.VOID, (), text)


def named_constant(name: str, value: Expr) -> Expr:
    """The definition of a number that a user's statements refer to by this very name.

    Only a literal can be a constant of the language.
    """
    return Expr("constant" if value.op == "literal" else "variable", Type.VOID, (value,), name)
