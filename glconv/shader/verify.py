"""Checks that code is well typed, and that it uses each name only where that is defined.

Planning would take longer for it, so only the tests call it: after `finish` and after `specialise`.
A new operation needs a row in `_SIGNATURES`, or a case in `_is_well_typed`.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from glconv.shader.expressions import Expr, Name, arithmetic_type
from glconv.shader.statements import Function, Statement
from glconv.shader.types import Element, Type

FLOAT, VEC2, VEC4, INDEX = Type.FLOAT, Type.VEC2, Type.VEC4, Type.INDEX
RESOURCE, VOID = Type.RESOURCE, Type.VOID
_TEXELS = (VEC4, Type.UVEC4)

_SIGNATURES: dict[str, list[tuple[Type, ...]]] = {
    # The types of the arguments, and then that of the result.
    "number": [(FLOAT,), (INDEX,)],
    "parameter": [(FLOAT,), (INDEX,)],
    "is_nan": [(VEC4, Type.BVEC4)],
    "break": [(VOID,)],
    "verbatim": [(VOID,)],
    "constant": [(Type.INT, VOID)],
    "variable": [(Type.INT, VOID)],
    # Fragment shaders
    "pixel": [(VEC2,), (VEC2, VEC2, VEC2)],
    "float_quotient": [(INDEX, FLOAT, INDEX)],
    "sample": [(RESOURCE, VEC2, texel) for texel in _TEXELS],
    "sample_array": [(RESOURCE, VEC2, INDEX, texel) for texel in _TEXELS],
    "fetch_array": [(RESOURCE, Type.IVEC2, INDEX, texel) for texel in _TEXELS],
    "element": [(RESOURCE, VEC4)],
    "uniform": [(RESOURCE, Type.INT, VEC4)],
    "output": [(texel, VOID) for texel in _TEXELS],
    "discard": [(VOID,)],
    # Compute shaders
    "workgroup": [(INDEX,)],
    "thread": [(INDEX,)],
    "quotient": [(INDEX, INDEX, INDEX)],
    "from_bits": [(INDEX, FLOAT)],
    "load_pixel": [(RESOURCE, Type.IVEC2, VEC4)],
    "store_pixel": [(RESOURCE, Type.IVEC2, VEC4, VOID)],
    "barrier": [(VOID,)],
    "exit": [(VOID,)],
}
_BUILTINS: dict[str, list[tuple[Type, ...]]] = {
    # All others work lane by lane, on arguments of their result's type.
    "dot": [(VEC2, VEC2, FLOAT), (VEC4, VEC4, FLOAT), (Type.HALF4, Type.HALF4, Type.HALF)],
    "any": [(Type.BVEC4, Type.BOOL)],
    "floatBitsToUint": [(VEC4, Type.UVEC4)],
    "uintBitsToFloat": [(Type.UVEC4, VEC4)],
    "float_to_bytes": [(FLOAT, FLOAT, VEC4)],
}
_ON_WHOLE_NUMBERS_TOO = ("abs", "min", "max", "clamp")


class InvalidCode(TypeError):
    """A kernel or a pass has made code that no shading language would accept."""


def verify(functions: Sequence[Function], main: Sequence[Statement]) -> None:
    """Raise `InvalidCode` for the first fault in a shader, or in a function that it calls."""
    verified: set[Function] = set()
    for function in functions:
        _verify_function(function, verified)
    _Verifier(VOID, verified).block(main, set(), in_loop=False)


def _verify_function(function: Function, verified: set[Function]) -> None:
    if function not in verified:
        verified.add(function)
        _Verifier(function.returns, verified).block(function.body, {*function.parameters}, False)


class _Verifier:
    """Verifies the body of one function."""

    def __init__(self, returns: Type, verified: set[Function]) -> None:
        self._returns = returns
        self._verified = verified
        self._well_typed: set[Hashable] = set()

    def block(self, statements: Sequence[Statement], outer: set[Name], in_loop: bool) -> None:
        visible = set(outer)
        for statement in statements:
            kind, name, value = statement.kind, statement.name, statement.value
            # Unrolled code repeats a few forms many times.
            names = [(x.type, x.is_mutable, x.detail) for x in value.leaves if isinstance(x, Name)]
            if (form := (value.form, *names)) not in self._well_typed:
                self._expression(value)
                self._well_typed.add(form)
            for leaf in (*value.leaves, name if kind == "assign" else None):
                if isinstance(leaf, Name) and leaf.type is not RESOURCE and leaf not in visible:
                    raise InvalidCode(f"{leaf} is not defined where {value} is computed")
            wanted = name.type if name else Type.BOOL if kind == "if" else VOID
            if value.type is not wanted or (name and not wanted.lanes):
                raise InvalidCode(f"{kind} needs a {wanted}, but {value} is a {value.type}")
            if name and kind == "assign" and not name.is_mutable:
                raise InvalidCode(f"{name} is assigned to, but is no variable")
            if value.op == "break" and not in_loop:
                raise InvalidCode("a break is outside any loop")
            if name and kind == "loop":
                self.block(statement.body, visible | {name}, in_loop=True)
            elif kind == "if":
                self.block(statement.body, visible, in_loop)
            elif name:
                visible.add(name)

    def _expression(self, expr: Expr) -> None:
        for argument in expr.args:
            self._expression(argument)
        if expr.op == "call":
            _verify_function(expr.detail, self._verified)
        if not self._is_well_typed(expr):
            given = ", ".join(argument.type for argument in expr.args)
            raise InvalidCode(f"{expr.op}({given}) cannot give a {expr.type}, in {expr}")

    def _is_well_typed(self, expr: Expr) -> bool:
        result, types = expr.type, tuple(argument.type for argument in expr.args)
        is_number = result.is_float or result.element is Element.INT
        is_truth = result.element is Element.BOOL
        match expr.op, types:
            case "name", ():
                return True
            case "literal", ():
                return result.lanes == 1
            case "add" | "subtract" | "multiply" | "divide", (a, b):
                return result is arithmetic_type(a, b)
            case "negative", (a,):
                return is_number and a is result
            case "less" | "less_equal" | "greater" | "greater_equal" | "equal" | "not_equal", (
                a,
                b,
            ):
                return is_truth and a is b and a.lanes == result.lanes
            case "and" | "or", (a, b):
                return is_truth and a is b is result
            case "select", (condition, a, b):
                fits = condition.element is Element.BOOL and condition.lanes in (1, result.lanes)
                return fits and a is b is result
            case "shortcut", (applies, special, general):
                return applies is INDEX and special is general is result
            case "swizzle", (a,):
                exists = a.lanes > 1 and set(expr.detail) <= set("xyzw"[: a.lanes])
                return exists and (result.element, result.lanes) == (a.element, len(expr.detail))
            case "construct", _:
                # GLSL holds an index in a float, so fragment shaders make vec2s of indices.
                fits = all(
                    x.element is result.element or (x, result) == (INDEX, VEC2) for x in types
                )
                return fits and sum(x.lanes for x in types) in (1, result.lanes)
            case "cast", (a,):
                return a.lanes == result.lanes > 0
            case "builtin", _ if expr.detail in _BUILTINS:
                return (*types, result) in _BUILTINS[expr.detail]
            case "builtin", _:
                fits = is_number if expr.detail in _ON_WHOLE_NUMBERS_TOO else result.is_float
                return fits and set(types) == {result}
            case "call", _:
                function = expr.detail
                return (*types, result) == (
                    *(x.type for x in function.parameters),
                    function.returns,
                )
            case "return", (a,):
                return a is self._returns
            case "load", (Type.RESOURCE, Type.INDEX):
                return result is expr.args[0].detail.type
            case "store", (Type.RESOURCE, Type.INDEX, a):
                array = expr.args[0]
                return isinstance(array, Name) and array.is_mutable and a is array.detail.type
        return (*types, result) in _SIGNATURES.get(expr.op, ())
