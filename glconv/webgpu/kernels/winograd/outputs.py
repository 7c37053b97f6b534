"""Turns the sums at the points into outputs, or sums directly where those cannot be trusted."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from glconv.arrays import Array
from glconv.lowering.coordinates import Coordinates, box_from, inside
from glconv.lowering.elementwise import Epilogue
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.kernels.contraction import Contraction, StoredWeights, sum_products
from glconv.lowering.kernels.winograd_points import TILE, is_doubtful, mix
from glconv.lowering.operands import Vectors
from glconv.shader import Expr, Index
from glconv.shader.expressions import builtin
from glconv.webgpu.compute import ComputeShader
from glconv.webgpu.kernels.winograd.filters import TRANSFORM

COLUMN = (1, 1, 1, TILE, 1)
"""A thread finishes one column of a tile, so that neighbours store side by side."""


def largest_term(shader: KernelShader, matrix: Array, row: Index, values: Sequence[Expr]) -> Expr:
    """As `mix`, but it gives the size of the largest term instead of their sum."""
    terms = (
        mix(shader, np.abs(matrix[:, [place]]), row, [abs(value)])
        for place, value in enumerate(values)
    )
    return shader.let("size", reduce(partial(builtin, "max"), terms))


class Outputs(NamedTuple):
    direct: Contraction
    inputs: Vectors
    weights: StoredWeights
    epilogue: Epilogue

    def write_column(
        self,
        shader: ComputeShader,
        first: Coordinates,
        at_points: Sequence[Expr],
        term_sizes: Sequence[Expr],
    ) -> None:
        """Store the `COLUMN` from `first` down. `term_sizes` has each point's largest term."""
        layout, matrix = shader.region.layout, TRANSFORM.to_outputs
        vectors, rows = box_from(first, COLUMN, layout.order), [Index(n) for n in range(TILE)]
        sums = [shader.declare("sum", mix(shader, matrix, row, at_points)) for row in rows]
        sizes = [largest_term(shader, matrix, row, term_sizes) for row in rows]
        are_pixels = [inside(shader, vector[-2:], self.direct.shape[-2:]) for vector in vectors]
        doubt = is_doubtful(sums, sizes, are_pixels, self.epilogue.limit)
        with shader.when(doubt, is_rare=True, is_sealed=True):
            for total, value in zip(sums, self.sum_directly(shader, vectors), strict=True):
                shader.assign(total, value)
        for vector, total in zip(vectors, sums, strict=True):
            shader.store(vector, self.epilogue.apply(shader, layout, vector, total))

    def sum_directly(self, shader: KernelShader, vectors: Sequence[Coordinates]) -> Sequence[Expr]:
        # A short body takes few registers from the rest of the shader, and compiles quickly.
        spans = [range(3), range(3), range(self.direct.slices)]
        return sum_products(
            shader, self.direct, self.inputs, self.weights, vectors, spans, (1, 1, 1)
        )
