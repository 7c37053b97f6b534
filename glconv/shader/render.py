"""Writes code as text, as far as GLSL and WGSL agree."""

from __future__ import annotations

import struct
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import ClassVar

from glconv.shader.code import Code
from glconv.shader.expressions import Expr, Name, Number, Type
from glconv.shader.statements import Function, Statement
from glconv.sizes import Dim

# How tightly each kind of expression binds.
TERNARY, LOGIC, COMPARISON, SUM, PRODUCT, UNARY, WORD = range(7)
Text = tuple[str, int]
"""An expression's text, and how tightly it binds."""

_INFIX = {
    "and": ("&&", LOGIC),
    "or": ("||", LOGIC),
    "less": ("<", COMPARISON),
    "less_equal": ("<=", COMPARISON),
    "greater": (">", COMPARISON),
    "greater_equal": (">=", COMPARISON),
    "equal": ("==", COMPARISON),
    "not_equal": ("!=", COMPARISON),
    "add": ("+", SUM),
    "subtract": ("-", SUM),
    "multiply": ("*", PRODUCT),
    "divide": ("/", PRODUCT),
}
_COUNTED_FROM_ONE = (
    "step",
    "half",
    "filter",
    "sample",
    "target",
    "common",
    "shared",
    "select",
    "workgroup",
)
"""Stems that are words of a shading language, and so always get a number."""


def is_whole(value: float) -> bool:
    """Whether a number of a shader is an index."""
    return value.is_whole if isinstance(value, Dim) else isinstance(value, int)


class Column:
    """The values that a parameter has in the passes that share a program."""

    def __init__(self, values: Sequence[float]) -> None:
        self._values = values
        # A NaN does not equal itself, but its text does.
        self._keys = tuple([x if isinstance(x, Dim) else repr(x) for x in values])
        if len(set(self._keys)) == 1:
            self._values, self._keys = values[:1], self._keys[:1]
        self.is_whole = is_whole(values[0])

    def value_for(self, place: int) -> float:
        return self._values[place % len(self._values)]

    def __hash__(self) -> int:
        return hash(self._keys)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Column) and self._keys == other._keys


def float_literal(value: float) -> str:
    """The shortest text that reads back as the same float32."""
    if float(value).is_integer() and abs(value) < 1e9:
        return f"{value:.1f}"
    bits = struct.pack("f", value)
    single = struct.unpack("f", bits)[0]
    candidates = (f"{single:.{digits}g}" for digits in (6, 7, 8))
    exact = (c for c in candidates if abs(float(c)) < 3.4e38 and struct.pack("f", float(c)) == bits)
    # Nine digits round the largest float32 up, and WGSL refuses a literal that is past it.
    text = next(exact, f"{single:.9g}" if abs(single) < 3.4e38 else repr(single))
    return text if "." in text or "e" in text else f"{text}.0"


class Renderer(ABC):
    """Writes one program. A language fills in the tables and the abstract methods."""

    types: ClassVar[Mapping[Type, str]]
    definitions: ClassVar[Mapping[str, str]]
    """The patterns of a `let`, a `declare` and a `loop`."""
    patterns: Mapping[str, str]
    """For operations of the language's own: a pattern, whose fields are the arguments."""

    def __init__(self) -> None:
        self.parameters: dict[Column, int] = {}
        """The parameters that the text uses, with the slot of each."""
        self._names: dict[Expr, str] = {}
        self._counts: Counter[str] = Counter()
        self._functions: dict[str, str] = {}

    @abstractmethod
    def program(self, code: Code, header: str) -> str:
        """The whole text."""

    @abstractmethod
    def _parameter(self, slot: int) -> str: ...

    @abstractmethod
    def _signature(self, function: Function) -> str: ...

    def _function_texts(self, code: Code) -> tuple[list[str], list[str]]:
        """The definitions of all functions, callees first, and then the lines of `main`."""
        for function in code.functions:
            self._define(function)
        main = self._block(code.main)
        return list(self._functions.values()), main

    def _define(self, function: Function) -> None:
        if function.name in self._functions:
            return
        # Each function numbers its names afresh, but keeps clear of the resources' names.
        caller = self._counts
        resources = (name for name in self._names if name.type is Type.RESOURCE)
        self._counts = Counter(name.stem for name in resources if isinstance(name, Name))
        for parameter in function.parameters:
            self._names[parameter] = parameter.stem
            self._counts[parameter.stem] += 1
        lines = [f"{self._signature(function)} {{", *self._block(function.body), "}"]
        self._functions[function.name] = "\n".join(lines)
        self._counts = caller

    def name(self, name: Name) -> str:
        if name not in self._names:
            self._counts[stem := name.stem] += 1
            is_plain = self._counts[stem] == 1 and stem not in _COUNTED_FROM_ONE
            self._names[name] = stem if is_plain else f"{stem}_{self._counts[stem]}"
        return self._names[name]

    def _block(self, statements: Sequence[Statement]) -> list[str]:
        return [f"    {line}" for statement in statements for line in self._lines(statement)]

    def _lines(self, statement: Statement) -> list[str]:
        kind, name, value = statement.kind, statement.name, statement.value
        if name is None:
            if value.op == "verbatim":
                return str(value.detail).splitlines()
            if kind == "do":
                return [f"{self.text(value)};"]
            return [f"if ({self.text(value)}) {{", *self._block(statement.body), "}"]
        if kind == "assign":
            if value.op == "add" and value.args[0] is name:
                return [f"{self.name(name)} += {self.text(value.args[1])};"]
            return [f"{self.name(name)} = {self.text(value)};"]
        line = self.definitions[kind].format(
            value=self.text(value), type=self.types[name.type], name=self.name(name)
        )
        return [line, *self._block(statement.body), "}"] if kind == "loop" else [line]

    def text(self, expr: Expr, tightness: int = TERNARY) -> str:
        """`expr`, in brackets if it binds less tightly than `tightness`."""
        if isinstance(expr, Name):
            return self.name(expr)
        text, own = self._expression(expr)
        return text if own >= tightness else f"({text})"

    def _call(self, name: str, arguments: Sequence[Expr]) -> Text:
        return f"{name}({', '.join([self.text(argument) for argument in arguments])})", WORD

    def _literal(self, value: float, type: Type) -> str:
        return float_literal(value) if self.types[type] == self.types[Type.FLOAT] else str(value)

    def _expression(self, expr: Expr) -> Text:
        op, args = expr.op, expr.args
        if op in _INFIX:
            sign, own = _INFIX[op]
            # WGSL wants brackets wherever && and || meet.
            left = own + (own == COMPARISON or (own == LOGIC and args[0].op != op))
            return f"{self.text(args[0], left)} {sign} {self.text(args[1], own + 1)}", own
        match op:
            case "literal" if expr.type is Type.BOOL:
                return str(expr.detail).lower(), WORD
            case "literal":
                text = self._literal(expr.detail, expr.type)
                return text, UNARY if text.startswith("-") else WORD
            case "swizzle":
                return f"{self.text(args[0], WORD)}.{expr.detail}", WORD
            case "parameter":
                return self._slot(expr.detail), WORD
            case "number":  # a library function has only hidden ones
                (number,) = expr.leaves
                assert isinstance(number, Number)
                return self._slot(Column([number.value])), WORD
            case "negative":
                return f"-{self.text(args[0], WORD)}", UNARY
            case "construct" | "cast":
                return self._call(self.types[expr.type], args)
            case "builtin":
                return self._call(expr.detail, args)
            case "call":
                self._define(expr.detail)
                return self._call(expr.detail.name, args)
            case "return":
                return f"return {self.text(args[0])}", WORD
            case "break":
                return "break", WORD
        texts = [self.text(argument) for argument in args]
        return self.patterns[op].format(*texts, detail=expr.detail), WORD

    def _slot(self, column: Column) -> str:
        return self._parameter(self.parameters.setdefault(column, len(self.parameters)))
