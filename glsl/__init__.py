"""Writes and validates fragment shaders in each GLSL dialect. Knows nothing of tensors or GL."""

from glsl.dialects import DIALECTS, Dialect, to_desktop
from glsl.index import ZERO, Index, InexactIndex
from glsl.link import Program, Template, link, literal
from glsl.shader import Condition, Shader
from glsl.validate import InvalidShader, loop_violations, numbered, validate

__all__ = [
    "DIALECTS",
    "ZERO",
    "Condition",
    "Dialect",
    "Index",
    "InexactIndex",
    "InvalidShader",
    "Program",
    "Shader",
    "Template",
    "link",
    "literal",
    "loop_violations",
    "numbered",
    "to_desktop",
    "validate",
]
