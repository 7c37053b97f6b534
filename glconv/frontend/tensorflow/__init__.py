"""TensorFlow's operators, a family a file. Importing one declares its operators.

TensorFlow.js's graph models use them under these names, and TFLite under its own.
"""

from glconv.frontend.tensorflow import (
    activations,
    arithmetic,
    detection,
    images,
    indexing,
    lists,
    logic,
    movement,
    normalization,
    products,
    reductions,
    shapes,
    warps,
    windows,
)
from glconv.frontend.tensorflow.registry import OPERATORS

__all__ = [
    "OPERATORS",
    "activations",
    "arithmetic",
    "detection",
    "images",
    "indexing",
    "lists",
    "logic",
    "movement",
    "normalization",
    "products",
    "reductions",
    "shapes",
    "warps",
    "windows",
]
