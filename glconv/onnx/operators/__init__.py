"""The converters, a family of operators a file. Importing one declares its operators."""

from glconv.onnx.operators import (
    activations,
    arithmetic,
    casts,
    indexing,
    logic,
    movement,
    normalization,
    products,
    recurrent,
    reductions,
    resize,
    shapes,
    windows,
)
from glconv.onnx.registry import OPERATORS

__all__ = [
    "OPERATORS",
    "activations",
    "arithmetic",
    "casts",
    "indexing",
    "logic",
    "movement",
    "normalization",
    "products",
    "recurrent",
    "reductions",
    "resize",
    "shapes",
    "windows",
]
