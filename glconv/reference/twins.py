"""Makes the NumPy twin of an op."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from glconv.arrays import as_array
from glconv.ops import OPS, Signature
from glconv.reference import interpreter


def twin(name: str) -> Callable[..., Any]:
    signature = Signature(OPS[name])

    @functools.wraps(signature.function)
    def in_numpy(*arguments: Any, device: object = None, **keywords: Any) -> Any:
        tensors, options = signature.split(arguments, keywords)
        arrays = {key: as_array(tensor, key) for key, tensor in tensors.items()}
        graph = signature.trace(arrays, options)
        results = zip(graph.outputs.values(), interpreter.outputs(graph, arrays), strict=True)
        return signature.packed(
            [y if v.dtype.kind == "f" else y.astype(v.dtype) for v, y in results]
        )

    in_numpy.__module__ = "glconv.reference"
    return in_numpy
