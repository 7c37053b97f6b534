"""Writes code as a WGSL compute shader."""

from __future__ import annotations

from typing import ClassVar, Literal, NamedTuple

from glconv.shader.code import Code
from glconv.shader.expressions import Expr, Name, Type
from glconv.shader.render import COMPARISON, LOGIC, UNARY, WORD, Renderer, Text, float_literal
from glconv.shader.statements import Function
from glconv.shader.template import Template
from glconv.shader.types import Element

Space = Literal[
    "read-only-storage", "storage", "uniform", "texture", "storage-texture", "workgroup"
]

_DECLARATIONS: dict[Space, str] = {
    "read-only-storage": "var<storage> {name}: array<{type}>;",
    "storage": "var<storage, read_write> {name}: array<{type}>;",
    "uniform": "var<uniform> {name}: array<{type}, {length}>;",
    "texture": "var {name}: texture_2d<f32>;",
    "storage-texture": "var {name}: texture_storage_2d<rgba8unorm, write>;",
    "workgroup": "var<workgroup> {name}: array<{type}, {length}>;",
}
_ON_LANES = {"and": "&", "or": "|"}
_MAIN = """fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_id: u32,
)"""


class Memory(NamedTuple):
    """The kind of a resource. The names of the spaces are those of WebGPU's binding types."""

    space: Space
    length: int = 0
    """How many vectors it has, in the spaces where an array has a fixed length."""
    type: Type = Type.VEC4
    """The type of an array's entries."""

    @property
    def nbytes(self) -> int:
        return self.length * self.type.lanes * (2 if self.type.element is Element.FLOAT16 else 4)


class WgslRenderer(Renderer):
    """Resources are bound in the order of their first use, and the parameters after them."""

    types: ClassVar = {
        Type.FLOAT: "f32",
        Type.VEC2: "vec2f",
        Type.VEC4: "vec4f",
        Type.HALF: "f16",
        Type.HALF4: "vec4h",
        Type.BOOL: "bool",
        Type.BVEC4: "vec4<bool>",
        Type.INDEX: "i32",
        Type.INT: "i32",
        Type.IVEC2: "vec2i",
    }
    definitions: ClassVar = {
        "let": "let {name} = {value};",
        "declare": "var {name} = {value};",
        "loop": "for (var {name} = 0; {name} < {value}; {name}++) {{",
    }

    def __init__(self, template: Template) -> None:
        super().__init__()
        self._resources = {name: self.name(name) for name in template.resources}
        self._threads = 1
        self._has_halves = False
        self.patterns = {
            "workgroup": "i32(workgroup_id.x)",
            "thread": "i32(local_id)",
            "quotient": "i32(u32({0}) / u32({1}))",
            "select": "select({2}, {1}, {0})",
            # A shader may assume that there is no NaN, but it cannot assume anything about bits.
            "is_nan": "((bitcast<vec4u>({0}) & vec4u(0x7fffffff)) > vec4u(0x7f800000))",
            "from_bits": "bitcast<f32>({0})",
            "load": "{0}[{1}]",
            "store": "{0}[{1}] = {2}",
            "load_pixel": "textureLoad({0}, {1}, 0)",
            "store_pixel": "textureStore({0}, {1}, {2})",
            "barrier": "workgroupBarrier()",
            "exit": "return",
            "constant": "const {detail}: i32 = {0}",
            "variable": "let {detail}: i32 = {0}",
        }

    def program(self, code: Code, header: str) -> str:
        functions, main = self._function_texts(code)
        declarations, bindings = [f"// {header}"], 0
        if self._has_halves:
            declarations.append("enable f16;")
        for name, text in self._resources.items():
            space, length, type = name.detail
            line = _DECLARATIONS[space].format(name=text, length=length, type=self.types[type])
            if space != "workgroup":
                line, bindings = f"@group(0) @binding({bindings}) {line}", bindings + 1
            declarations.append(line)
        if self.parameters:
            fields = (f"p{n}: {'i32' if c.is_whole else 'f32'}" for c, n in self.parameters.items())
            declarations.append(f"struct Parameters {{ {', '.join(fields)} }}")
            declarations.append(f"@group(0) @binding({bindings}) var<uniform> u: Parameters;")
        entry = [f"@compute @workgroup_size({self._threads})", f"{_MAIN} {{", *main, "}"]
        return "\n\n".join(["\n".join(declarations), *functions, "\n".join(entry)]) + "\n"

    def _parameter(self, slot: int) -> str:
        return f"u.p{slot}"

    def _signature(self, function: Function) -> str:
        parameters = ", ".join(f"{p.stem}: {self.types[p.type]}" for p in function.parameters)
        return f"fn {function.name}({parameters}) -> {self.types[function.returns]}"

    def _literal(self, value: float, type: Type) -> str:
        return f"{float_literal(value)}h" if type is Type.HALF else super()._literal(value, type)

    def _expression(self, expr: Expr) -> Text:
        op, args = expr.op, expr.args
        self._has_halves |= expr.type.element is Element.FLOAT16
        if op in _ON_LANES and expr.type is Type.BVEC4:
            left, right = (self.text(arg, UNARY) for arg in args)
            return f"{left} {_ON_LANES[op]} {right}", LOGIC
        if op == "thread":
            self._threads = expr.detail
        if op == "cast" and self.types[expr.type] == self.types[args[0].type]:
            return self.text(args[0], WORD), WORD
        if op == "less" and not isinstance(args[1], Name) and args[1].args:
            # Among arguments, a bare `a < f(b), c > d` would be read as a template list.
            return f"({super()._expression(expr)[0]})", COMPARISON
        return super()._expression(expr)
