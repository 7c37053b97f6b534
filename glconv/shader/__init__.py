"""The shader IR: typed expressions and statements, the passes over them, and their renderers.

A kernel writes into a `Shader`, which shares and hoists as it goes. `finish` drops dead code and
gives a `Template`. `link` gives one program to templates that differ only in their numbers.
"""

from glconv.shader.expressions import Expr, Type
from glconv.shader.index import ZERO, Index, InexactIndex
from glconv.shader.indexing import Condition
from glconv.shader.link import Program, Use, link
from glconv.shader.shader import Shader
from glconv.shader.template import Template

__all__ = [
    "ZERO",
    "Condition",
    "Expr",
    "Index",
    "InexactIndex",
    "Program",
    "Shader",
    "Template",
    "Type",
    "Use",
    "link",
]
