"""Writes code as a GLSL ES fragment shader."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from glconv.shader.code import Code
from glconv.shader.expressions import Expr, Type, hidden
from glconv.shader.render import LOGIC, TERNARY, WORD, Renderer, Text
from glconv.shader.statements import Function
from glconv.shader.template import Template
from glsl import Dialect, library

_ON_LANES = {
    "less": "lessThan",
    "less_equal": "lessThanEqual",
    "greater": "greaterThan",
    "greater_equal": "greaterThanEqual",
    "equal": "equal",
    "not_equal": "notEqual",
    "and": "both",
    "or": "either",
}


class UniformBlock(NamedTuple):
    """A block of one array, as ANGLE on Direct3D is slow with any other."""

    vectors: int


class GlslRenderer(Renderer):
    types: ClassVar = {**{type: type.value for type in Type}, Type.INDEX: "float"}
    definitions: ClassVar = {
        "let": "{type} {name} = {value};",
        "declare": "{type} {name} = {value};",
        "loop": "for (float {name} = 0.0; {name} < {value}; {name} += 1.0) {{",
    }

    def __init__(self, dialect: Dialect, template: Template) -> None:
        super().__init__()
        self._dialect = dialect
        self._resources = {name: self.name(name) for name in template.resources}
        self._outputs: list[str] = []
        self._called: set[str] = set()
        self.patterns = {
            "float_quotient": "floor(({0} + 0.5) * {1})",
            "pixel": dialect.pixel,
            "sample": dialect.sample,
            "sample_array": dialect.sample_array,
            "fetch_array": "texelFetch({0}, ivec3({1}, {2}), 0)",
            "element": "{0}[{detail}]",
            "uniform": "{0}[{1}]",
            "discard": "discard",
            # Not `return`: Mesa then rounds gl_FragColor, which is `mediump`, to half floats.
            "exit": "discard",
            "constant": "const int {detail} = {0}",
            "variable": "int {detail} = {0}",
        }

    def program(self, code: Code, header: str) -> str:
        functions, main = self._function_texts(code)
        samplers = {name.detail for name in self._resources if isinstance(name.detail, str)}
        vectors = -(-len(self.parameters) // 4)
        declarations = [
            f"{self._dialect.version}\n// {header}",
            *(f"precision highp {kind};" for kind in ("float", "int", *sorted(samplers))),
            *(_declaration(name.detail, text) for name, text in self._resources.items()),
            _declaration(vectors, "u") if vectors else "",
            self._dialect.inputs,
            *self._outputs,
        ]
        sections = [
            "\n".join(filter(None, declarations)),
            *library.definitions(self._called),
            *functions,
            "\n".join(["void main() {", *main, "}"]),
        ]
        return "\n\n".join(sections) + "\n"

    def _parameter(self, slot: int) -> str:
        return f"u[{slot // 4}].{'xyzw'[slot % 4]}"

    def _signature(self, function: Function) -> str:
        parameters = ", ".join(f"{self.types[p.type]} {p.stem}" for p in function.parameters)
        return f"{self.types[function.returns]} {function.name}({parameters})"

    def _call(self, name: str, arguments: Sequence[Expr]) -> Text:
        self._called.add(name)
        return super()._call(name, arguments)

    def _expression(self, expr: Expr) -> Text:
        op, args = expr.op, expr.args
        if op in _ON_LANES and expr.type is Type.BVEC4:
            return self._call(_ON_LANES[op], args)
        match op:
            case "select" if args[0].type is Type.BVEC4:
                return self._call("choose", args)
            case "select":
                condition, value, otherwise = (self.text(arg, LOGIC) for arg in args)
                return f"{condition} ? {value} : {otherwise}", TERNARY
            case "cast" if self.types[expr.type] == self.types[args[0].type]:
                return self._expression(args[0])
            case "name":
                return self.text(expr), WORD
            case "is_nan" if self._dialect.has_isnan:
                return self._call("isnan", args)
            case "is_nan":
                # Under fast math `x != x` folds to false, but this factor is unknown to a compiler.
                return self._expression((args[0] * hidden(1)).differs(args[0]))
            case "output":
                fields = {"index": expr.detail, "type": self.types[args[0].type]}
                self._outputs.append(self._dialect.output_declaration.format(**fields))
                return f"{self._dialect.output.format(**fields)} = {self.text(args[0])}", WORD
        return super()._expression(expr)


def _declaration(kind: str | int | UniformBlock, name: str) -> str:
    """A resource's kind is a sampler's type, the length of an array of uniforms, or a block."""
    if isinstance(kind, UniformBlock):
        return f"layout(std140) uniform {name}_block {{ vec4 {name}[{kind.vectors}]; }};"
    return f"uniform {kind} {name};" if isinstance(kind, str) else f"uniform vec4 {name}[{kind}];"
