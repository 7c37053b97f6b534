"""Makes the NumPy twin of an op."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from glconv.arrays import Array, as_array
from glconv.ops import OPS, Signature
from glconv.reference import interpreter


def twin(name: str) -> Callable[..., Array]:
    signature = Signature(OPS[name].__wrapped__)

    @functools.wraps(signature.function)
    def in_numpy(*arguments: Any, device: object = None, **keywords: Any) -> Array:
        tensors, options = signature.split(arguments, keywords)
        arrays = {key: as_array(tensor, key) for key, tensor in tensors.items()}
        graph = signature.trace({key: array.shape for key, array in arrays.items()}, options)
        return interpreter.outputs(graph, arrays)[0]

    in_numpy.__module__ = "glconv.reference"
    return in_numpy
