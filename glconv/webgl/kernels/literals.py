"""Weights that are written into a shader's text, which saves their fetches."""

from __future__ import annotations

import math

import numpy as np

from glconv.arrays import Array
from glconv.lowering.coordinates import Coordinates
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.kernels.contraction import Contraction
from glconv.shader import Expr, Index
from glconv.shader.expressions import hidden, literal, vec4

_FLOAT32 = np.finfo(np.float32)


def _weight(value: float) -> Expr:
    """A compiler drops a product with a literal zero, and with it the NaN that it may be."""
    if abs(value) < _FLOAT32.tiny:
        return hidden(0)
    return literal(value) if abs(value) <= _FLOAT32.max else hidden(value * math.inf)


class LiteralWeights:
    """Weights for a shader with no loops, whose fragments all compute the same output channels."""

    def __init__(self, values: Array, contraction: Contraction) -> None:
        self._axis = contraction.axis
        self._values = values.reshape(values.shape[self._axis], *values.shape[contraction.rank :])
        self._matrices: dict[tuple[int, ...], list[Expr]] = {}

    def matrix(
        self, shader: KernelShader, vector: Coordinates, slice: Index, offset: Coordinates
    ) -> list[Expr]:
        output, channel = 4 * vector[self._axis].offset, 4 * slice.offset
        tap = tuple(step.offset for step in offset[::-1])
        if (key := (output, channel, *tap)) not in self._matrices:
            columns = self._values.T[tap][channel : channel + 4, output : output + 4].tolist()
            self._matrices[key] = [
                vec4(*[*map(_weight, c), *[literal(0.0)] * 3][:4]) for c in columns
            ]
        return self._matrices[key]
