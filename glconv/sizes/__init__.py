"""Sizes that are not known while compiling. docs/architecture.md tells how they are used.

| module | job |
|---|---|
| `dims` | `Dim`, a number that is computed from the open sizes |
| `polynomials` | the normal form by which a `Dim` of several sizes is recognised |
| `formulas` | evaluates a `Dim`, and puts other sizes into it |
| `cases` | builds a graph for each side of each decision on a size |
| `extents` | `Extent`, which is what an open size is to layouts and kernels |
"""

from glconv.sizes.dims import (
    POSITION,
    Dim,
    agree,
    equal,
    float32,
    greatest,
    high_of,
    holds,
    is_open,
    least,
    low_of,
    select,
)

__all__ = [
    "POSITION",
    "Dim",
    "agree",
    "equal",
    "float32",
    "greatest",
    "high_of",
    "holds",
    "is_open",
    "least",
    "low_of",
    "select",
]
