"""Where the dense fast path finds its weights: in a texture, or in the shader's text.

Uniforms are no third choice: llvmpipe checks bounds at every read of one, and takes many seconds
to compile a few hundred.
"""

from __future__ import annotations

import math

import numpy as np

from glconv.arrays import Array, Shape
from glconv.boxes import on_axis
from glconv.kernels.builder import Builder
from glconv.kernels.cost import MAX_LITERALS
from glconv.kernels.operands import Operand, Reshaped, Transposed
from glconv.kernels.uploads import Known
from glconv.layout.addressing import Coordinates
from glsl import ZERO, Index, Shader, literal


class TextureWeights:
    """Weights in the order of reading. The four texels of a matrix are stacked, so one address
    serves them, and those of neighbouring outputs lie side by side, as their fragments do."""

    def __init__(self, builder: Builder, weight: Operand, axis: int, order: Shape) -> None:
        rank = len(order)
        self._depth = weight.shape[rank]
        layout = builder.layout(
            weight.shape,
            on_axis(len(weight.shape), axis, 4),
            order=(*range(rank + 1, len(weight.shape)), rank, *order),
            block=on_axis(len(weight.shape), rank, min(self._depth, 4)),
            is_stacked=True,
        )
        self._stored = builder.store(weight, layout, "weight", exactly=True)

    def matrix(
        self, shader: Shader, texel: Coordinates, slice: Index, offset: Coordinates
    ) -> list[str]:
        """The weights from one input texel to one output texel, a column for each input."""
        stored = self._stored
        own = [ZERO if n == 1 else c for c, n in zip(texel, stored.shape, strict=False)]
        padded = self._depth + -self._depth % stored.layout.block[len(texel)]
        columns = []
        for channel in (slice * 4 + lane for lane in range(min(self._depth, 4))):
            column = stored.fetch(shader, (*own, channel, *offset))
            exists = shader.within(channel, None, padded)
            columns.append(shader.select(exists, column, shader.splat(0)))
        return columns


class LiteralWeights:
    """For a shader with no loops, whose fragments all compute the same output channels."""

    def __init__(self, values: Array, axis: int, rank: int) -> None:
        self._axis = axis
        self._values = values.reshape(values.shape[axis], *values.shape[rank:])

    def matrix(
        self, shader: Shader, texel: Coordinates, slice: Index, offset: Coordinates
    ) -> list[str]:
        output, channel = 4 * texel[self._axis].offset, 4 * slice.offset
        tap = self._values.T[tuple(step.offset for step in offset[::-1])]
        columns = tap[channel : channel + 4, output : output + 4].tolist()
        return [f"vec4({', '.join(map(literal, [*c, 0.0, 0.0, 0.0][:4]))})" for c in columns]


def known_values(operand: Operand) -> Array | None:
    """The values of a constant, or of a view that only rearranges one."""
    if isinstance(operand, Known):
        return operand.array
    if (
        not isinstance(operand, Reshaped | Transposed)
        or (array := known_values(operand.source)) is None
    ):
        return None
    if isinstance(operand, Transposed):
        return array.transpose(operand.permutation)
    return array.reshape(operand.shape)


def literal_values(weight: Operand) -> Array | None:
    """The weights, if they are known and can be literals."""
    values = known_values(weight) if math.prod(weight.shape) <= MAX_LITERALS else None
    if values is None:
        return None
    # A compiler drops a product with zero, and with it the NaN that the other factor may be.
    sizes, limits = np.abs(values), np.finfo(np.float32)
    return values if ((sizes >= limits.tiny) & (sizes <= limits.max)).all() else None
