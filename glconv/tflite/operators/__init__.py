"""TFLite's operators, a family a file. Importing one declares its operators."""

from glconv.tflite.operators import (
    activations,
    arithmetic,
    attention_mesh,
    casts,
    detection,
    mediapipe,
    products,
    shared,
    windows,
)
from glconv.tflite.operators.registry import OPERATORS

__all__ = [
    "OPERATORS",
    "activations",
    "arithmetic",
    "attention_mesh",
    "casts",
    "detection",
    "mediapipe",
    "products",
    "shared",
    "windows",
]
