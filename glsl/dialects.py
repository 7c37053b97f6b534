"""How each GLSL version spells the few things in which they differ."""

from __future__ import annotations

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Dialect:
    """One GLSL version. The text fields are `str.format` patterns."""

    name: str
    version: str
    vertex_source: str
    """Draws a triangle that fills half its viewport: the scissor box is the quarter inside it."""
    inputs: str
    pixel: str
    """The whole-numbered position of the fragment, from the corner and the size of the region."""
    sample: str
    sample_array: str
    output_declaration: str
    output: str
    constant_loops: bool
    """Whether loop bounds must be constants (WebGL1's Appendix A)."""
    has_isnan: bool
    desktop_header: str
    """Stands in for the version line where a driver has only GLSL 3.30."""


ES100 = Dialect(
    name="es100",
    version="#version 100",
    vertex_source="""#version 100
attribute vec2 corner;
varying highp vec2 place;
void main() {
    place = corner + 1.0;
    gl_Position = vec4(corner, 0.0, 1.0);
}
""",
    # gl_FragCoord is only mediump here, which fails past 1,024 pixels.
    inputs="varying vec2 place;",
    pixel="floor(place * {1}) + {0}",
    sample="texture2D({0}, {1})",
    sample_array="",
    output_declaration="",
    output="gl_FragColor",
    constant_loops=True,
    has_isnan=False,
    desktop_header="#version 330 core\n#define texture2D texture",
)

ES300 = Dialect(
    name="es300",
    version="#version 300 es",
    vertex_source="""#version 300 es
in vec2 corner;
void main() {
    gl_Position = vec4(corner, 0.0, 1.0);
}
""",
    inputs="",
    pixel="floor(gl_FragCoord.xy)",
    # texelFetch takes 1.6 times as long on llvmpipe.
    sample="textureLod({0}, {1}, 0.0)",
    sample_array="textureLod({0}, vec3({1}, {2}), 0.0)",
    output_declaration="layout(location = {index}) out {type} result{index};",
    output="result{index}",
    constant_loops=False,
    has_isnan=True,
    desktop_header="#version 330 core",
)

DIALECTS = {dialect.name: dialect for dialect in (ES100, ES300)}

_DESKTOP_WORDS = {
    "vert": {"attribute": "in", "varying": "out"},
    "frag": {"varying": "out vec4 result0;\nin", "gl_FragColor": "result0"},
}


def dialect_of(source: str) -> Dialect | None:
    """The dialect that the version line of `source` names."""
    first_line = source.partition("\n")[0].strip()
    return next((dialect for dialect in DIALECTS.values() if dialect.version == first_line), None)


def to_desktop(source: str, stage: str = "frag") -> str:
    """Respell an ES shader as GLSL 3.30 core, for drivers that compile no ES (macOS)."""
    dialect = dialect_of(source)
    if dialect is None:
        return source
    words = _DESKTOP_WORDS[stage]
    body = re.sub(rf"\b({'|'.join(words)})\b", lambda m: words[m[0]], source.partition("\n")[2])
    return f"{dialect.desktop_header}\n{body}"
