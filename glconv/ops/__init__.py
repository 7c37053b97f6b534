"""The public ops, as functions that check their arguments and add nodes to a graph.

`glconv.<op>` runs one on a device, and `glconv.reference.<op>` in NumPy.
"""

from glconv.ops import (
    activations,
    arithmetic,
    convolution,
    cropping,
    detection,
    indexing,
    masks,
    movement,
    normalization,
    patches,
    pool,
    reductions,
    resizing,
    trigonometry,
)
from glconv.ops.registry import OPS, Signature

__all__ = [
    "OPS",
    "Signature",
    "activations",
    "arithmetic",
    "convolution",
    "cropping",
    "detection",
    "indexing",
    "masks",
    "movement",
    "normalization",
    "patches",
    "pool",
    "reductions",
    "resizing",
    "trigonometry",
]
