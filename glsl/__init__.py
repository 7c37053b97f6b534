"""GLSL's dialects, its own helper functions, and validation. Knows nothing of tensors or GL."""

from glsl.dialects import DIALECTS, Dialect, to_desktop
from glsl.validate import InvalidShader, loop_violations, numbered, validate

__all__ = [
    "DIALECTS",
    "Dialect",
    "InvalidShader",
    "loop_violations",
    "numbered",
    "to_desktop",
    "validate",
]
