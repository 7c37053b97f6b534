"""Declares functions that any shader can call. Each is written once, in the IR."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable

from glconv.shader.code import Code
from glconv.shader.expressions import Expr, Name, Type
from glconv.shader.statements import Function, returning


def function(*types: Type) -> Callable[[Callable[..., Expr]], Callable[..., Expr]]:
    """Turn `write(code, x, ...)`, which returns an expression, into a function of shaders.

    The parameters have these `types`, or else are vec4s. The body is built at the first call.
    """

    def declare(write: Callable[..., Expr]) -> Callable[..., Expr]:
        @functools.cache
        def built() -> Function:
            stems = list(inspect.signature(write).parameters)[1:]
            kinds = types or [Type.VEC4] * len(stems)
            parameters = tuple(Name(kind, stem) for kind, stem in zip(kinds, stems, strict=True))
            code = Code()
            result = write(code, *parameters)
            code.do(returning(result))
            return Function(write.__name__, result.type, parameters, code.main)

        return functools.wraps(write)(lambda *arguments: built()(*arguments))

    return declare
