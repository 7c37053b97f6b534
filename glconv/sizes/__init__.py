"""Sizes that are not known while compiling.

| module | job |
|---|---|
| `dims` | `Dim`, a number that is computed from the open sizes |
| `polynomials` | the normal form by which a `Dim` of several sizes is recognised |
| `formulas` | evaluates a `Dim`, and puts other sizes into it |
| `cases` | builds a graph for each side of each decision on a size |
| `extents` | `Extent`, which is what an open size is to layouts and kernels |

Ops and front ends are written once for both kinds of size. Slices, pads and the taps of a resize
are `Remap` nodes, whose positions are a formula. `Size` and `Table` nodes hold numbers that follow
the sizes. `graph.sizing.at_sizes` turns all three into fixed nodes, for the reference and tiles.

Memory and schedules go by the largest size. A tensor is stored with no gaps at its real size, so
strides, checks of bounds, the ends of loops, scissor boxes and workgroups follow the `Dim`, as
parameters of the passes. `within`, `ravel` and `unravel` do that by themselves. Other arithmetic on
an `Extent` gives a plain int, so a kernel that needs the real size uses `extents`. `Plan.at` puts
in the sizes of one run, and a page does the same with the manifest's formulas.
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
