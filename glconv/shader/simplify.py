"""Rewrites a template once its numbers are settled: what they make needless goes."""

from __future__ import annotations

import operator
from collections.abc import Iterator

from glconv.shader.code import Code
from glconv.shader.expressions import Expr, Name, Type, cast, literal
from glconv.shader.statements import Statement
from glconv.shader.template import Template, drop_dead_code

_FOLDS = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul}
_INLINED = (Type.INDEX, Type.BOOL)


def _is(expr: Expr, value: float) -> bool:
    return expr.op == "literal" and expr.detail == value


def _index_arithmetic(op: str, a: Expr, b: Expr) -> Expr | None:
    """These rules are for indices alone. On data they would lose a NaN or the sign of a zero."""
    if a.op == b.op == "literal":
        return literal(_FOLDS[op](a.detail, b.detail), Type.INDEX)
    if op == "multiply":
        return next((x for x in (a, b) if _is(x, 0)), None)
    if _is(b, 0):
        return a
    if op == "subtract":
        return literal(0, Type.INDEX) if a is b else None
    if b.op == "literal" and b.detail < 0:
        return a - literal(-b.detail, Type.INDEX)
    return b if _is(a, 0) else None


def _simplified(expr: Expr) -> Expr:
    """`expr`, whose arguments are simple already."""
    op, args = expr.op, expr.args
    if op in ("multiply", "quotient", "float_quotient") and _is(args[1], 1):
        return args[0]
    if op in _FOLDS and expr.type is Type.INDEX:
        return _index_arithmetic(op, *args) or expr
    if op == "and" and expr.type is Type.BOOL:
        for known, other in args, args[::-1]:
            if known.op == "literal":
                return other if known.detail else known
    if op == "select" and args[0].op == "literal":
        return args[1] if args[0].detail else args[2]
    if op == "cast" and args[0].op == "cast" and args[0].args[0].type is Type.INDEX:
        return cast(expr.type, args[0].args[0])
    if op == "swizzle" and expr.type is Type.FLOAT and args[0].op == "construct":
        lanes = args[0].args
        return lanes[0] if len(lanes) == 1 and lanes[0].type is Type.FLOAT else expr
    return expr


class _Replay:
    """Writes statements again into new code, which shares and hoists them afresh."""

    def __init__(self, numbers: Iterator[Expr]) -> None:
        self.code = Code()
        self._numbers = numbers
        self._renamed: dict[Expr, Expr] = {}

    def expression(self, expr: Expr) -> Expr:
        if expr.op == "number":
            return next(self._numbers)
        if not expr.args:
            return self._renamed.get(expr, expr)
        args = tuple([self.expression(arg) for arg in expr.args])
        if expr.op == "shortcut":
            return args[1] if _is(args[0], 1) else args[2]
        return _simplified(Expr(expr.op, expr.type, args, expr.detail))

    def statements(self, statements: list[Statement]) -> None:
        for statement in statements:
            value = self.expression(statement.value)
            if statement.name is not None:
                self._naming(statement, statement.name, value)
            elif statement.kind == "do":
                self.code.do(value)
            else:
                with self.code.when(value, is_sealed=statement.is_sealed):
                    self.statements(statement.body)

    def _naming(self, statement: Statement, name: Name, value: Expr) -> None:
        code, renamed = self.code, self._renamed
        if statement.kind == "let":
            is_word = value.op in ("literal", "parameter") and value.type in _INLINED
            renamed[name] = value if is_word else code.let(name.stem, value)
        elif statement.kind == "declare":
            renamed[name] = code.declare(name.stem, value)
        elif statement.kind == "assign":
            variable = renamed[name]
            assert isinstance(variable, Name)
            code.assign(variable, value)
        elif _is(value, 1):
            renamed[name] = literal(0, Type.INDEX)
            self.statements(statement.body)
        else:
            with code.loop(name.stem, value, statement.trips) as renamed[name]:
                self.statements(statement.body)


def specialise(template: Template, numbers: Iterator[Expr]) -> Code:
    """The code of `template`, with `numbers` in the places of its open ones."""
    replay = _Replay(numbers)
    for function in template.functions:
        with replay.code.function(function.name, function.returns, function.parameters) as new:
            replay.statements(function.body)
        drop_dead_code(new.body, set())
    replay.statements(template.main)
    drop_dead_code(replay.code.main, set())
    return replay.code
