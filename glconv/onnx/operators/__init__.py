"""The converters, a family of operators a file. Importing one declares its operators."""

from glconv.onnx.operators import (
    activations,
    arithmetic,
    attention,
    casts,
    fused,
    indexing,
    logic,
    lookups,
    movement,
    normalization,
    products,
    quantised,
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
    "attention",
    "casts",
    "fused",
    "indexing",
    "logic",
    "lookups",
    "movement",
    "normalization",
    "products",
    "quantised",
    "recurrent",
    "reductions",
    "resize",
    "shapes",
    "windows",
]
