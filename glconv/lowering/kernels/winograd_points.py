"""The transforms of Winograd's algorithm, which see rows of inputs and of taps as polynomials."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glconv.arrays import Array
from glconv.graph import Value, build
from glconv.graph.origins import computed
from glconv.lowering.coordinates import Points
from glconv.lowering.fold_constants import folded
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.operands import Operand
from glconv.shader import ZERO, Condition, Expr, Index, Type
from glconv.shader.code import Code
from glconv.shader.comparing import any_not_finite
from glconv.shader.expressions import ZEROS, any_lane, builtin, cast, dot, number, total_of, vec4
from glconv.shader.library import function

TILE = 4
"""How many outputs of a row come from one product at each point."""
# Edge filters cancel all over a smooth image. Rounding errs by about 2^-22 of a term, which up to
# this size no activation function can tell from a direct sum's error.
_HARMLESS_TERM = 64.0


@dataclass(frozen=True)
class Transform:
    points: tuple[float, ...]

    @property
    def taps(self) -> int:
        return len(self.points) - TILE + 1

    def _evaluation(self, terms: int) -> Array:
        """Takes a polynomial's coefficients to its values. At infinity, that is the leading one."""
        leading = np.eye(terms)[-1]
        return np.array([leading if p == math.inf else p ** np.arange(terms) for p in self.points])

    @cached_property
    def of_inputs(self) -> Array:
        return np.linalg.inv(self._evaluation(len(self.points))).T.round(12)

    @cached_property
    def of_taps(self) -> Array:
        return self._evaluation(self.taps)

    @cached_property
    def to_outputs(self) -> Array:
        return self._evaluation(TILE).T

    def filter_shape(self, outputs: int, channels: int, rows: int) -> tuple[int, ...]:
        """That of a transformed filter, as a `Contraction` with a group for each point wants it."""
        return 1, len(self.points), outputs, 1, 1, channels, rows, 1


# In this order, the first three points give back three taps, with the fourth's help.
_SIX_POINTS = (0.0, 1.0, math.inf, -1.0, 2.0, -0.5)
TRANSFORMS = {3: Transform(_SIX_POINTS), 5: Transform((*_SIX_POINTS, -2.0, 0.5))}
"""By the width of the filter."""


def mix(shader: KernelShader, matrix: Array, row: Index, values: Sequence[Expr]) -> Expr:
    """Row `row` of `matrix`, times `values`."""
    result = None
    for place in range(max(row.low, 0), min(row.high + 1, len(matrix))):
        terms = [p for p in zip(matrix[place].tolist(), values, strict=True) if p[0]]
        (factor, first), *others = terms or [(1, ZEROS)]
        total = first * factor
        for factor, value in others:
            total = total + value * factor if factor > 0 else total - value * -factor
        mixed = shader.let("mixed", total)
        result = shader.select(shader.within(row, place, None), mixed, result) if result else mixed
    return result or ZEROS


@function()
def has_cancelled(code: Code, total: Expr, size: Expr, limit: Expr) -> Expr:
    """Whether `total` is what rounding left of terms up to `size`.

    In one lane that may be chance. It matters there only if the layer's results stay within a
    `limit` that is small beside the terms.
    """
    lost, used = cast(Type.VEC4, abs(total) * 256.0 < size), cast(Type.VEC4, size > 0.0)
    is_all_lost = (dot(lost - 0.7 * used, vec4(1.0)) > 0.0) & any_lane(size > _HARMLESS_TERM)
    return is_all_lost | any_lane(builtin("max", abs(total), limit) * 256.0 < size)


def is_doubtful(
    sums: Sequence[Expr], sizes: Sequence[Expr], are_pixels: Sequence[Condition], limit: float
) -> Expr:
    """Whether some outputs must be summed directly. `sizes` has the largest term of each."""
    doubt, bound = any_not_finite(total_of(sums)), vec4(number(min(limit, 1e30)))
    for total, size, is_pixel in zip(sums, sizes, are_pixels, strict=True):
        if is_pixel is not False:
            lost = has_cancelled(total, size, bound)
            doubt |= lost if is_pixel is True else is_pixel & lost
    return doubt


def constant_at_points(weight: Value, transform: Transform) -> Value:
    """A known filter's rows, as values at the points."""
    # Spare lanes get real filters, so that a test for cancellation has four lanes to judge by.
    padded = weight
    if spares := -weight.shape[1] % 4:
        first = folded(build.gather(weight, 1, np.arange(spares)))
        padded = folded(build.concat([weight, first], 1))
    _, outputs, channels, rows, width = padded.shape
    matrix, count = transform.of_taps.astype(np.float32), outputs * channels * rows
    taps = folded(build.transpose(folded(build.reshape(padded, (count, width))), (1, 0)))
    values = matrix @ np.asarray(build.array_of(taps), np.float32)  # folding would take float64
    product = computed(values, build.matmul(build.constant(matrix), taps))
    return folded(build.reshape(product, transform.filter_shape(outputs, channels, rows)))


class FilterAtPoints(Operand):
    """The same for a filter that comes at run time. Its outputs must fill whole vectors."""

    def __init__(self, weight: Operand, transform: Transform) -> None:
        super().__init__(transform.filter_shape(*weight.shape[1:4]), [weight])
        self._transform = transform

    def _read(self, shader: KernelShader, points: Points) -> Expr:
        rows = [(ZERO, output, channel, row) for _, _, output, _, _, channel, row, _ in points]
        taps = [
            self.sources[0].read(shader, tuple((*row, Index(tap)) for row in rows))
            for tap in range(self._transform.taps)
        ]
        # The lanes of a vector of weights differ only in their outputs.
        return mix(shader, self._transform.of_taps, points[0][1], taps)
