"""Typed expressions. Python's operators build them: `total + weight * x.lanes("x")`."""

from __future__ import annotations

import functools
import math
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

from glconv.shader.types import Element
from glconv.shader.types import Type as Type
from glconv.sizes import Dim, float32


class Number(NamedTuple):
    """A number that `link` turns into either a literal or a parameter of the program."""

    value: float
    """A `Dim` is always a parameter, which each run works out from the open sizes."""
    is_negative: bool
    """This tells -0.0 from 0.0, which compare equal."""
    is_hidden: bool = False
    """Whether it must be a parameter, so that no compiler can reason about it."""
    late_key: Hashable = None
    """If this is set, the value is looked up by it when the plan is assembled."""


class Expr:
    """An operation on other expressions. It never changes.

    `form` is its structure without the names and numbers, and `leaves` lists those in order. Two
    expressions with equal forms and leaves are the same, so no pass has to walk a tree to find out.
    """

    __slots__ = ("args", "detail", "form", "leaves", "op", "type")

    def __init__(self, op: str, type: Type, args: tuple[Expr, ...] = (), detail: Any = None):
        self.op = op
        self.type = type
        self.args = args
        self.detail = detail
        """What the operation needs beside its arguments, such as the lanes of a swizzle."""
        self.form: Hashable = (op, type, detail, *[arg.form for arg in args])
        leaves: tuple[Name | Number, ...] = ()
        for arg in args:
            leaves += arg.leaves
        self.leaves: tuple[Name | Number, ...] = leaves

    def lanes(self, swizzle: str) -> Expr:
        """Some lanes of a vector, as in `x.lanes("zwxy")`."""
        if swizzle == "xyzw":
            return self
        return Expr("swizzle", self.type.with_lanes(len(swizzle)), (self,), swizzle)

    def __add__(self, other: Operand) -> Expr:
        return _arithmetic("add", self, other)

    def __radd__(self, other: float) -> Expr:
        return _arithmetic("add", _like(other, self), self)

    def __sub__(self, other: Operand) -> Expr:
        return _arithmetic("subtract", self, other)

    def __rsub__(self, other: float) -> Expr:
        return _arithmetic("subtract", _like(other, self), self)

    def __mul__(self, other: Operand) -> Expr:
        return _arithmetic("multiply", self, other)

    def __rmul__(self, other: float) -> Expr:
        return _arithmetic("multiply", _like(other, self), self)

    def __truediv__(self, other: Operand) -> Expr:
        return _arithmetic("divide", self, other)

    def __rtruediv__(self, other: float) -> Expr:
        return _arithmetic("divide", _like(other, self), self)

    def __neg__(self) -> Expr:
        return Expr("negative", self.type, (self,))

    def __abs__(self) -> Expr:
        return builtin("abs", self)

    def __lt__(self, other: Operand) -> Expr:
        return _comparison("less", self, other)

    def __le__(self, other: Operand) -> Expr:
        return _comparison("less_equal", self, other)

    def __gt__(self, other: Operand) -> Expr:
        return _comparison("greater", self, other)

    def __ge__(self, other: Operand) -> Expr:
        return _comparison("greater_equal", self, other)

    def equals(self, other: Operand) -> Expr:
        return _comparison("equal", self, other)

    def differs(self, other: Operand) -> Expr:
        return _comparison("not_equal", self, other)

    def __and__(self, other: Expr) -> Expr:
        return _logic("and", self, other)

    def __or__(self, other: Expr) -> Expr:
        return _logic("or", self, other)

    def __repr__(self) -> str:
        return f"{self.op}({', '.join(map(repr, self.args)) or self.detail})"


class Name(Expr):
    """A variable, a loop's counter, a function's parameter or a resource."""

    __slots__ = ("depth", "is_mutable", "stem")

    def __init__(
        self, type: Type, stem: str, depth: int = 0, is_mutable: bool = False, detail: Any = None
    ) -> None:
        self.op, self.type, self.args, self.detail = "name", type, (), detail
        self.form, self.leaves = None, (self,)
        self.stem = stem
        """What it is called in the text, where a number is added if that is taken."""
        self.depth = depth
        """How many blocks lie round its definition."""
        self.is_mutable = is_mutable

    def __repr__(self) -> str:
        return self.stem


Operand = Expr | float


def _like(value: Operand, other: Expr) -> Expr:
    """A Python number as a literal that can be combined with `other`."""
    if isinstance(value, Expr):
        return value
    return literal(value, other.type.with_lanes(1) if other.type.lanes > 1 else other.type)


def arithmetic_type(a: Type, b: Type) -> Type | None:
    """The type of a sum or a product, if there is one. A scalar float joins a vector's lanes."""
    if a is b:
        return a if a.is_float or a.element is Element.INT else None
    if a.element is b.element and a.is_float and 1 in (a.lanes, b.lanes):
        return b if a.lanes == 1 else a
    return None


def _arithmetic(op: str, a: Expr, other: Operand) -> Expr:
    b = _like(other, a)
    if (type := arithmetic_type(a.type, b.type)) is None:
        raise TypeError(f"cannot {op} a {a.type} and a {b.type}")
    return Expr(op, type, (a, b))


def _logic(op: str, a: Expr, b: Expr) -> Expr:
    if a.type is not b.type or a.type.element is not Element.BOOL:
        raise TypeError(f"cannot join a {a.type} and a {b.type} with `{op}`")
    return Expr(op, a.type, (a, b))


def _widened(value: Operand, other: Expr) -> Expr:
    """`value` with as many lanes as `other` has."""
    expr = _like(value, other)
    is_short = other.type.lanes > expr.type.lanes and expr.type.is_float
    return vector(other.type, expr) if is_short else expr


def _comparison(op: str, a: Expr, b: Operand) -> Expr:
    return Expr(op, Type.BVEC4 if a.type.lanes == 4 else Type.BOOL, (a, _widened(b, a)))


def literal(value: float, type: Type = Type.FLOAT) -> Expr:
    """A finite number that stays in the text."""
    return Expr("literal", type, (), value)


def _open(type: Type, leaf: Number) -> Expr:
    expr = Expr("number", type, (), leaf.is_hidden)
    expr.leaves = (leaf,)
    return expr


def whole_number(value: int) -> Expr:
    """An index that becomes a parameter if layers that share the program differ in it."""
    if isinstance(value, Dim):
        return _open(Type.INDEX, Number(value, False))
    return _fixed_number(int(value))


@functools.lru_cache(maxsize=4096)
def _fixed_number(value: int) -> Expr:
    return _open(Type.INDEX, Number(value, value < 0))


def number(value: float, is_hidden: bool = False) -> Expr:
    """A float that becomes a parameter if layers that share the program differ in it."""
    if isinstance(value, Dim) and isinstance(value := float32(value), Dim):
        return _open(Type.FLOAT, Number(value, False, is_hidden))
    return _open(Type.FLOAT, Number(float(value), math.copysign(1, value) < 0, is_hidden))


def hidden(value: float) -> Expr:
    """A float that is always a parameter, so that no compiler can reason about it."""
    return number(value, is_hidden=True)


def data_number(value: float) -> Expr:
    """A `number` for arithmetic on data, where a compiler must see no zero or extreme value.

    It would drop `x * 0` and with it a NaN, leave `x / 0` undefined, and merge two huge factors.
    """
    return number(value, is_hidden=not 1e-12 < abs(value) < 1e12)


def late_number(key: Hashable) -> Expr:
    """A float whose value is known only when the plan is assembled."""
    return _open(Type.FLOAT, Number(0.0, False, late_key=key))


def late_index(key: Hashable) -> Expr:
    """The same for a whole number."""
    return _open(Type.INDEX, Number(0, False, late_key=key))


def shortcut(general: Expr, special: Expr, applies: bool) -> Expr:
    """`general`, which equals the cheaper `special` wherever that `applies`.

    `link` takes `special` if it applies to all the passes that share the program. So a shader that
    could do with less work still has the form of those that cannot.
    """
    return Expr("shortcut", general.type, (whole_number(int(applies)), special, general))


def vector(type: Type, *lanes: Operand) -> Expr:
    """A vector of these lanes. A single scalar fills all of them."""
    scalar = type.with_lanes(1)
    parts = [x if isinstance(x, Expr) else literal(x, scalar) for x in lanes]
    return Expr("construct", type, tuple(parts))


def vec4(*lanes: Operand) -> Expr:
    return vector(Type.VEC4, *lanes)


ZEROS = vec4(0.0)
TRUE, FALSE = literal(True, Type.BOOL), literal(False, Type.BOOL)


def splat(value: float) -> Expr:
    """A `number` in all four lanes."""
    return vec4(number(value)) if value else ZEROS


def cast(type: Type, x: Expr) -> Expr:
    return x if x.type is type else Expr("cast", type, (x,))


def builtin(name: str, x: Expr, *others: Operand) -> Expr:
    """A function that all shading languages have under this name, and that works lane by lane."""
    return Expr("builtin", x.type, (x, *[_widened(other, x) for other in others]), name)


def dot(a: Expr, b: Expr) -> Expr:
    return Expr("builtin", a.type.with_lanes(1), (a, b), "dot")


def any_lane(conditions: Expr) -> Expr:
    return Expr("builtin", Type.BOOL, (conditions,), "any")


def where(condition: Expr, value: Operand, otherwise: Operand) -> Expr:
    """One of two values, lane by lane if `condition` has lanes. Both are computed."""
    given = [x for x in (value, otherwise) if isinstance(x, Expr)]
    like = next(iter(given), literal(0))
    if condition.type is Type.BVEC4 and like.type.lanes == 1:
        like = vector(like.type.with_lanes(4), like)
    return Expr("select", like.type, (condition, _widened(value, like), _widened(otherwise, like)))


def total_of(terms: Iterable[Expr]) -> Expr:
    """The sum of one or more terms, added from left to right."""
    return functools.reduce(Expr.__add__, terms)
